drover(1)

# NAME

drover - run pools of workers on a machine's CPUs, memory and GPUs

# SYNOPSIS

*drover run* [_POOL FLAGS_] *--* _COMMAND_...++
*drover run* [*--config* _FILE_]++
*drover batch* [_POOL FLAGS_] _FILE_|*-*++
*drover* _COMMAND_ [_OPTIONS_] [_TARGET_]

# DESCRIPTION

drover finds the CPUs, memory and GPUs that it may use, plans each worker's share, and starts each
worker with CUDA_VISIBLE_DEVICES and the thread counts of numeric libraries already set. It restarts
workers that fail, and lets no descendant of a worker outlive it.

A _TARGET_ is _POOL_ or _POOL_:_INDEX_. A pool given on the command line is named *main*.

@GENERATED@

# SIGNALS

*TERM*, *INT*, *QUIT*
	Stop all workers, in order. A further INT kills them. In a batch, the first INT only starts no
	more jobs.

*HUP*
	Reloads the config file. Without one it stops, unless it was ignored at start.

*USR1*, *USR2*
	Are passed to every worker.

# EXIT STATUS

0 fine; 1 failed or degraded; 2 bad usage or config; 3 the machine lacks what is asked for; 4 no
daemon. When its workers have all ended, *run* exits with the status of the first to give up.

# ENVIRONMENT

*DROVER_SOCKET*
	The control socket, unless *--socket* is given.

*DROVER_GPU_TIMEOUT*, *DROVER_STRATEGY_TIMEOUT*
	How long the GPU driver (30s) and an exec: strategy (10s) have to answer.

*CUDA_VISIBLE_DEVICES*
	Limits the cards that drover hands out.

*NO_COLOR*
	Turns colour off.

# FILES

_/etc/drover/drover.json_, _/etc/drover/conf.d/\*.json_
	The default config.

_/run/drover_, _$XDG_RUNTIME_DIR/drover_, _/tmp/drover-UID_
	Control sockets, in the first of these that the user can write to.

# EXAMPLES

```
drover run --workers-per-gpu 2 -- python worker.py
drover run --gang -- python train.py
drover batch --workers-per-gpu 2 --journal sweep.done jobs.txt
drover status main:0
```

# SEE ALSO

*drover.json*(5), and the manual in _share/doc/drover_.
