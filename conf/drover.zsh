#compdef drover
# Written by drover-describe from the option tables; `ninja describe` renews it.
_drover_targets() {
    compadd -- $(drover status --json 2>/dev/null | sed -nE 's/^ *\{"pool": "([^"]*)", "index": ([0-9]+).*/\1 \1:\2/p')
}
if ((CURRENT == 2)); then
    local -a verbs=(
        'run:run one pool of COMMAND, or the pools of a file, in the foreground'
        'plan:check a pool or a file, and show what run would do and why'
        'machine:show the CPUs, memory and GPUs that can be used'
        'batch:run a list of jobs on the slots of one pool'
        'status:show the state of each worker'
        'top:status, redrawn, with CPU, memory and GPU use'
        'logs:show what workers wrote'
        'start:start stopped or failed workers'
        'stop:stop workers'
        'restart:replace workers, one at a time'
        'scale:change the number of a pool'\''s workers'
        'signal:send workers a signal'
        'reload:read the config file again, and roll to its plan'
        'help:show this, or a command'\''s flags'
        'version:show drover'\''s version'
    )
    _describe command verbs
    return
fi
shift words
((CURRENT--))
case $words[1] in
run)
    _arguments -S \
        '*--config=[the config file; without a command, /etc/drover/drover.json]:value:_files' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*--command=[a shell line to run, instead of words after --]:value:' \
        '*--workers=[how many workers; auto is as many as fit]:value:(auto)' \
        '*--cpus=[CPUs per worker (2, 0.5, 500m); else an even share]:value:' \
        '*--memory=[memory per worker (512M, 4G); else an even share]:value:' \
        '*--memory-limit=[kill a worker'\''s tree above this, or none; else its stated memory]:value:(none)' \
        '*--gpus=[cards per worker\: whole, a fraction below 1, or auto; else 0 in a file, auto in flags]:value:' \
        '*--workers-per-gpu=[workers that share each card\: the same as gpus 1/N]:value:' \
        '*--gpu-memory=[memory per worker on each of its cards]:value:' \
        '*--gpu-model=[use only cards whose name has this in it]:value:' \
        '*--gpu-ids=[use only these cards]:value:' \
        '*--resources=[named counts, flags and labels that each worker needs]:value:' \
        '*--threads=[threads per worker; auto follows its CPUs]:value:(auto)' \
        '*--threads-per-cpu=[threads for each CPU of a worker]:value:' \
        '*--strategy=[how workers are placed]:value:(spread pack exec:)' \
        '*--pin=[what a worker is confined to]:value:(numa cores none)' \
        '*--numa-memory=[a worker'\''s memory policy]:value:(preferred bind interleave none)' \
        '*--env=[variables for every worker]:value:' \
        '*--env-files=[dotenv files to read]:value:_files' \
        '*--inherit-env=[true, false, or the names and globs to inherit; else true unless user is another]:value:' \
        '*--worker-env-map=[variables for each worker, by index from 0]:value:_files' \
        '*--with-gpu=[command and env.NAME for workers that get a GPU]:value:' \
        '*--without-gpu=[command and env.NAME for workers that get none]:value:' \
        '*--user=[run workers, probes and checks as this user]:value:' \
        '*--directory=[where workers start; else the config file'\''s folder, or the working directory]:value:_files' \
        '*--umask=[the file mode mask, such as 027]:value:' \
        '*--nice=[the scheduling priority, from -20 to 19]:value:' \
        '*--rlimits=[limits such as nofile\: a number, a size, unlimited or SOFT\:HARD]:value:' \
        '*--restart=[when to restart a worker]:value:(on-failure always never)' \
        '*--backoff=[delays before restarts; the last repeats]:value:' \
        '*--stable-after=[reset the backoff once a worker has been ready this long]:value:' \
        '*--max-restarts=[restarts of one worker after a failure; else 0 for a gang, 3 in flags without restart, or unlimited]:value:(unlimited)' \
        '*--max-age=[recycle workers at this age, one at a time]:value:(none)' \
        '*--stop-signal=[what asks a worker to stop]:value:' \
        '*--stop-timeout=[how long it then has before KILL]:value:' \
        '*--ready=[when a worker counts as ready]:value:(after: notify log: tcp http: exec:)' \
        '*--start-timeout=[how long it has to become ready]:value:' \
        '*--health=[what shows that a ready worker is well]:value:(none watchdog file: tcp http: exec:)' \
        '*--health-interval=[the time between probes]:value:' \
        '*--health-timeout=[restart a worker with no success for this long]:value:' \
        '*--listen=[one socket for the pool, passed as descriptor 3\: PORT, HOST\:PORT, unix\:PATH, fd\://N or systemd\:NAME]:value:' \
        '*--port=[each worker'\''s own port is this plus its index]:value:' \
        '*--after=[pools that must be ready or finished first]:value:' \
        '*--rollout=[whether a new worker starts before the old one stops]:value:(auto overlap replace)' \
        '*--gang[start, stop and restart the workers as one, with torchrun'\''s variables]' \
        '*--nodes=[how many machines the gang spans]:value:' \
        '*--node-rank=[this machine'\''s place among them, from 0]:value:' \
        '*--master-addr=[the host of rank 0]:value:' \
        '*--master-port=[its port; else a free one, or 29500 across machines]:value:' \
        '*--preempt-check=[a command that exits 0 when the machine is about to be taken away]:value:' \
        '*--preempt-signal=[what then tells workers to save and exit]:value:' \
        '*--preempt-interval=[the time between checks]:value:' \
        '*--preempt-timeout=[how long workers have to save]:value:' \
        '*--reserve=[cpus and memory (a size or a percentage) kept back for the system]:value:' \
        '*--overcommit=[factors on the cpus and memory that may be requested]:value:' \
        '*--provide=[this machine'\''s named counts, flags and labels]:value:' \
        '*--overrides=[by HOST\:NAME, HOST or NAME\: cpus, memory, gpu_ids and resources that replace the machine'\''s]:value:' \
        '*--log-dir=[write each worker'\''s output to POOL.INDEX.log in this folder]:value:_files' \
        '*--log-format=[how lines are written]:value:(text json raw)' \
        '*--log-max-size=[rotate a log file at this size]:value:' \
        '*--log-keep=[how many rotated files to keep]:value:' \
        '*--metrics=[serve /metrics and /healthz at this address]:value:' \
        '*:operand:_files' ;;
