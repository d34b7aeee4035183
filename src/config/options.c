/* Every key of the config file, which is also a flag. */
#include <limits.h>

#include "drover/base/limits.h"
#include "types.h"

#define POOL(field) offsetof(PoolConfig, field)
#define TOP(field) offsetof(Config, field)
#define WHOLE 0
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define RANGE(from, to) .least = (from), .most = (to)
#define POSITIVE .least = 1
#define OR(text, value) .word = (text), .word_value = (value)
#define MEMBERS(rows) .members = (&(const OptionTable){rows, COUNT_OF(rows)})

static const Option variant_rows[] = {
    {OPTION("command", command, offsetof(Variant, command), NULL, "replaces the pool's command")},
    {OPTION("env", environment, offsetof(Variant, env), NULL, "adds to the pool's env")},
};

static const Option pool_rows[] = {
    {OPTION("command", command, POOL(command), NULL,
            "a shell line to run, instead of words after --"),
     .heading = "Workers and their resources"},
    {OPTION("workers", integer, POOL(workers), "auto", "how many workers; auto is as many as fit"),
     .letter = 'n', RANGE(0, LIMIT_WORKERS), OR("auto", CONFIG_AUTO)},
    {OPTION("cpus", cpus, POOL(request.cpus), NULL,
            "CPUs per worker (2, 0.5, 500m); else an even share"),
     POSITIVE},
    {OPTION("memory", size, POOL(request.memory), NULL,
            "memory per worker (512M, 4G); else an even share"),
     POSITIVE},
    {OPTION("memory_limit", size, POOL(memory_limit), NULL,
            "kill a worker's tree above this, or none; else its stated memory"),
     POSITIVE, OR("none", 0)},
    {OPTION(
        "gpus", gpus, POOL(request.gpus), NULL,
        "cards per worker: whole, a fraction below 1, or auto; else 0 in a file, auto in flags")},
    {OPTION("workers_per_gpu", workers_per_gpu, POOL(request.gpus), NULL,
            "workers that share each card: the same as gpus 1/N")},
    {OPTION("gpu_memory", size, POOL(request.gpu_memory), NULL,
            "memory per worker on each of its cards"),
     POSITIVE},
    {OPTION("gpu_model", text, POOL(gpu_model), NULL, "use only cards whose name has this in it")},
    {OPTION("gpu_ids", gpu_ids, POOL(gpu_ids), NULL, "use only these cards"), POSITIVE},
    {OPTION("resources", resources, POOL(request.resources), NULL,
            "named counts, flags and labels that each worker needs")},
    {OPTION("threads", integer, POOL(threads), "auto", "threads per worker; auto follows its CPUs"),
     RANGE(1, LIMIT_CPUS), OR("auto", 0)},
    {OPTION("threads_per_cpu", factor, POOL(threads_per_cpu), "1",
            "threads for each CPU of a worker"),
     POSITIVE},
    {OPTION("strategy", strategy, POOL(strategy), "spread", "how workers are placed"),
     CHOICES("spread", "pack", "exec:COMMAND")},
    {OPTION("pin", choice, POOL(pin), "numa", "what a worker is confined to"),
     CHOICES("numa", "cores", "none")},
    {OPTION("numa_memory", choice, POOL(numa_memory), "preferred", "a worker's memory policy"),
     CHOICES("preferred", "bind", "interleave", "none")},

    {OPTION("env", environment, POOL(env), NULL, "variables for every worker"), .letter = 'e',
     .heading = "Environment"},
    {OPTION("env_files", paths, POOL(env_files), NULL, "dotenv files to read")},
    {OPTION("inherit_env", inherit, POOL(inherit_env), NULL,
            "true, false, or the names and globs to inherit; else true unless user is another")},
    {OPTION("worker_env_map", environment_map, WHOLE, NULL,
            "variables for each worker, by index from 0")},
    {OPTION("with_gpu", section, POOL(with_gpu), NULL,
            "command and env.NAME for workers that get a GPU"),
     MEMBERS(variant_rows)},
    {OPTION("without_gpu", section, POOL(without_gpu), NULL,
            "command and env.NAME for workers that get none"),
     MEMBERS(variant_rows)},
    {OPTION("user", text, POOL(user), NULL, "run workers, probes and checks as this user")},
    {OPTION("directory", path, POOL(directory), NULL,
            "where workers start; else the config file's folder, or the working directory")},
    {OPTION("umask", umask, POOL(umask), NULL, "the file mode mask, such as 027")},
    {OPTION("nice", integer, POOL(nice), NULL, "the scheduling priority, from -20 to 19"),
     RANGE(-20, 19)},
    {OPTION("rlimits", rlimits, POOL(rlimits), NULL,
            "limits such as nofile: a number, a size, unlimited or SOFT:HARD")},

    {OPTION("restart", choice, POOL(restart), "on-failure", "when to restart a worker"),
     CHOICES("on-failure", "always", "never"), .heading = "Supervision"},
    {OPTION("backoff", times, POOL(backoff), "0.1,0.2,0.4,0.8,1.6,3.2,6.4,12.8,25.6,30",
            "delays before restarts; the last repeats")},
    {OPTION("stable_after", time, POOL(stable_after), "10s",
            "reset the backoff once a worker has been ready this long")},
    {OPTION("max_restarts", integer, POOL(max_restarts), NULL,
            "restarts of one worker after a failure; else 0 for a gang, 3 in flags without "
            "restart, or unlimited"),
     RANGE(0, INT_MAX), OR("unlimited", CONFIG_UNLIMITED)},
    {OPTION("max_age", time, POOL(max_age), "none", "recycle workers at this age, one at a time"),
     POSITIVE, OR("none", 0)},
    {OPTION("stop_signal", signal, POOL(stop_signal), "TERM", "what asks a worker to stop")},
    {OPTION("stop_timeout", time, POOL(stop_timeout), "30s", "how long it then has before KILL")},
    {OPTION("ready", probe, POOL(ready), "after:1s", "when a worker counts as ready"),
     CHOICES("after:TIME", "notify", "log:REGEX", "tcp", "http:PATH", "exec:COMMAND")},
    {OPTION("start_timeout", time, POOL(start_timeout), "10m", "how long it has to become ready"),
     POSITIVE},
    {OPTION("health", probe, POOL(health), "none", "what shows that a ready worker is well"),
     CHOICES("none", "watchdog", "file:PATH", "tcp", "http:PATH", "exec:COMMAND")},
    {OPTION("health_interval", time, POOL(health_interval), "2s", "the time between probes"),
     POSITIVE},
    {OPTION("health_timeout", time, POOL(health_timeout), "60s",
            "restart a worker with no success for this long"),
     POSITIVE},
    {OPTION("listen", address, POOL(listen), NULL,
            "one socket for the pool, passed as descriptor 3: PORT, HOST:PORT, unix:PATH, fd://N "
            "or systemd:NAME")},
    {OPTION("port", integer, POOL(port), NULL, "each worker's own port is this plus its index"),
     RANGE(1, UINT16_MAX)},
    {OPTION("after", names, POOL(after), NULL, "pools that must be ready or finished first")},
    {OPTION("rollout", choice, POOL(rollout), "auto",
            "whether a new worker starts before the old one stops"),
     CHOICES("auto", "overlap", "replace")},

    {OPTION("gang", switch, POOL(gang), NULL,
            "start, stop and restart the workers as one, with torchrun's variables"),
     .heading = "Gangs and preemption"},
    {OPTION("nodes", integer, POOL(nodes), NULL, "how many machines the gang spans"),
     RANGE(1, LIMIT_WORKERS)},
    {OPTION("node_rank", integer, POOL(node_rank), NULL, "this machine's place among them, from 0"),
     RANGE(0, LIMIT_WORKERS - 1)},
    {OPTION("master_addr", text, POOL(master_addr), NULL, "the host of rank 0")},
    {OPTION("master_port", integer, POOL(master_port), NULL,
            "its port; else a free one, or 29500 across machines"),
     RANGE(1, UINT16_MAX)},
    {OPTION("preempt_check", command, POOL(preempt_check), NULL,
            "a command that exits 0 when the machine is about to be taken away")},
    {OPTION("preempt_signal", signal, POOL(preempt_signal), "USR1",
            "what then tells workers to save and exit")},
    {OPTION("preempt_interval", time, POOL(preempt_interval), "5s", "the time between checks"),
     POSITIVE},
    {OPTION("preempt_timeout", time, POOL(preempt_timeout), "120s",
            "how long workers have to save")},
};

