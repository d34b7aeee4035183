#!/bin/bash
# usage: sbatch [SBATCH OPTION...] gang.sbatch COMMAND [ARGUMENT...]
#
# Runs COMMAND as a gang, with one drover on each node. Three minutes before the time limit the
# ranks are told to save, and the job goes back into the queue.
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=1:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

# A file in the job's folder, which all nodes share. A signal to the whole step can also reach the
# ranks' children, and data loaders die of it.
notice=preempted.$SLURM_JOB_ID
rm -f "$notice"
trap 'touch "$notice"' USR1

# In the background, since the shell runs no trap while a command is in the foreground.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    drover run --gang --preempt-check "test -e $notice" -- "$@" &
step=$!
while kill -0 $step 2>/dev/null; do wait $step; done # the trap interrupts a wait
wait $step
status=$?

if [[ -e $notice ]]; then
    rm "$notice"
    ((status == 0)) || scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