plan)
    _arguments -S \
        '*--config=[the config file; without a command, /etc/drover/drover.json]:value:_files' \
        '*--machine=[a described machine (JSON or lstopo XML) in place of this one]:value:_files' \
        '*--json[report in JSON]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*--command=[a shell line to run, instead of words after --]:value:' \
        '*--workers=[how many workers; auto is as many as fit]:value:(auto)' \
        '*--cpus=[CPUs per worker (2, 0.5, 500m); else an even share]:value:' \
        '*--memory=[memory per worker (512M, 4G); else an even share]:value:' \
        '*--memory-limit=[kill a worker'\''s tree above this, or none; else its stated memory]:value:(none)' \
        '*--gpus=[cards per worker\: whole, a fraction below 1, or auto; else 0 in a file, auto in flags]:value:' \
        '*--workers-per-gpu=[workers that share each card\: the same as gpus 1/N]:value:' \
        '*--gpu-memory=[memory per worker on each of its cards]:value:' \
        '*--gpu-model=[use only cards whose name has this in it]:value:' \
        '*--gpu-ids=[use only these cards]:value:' \
        '*--resources=[named counts, flags and labels that each worker needs]:value:' \
        '*--threads=[threads per worker; auto follows its CPUs]:value:(auto)' \
        '*--threads-per-cpu=[threads for each CPU of a worker]:value:' \
        '*--strategy=[how workers are placed]:value:(spread pack exec:)' \
        '*--pin=[what a worker is confined to]:value:(numa cores none)' \
        '*--numa-memory=[a worker'\''s memory policy]:value:(preferred bind interleave none)' \
        '*--env=[variables for every worker]:value:' \
        '*--env-files=[dotenv files to read]:value:_files' \
        '*--inherit-env=[true, false, or the names and globs to inherit; else true unless user is another]:value:' \
        '*--worker-env-map=[variables for each worker, by index from 0]:value:_files' \
        '*--with-gpu=[command and env.NAME for workers that get a GPU]:value:' \
        '*--without-gpu=[command and env.NAME for workers that get none]:value:' \
        '*--user=[run workers, probes and checks as this user]:value:' \
        '*--directory=[where workers start; else the config file'\''s folder, or the working directory]:value:_files' \
        '*--umask=[the file mode mask, such as 027]:value:' \
        '*--nice=[the scheduling priority, from -20 to 19]:value:' \
        '*--rlimits=[limits such as nofile\: a number, a size, unlimited or SOFT\:HARD]:value:' \
        '*--restart=[when to restart a worker]:value:(on-failure always never)' \
        '*--backoff=[delays before restarts; the last repeats]:value:' \
        '*--stable-after=[reset the backoff once a worker has been ready this long]:value:' \
        '*--max-restarts=[restarts of one worker after a failure; else 0 for a gang, 3 in flags without restart, or unlimited]:value:(unlimited)' \
        '*--max-age=[recycle workers at this age, one at a time]:value:(none)' \
        '*--stop-signal=[what asks a worker to stop]:value:' \
        '*--stop-timeout=[how long it then has before KILL]:value:' \
        '*--ready=[when a worker counts as ready]:value:(after: notify log: tcp http: exec:)' \
        '*--start-timeout=[how long it has to become ready]:value:' \
        '*--health=[what shows that a ready worker is well]:value:(none watchdog file: tcp http: exec:)' \
        '*--health-interval=[the time between probes]:value:' \
        '*--health-timeout=[restart a worker with no success for this long]:value:' \
        '*--listen=[one socket for the pool, passed as descriptor 3\: PORT, HOST\:PORT, unix\:PATH, fd\://N or systemd\:NAME]:value:' \
        '*--port=[each worker'\''s own port is this plus its index]:value:' \
        '*--after=[pools that must be ready or finished first]:value:' \
        '*--rollout=[whether a new worker starts before the old one stops]:value:(auto overlap replace)' \
        '*--gang[start, stop and restart the workers as one, with torchrun'\''s variables]' \
        '*--nodes=[how many machines the gang spans]:value:' \
        '*--node-rank=[this machine'\''s place among them, from 0]:value:' \
        '*--master-addr=[the host of rank 0]:value:' \
        '*--master-port=[its port; else a free one, or 29500 across machines]:value:' \
        '*--preempt-check=[a command that exits 0 when the machine is about to be taken away]:value:' \
        '*--preempt-signal=[what then tells workers to save and exit]:value:' \
        '*--preempt-interval=[the time between checks]:value:' \
        '*--preempt-timeout=[how long workers have to save]:value:' \
        '*--reserve=[cpus and memory (a size or a percentage) kept back for the system]:value:' \
        '*--overcommit=[factors on the cpus and memory that may be requested]:value:' \
        '*--provide=[this machine'\''s named counts, flags and labels]:value:' \
        '*--overrides=[by HOST\:NAME, HOST or NAME\: cpus, memory, gpu_ids and resources that replace the machine'\''s]:value:' \
        '*--log-dir=[write each worker'\''s output to POOL.INDEX.log in this folder]:value:_files' \
        '*--log-format=[how lines are written]:value:(text json raw)' \
        '*--log-max-size=[rotate a log file at this size]:value:' \
        '*--log-keep=[how many rotated files to keep]:value:' \
        '*--metrics=[serve /metrics and /healthz at this address]:value:' \
        '*:operand:_files' ;;