const OptionTable pool_options = {pool_rows, COUNT_OF(pool_rows)};

static const Option reserve_rows[] = {
    {OPTION("cpus", cpus, TOP(reserve.cpus), NULL, "CPUs kept back")},
    {OPTION("memory", reserved_memory, WHOLE, NULL, "memory kept back: a size or a percentage")},
};

static const Option overcommit_rows[] = {
    {OPTION("cpus", factor, TOP(overcommit.cpus), "1", "the factor on CPUs"), POSITIVE},
    {OPTION("memory", factor, TOP(overcommit.memory), "1", "the factor on memory"), POSITIVE},
};

static const Option override_rows[] = {
    {OPTION("cpus", cpus, offsetof(Override, cpus), NULL, "the machine's CPUs"), POSITIVE},
    {OPTION("memory", size, offsetof(Override, memory), NULL, "the machine's memory"), POSITIVE},
    {OPTION("gpu_ids", gpu_ids, offsetof(Override, gpu_ids), NULL, "the machine's cards")},
    {OPTION("resources", resources, offsetof(Override, resources), NULL,
            "named resources that replace the machine's")},
};

static const OptionType type_pools = {FORM_MAP, NULL, NULL};
static const OptionType type_ignored = {FORM_TEXT, NULL, NULL};