machine)
    _arguments -S \
        '*--machine=[a described machine (JSON or lstopo XML) in place of this one]:value:_files' \
        '*--json[report in JSON]' \
        '*--help[show this help]' \
        '*:operand:_files' ;;
batch)
    _arguments -S \
        '*--retries=[how often to run a failed job again]:value:' \
        '*--journal=[record finished jobs here, and skip those it lists]:value:_files' \
        '*--json[report in JSON]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*--command=[a shell line to run, instead of words after --]:value:' \
        '*--workers=[how many workers; auto is as many as fit]:value:(auto)' \
        '*--cpus=[CPUs per worker (2, 0.5, 500m); else an even share]:value:' \
        '*--memory=[memory per worker (512M, 4G); else an even share]:value:' \
        '*--memory-limit=[kill a worker'\''s tree above this, or none; else its stated memory]:value:(none)' \
        '*--gpus=[cards per worker\: whole, a fraction below 1, or auto; else 0 in a file, auto in flags]:value:' \
        '*--workers-per-gpu=[workers that share each card\: the same as gpus 1/N]:value:' \
        '*--gpu-memory=[memory per worker on each of its cards]:value:' \
        '*--gpu-model=[use only cards whose name has this in it]:value:' \
        '*--gpu-ids=[use only these cards]:value:' \
        '*--resources=[named counts, flags and labels that each worker needs]:value:' \
        '*--threads=[threads per worker; auto follows its CPUs]:value:(auto)' \
        '*--threads-per-cpu=[threads for each CPU of a worker]:value:' \
        '*--strategy=[how workers are placed]:value:(spread pack exec:)' \
        '*--pin=[what a worker is confined to]:value:(numa cores none)' \
        '*--numa-memory=[a worker'\''s memory policy]:value:(preferred bind interleave none)' \
        '*--env=[variables for every worker]:value:' \
        '*--env-files=[dotenv files to read]:value:_files' \
        '*--inherit-env=[true, false, or the names and globs to inherit; else true unless user is another]:value:' \
        '*--worker-env-map=[variables for each worker, by index from 0]:value:_files' \
        '*--with-gpu=[command and env.NAME for workers that get a GPU]:value:' \
        '*--without-gpu=[command and env.NAME for workers that get none]:value:' \
        '*--user=[run workers, probes and checks as this user]:value:' \
        '*--directory=[where workers start; else the config file'\''s folder, or the working directory]:value:_files' \
        '*--umask=[the file mode mask, such as 027]:value:' \
        '*--nice=[the scheduling priority, from -20 to 19]:value:' \
        '*--rlimits=[limits such as nofile\: a number, a size, unlimited or SOFT\:HARD]:value:' \
        '*--restart=[when to restart a worker]:value:(on-failure always never)' \
        '*--backoff=[delays before restarts; the last repeats]:value:' \
        '*--stable-after=[reset the backoff once a worker has been ready this long]:value:' \
        '*--max-restarts=[restarts of one worker after a failure; else 0 for a gang, 3 in flags without restart, or unlimited]:value:(unlimited)' \
        '*--max-age=[recycle workers at this age, one at a time]:value:(none)' \
        '*--stop-signal=[what asks a worker to stop]:value:' \
        '*--stop-timeout=[how long it then has before KILL]:value:' \
        '*--ready=[when a worker counts as ready]:value:(after: notify log: tcp http: exec:)' \
        '*--start-timeout=[how long it has to become ready]:value:' \
        '*--health=[what shows that a ready worker is well]:value:(none watchdog file: tcp http: exec:)' \
        '*--health-interval=[the time between probes]:value:' \
        '*--health-timeout=[restart a worker with no success for this long]:value:' \
        '*--listen=[one socket for the pool, passed as descriptor 3\: PORT, HOST\:PORT, unix\:PATH, fd\://N or systemd\:NAME]:value:' \
        '*--port=[each worker'\''s own port is this plus its index]:value:' \
        '*--after=[pools that must be ready or finished first]:value:' \
        '*--rollout=[whether a new worker starts before the old one stops]:value:(auto overlap replace)' \
        '*--gang[start, stop and restart the workers as one, with torchrun'\''s variables]' \
        '*--nodes=[how many machines the gang spans]:value:' \
        '*--node-rank=[this machine'\''s place among them, from 0]:value:' \
        '*--master-addr=[the host of rank 0]:value:' \
        '*--master-port=[its port; else a free one, or 29500 across machines]:value:' \
        '*--preempt-check=[a command that exits 0 when the machine is about to be taken away]:value:' \
        '*--preempt-signal=[what then tells workers to save and exit]:value:' \
        '*--preempt-interval=[the time between checks]:value:' \
        '*--preempt-timeout=[how long workers have to save]:value:' \
        '*--reserve=[cpus and memory (a size or a percentage) kept back for the system]:value:' \
        '*--overcommit=[factors on the cpus and memory that may be requested]:value:' \
        '*--provide=[this machine'\''s named counts, flags and labels]:value:' \
        '*--overrides=[by HOST\:NAME, HOST or NAME\: cpus, memory, gpu_ids and resources that replace the machine'\''s]:value:' \
        '*--log-dir=[write each worker'\''s output to POOL.INDEX.log in this folder]:value:_files' \
        '*--log-format=[how lines are written]:value:(text json raw)' \
        '*--log-max-size=[rotate a log file at this size]:value:' \
        '*--log-keep=[how many rotated files to keep]:value:' \
        '*--metrics=[serve /metrics and /healthz at this address]:value:' \
        '*:operand:_files' ;;
status)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
top)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_files' ;;
logs)
    _arguments -S \
        '*--follow[keep showing new lines]' \
        '*--lines=[how many past lines to show]:value:' \
        '*--json[report in JSON]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
start)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--no-wait[return without waiting for the outcome]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
stop)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--no-wait[return without waiting for the outcome]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
restart)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--no-wait[return without waiting for the outcome]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
scale)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--no-wait[return without waiting for the outcome]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
signal)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--no-wait[return without waiting for the outcome]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_drover_targets' ;;
reload)
    _arguments -S \
        '*--json[report in JSON]' \
        '*--no-wait[return without waiting for the outcome]' \
        '*--name=[the instance; it is named after its config file, or run-PID]:value:' \
        '*--socket=[the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder]:value:_files' \
        '*--help[show this help]' \
        '*:operand:_files' ;;
help)
    _arguments -S \
        '*--help[show this help]' \
        '*:operand:_files' ;;
version)
    _arguments -S \
        '*--help[show this help]' \
        '*:operand:_files' ;;
esac