static const Option top_rows[] = {
    {OPTION("pools", pools, WHOLE, NULL, "the pools, by name"), .members = &pool_options,
     .file_only = true},
    {OPTION("$schema", ignored, WHOLE, NULL, "the JSON Schema, for editors"), .file_only = true},
    {OPTION("env", environment, TOP(env), NULL, "variables for every pool"), .file_only = true},
    {OPTION("reserve", section, WHOLE, NULL,
            "cpus and memory (a size or a percentage) kept back for the system"),
     MEMBERS(reserve_rows),
     .heading = "The machine, logs and metrics (these also apply over a file)"},
    {OPTION("overcommit", section, WHOLE, NULL,
            "factors on the cpus and memory that may be requested"),
     MEMBERS(overcommit_rows)},
    {OPTION("resources", resources, TOP(resources), NULL,
            "this machine's named counts, flags and labels"),
     .flag = "provide"},
    {OPTION("overrides", overrides, WHOLE, NULL,
            "by HOST:NAME, HOST or NAME: cpus, memory, gpu_ids and resources that replace the "
            "machine's"),
     MEMBERS(override_rows)},
    {OPTION("log_dir", path, TOP(log.directory), NULL,
            "write each worker's output to POOL.INDEX.log in this folder")},
    {OPTION("log_format", choice, TOP(log.format), "text", "how lines are written"),
     CHOICES("text", "json", "raw")},
    {OPTION("log_max_size", size, TOP(log.max_size), "50M", "rotate a log file at this size"),
     POSITIVE},
    {OPTION("log_keep", integer, TOP(log.keep), "5", "how many rotated files to keep"),
     RANGE(0, 1000)},
    {OPTION("metrics", address, TOP(metrics), NULL, "serve /metrics and /healthz at this address")},
};

const OptionTable top_options = {top_rows, COUNT_OF(top_rows)};
