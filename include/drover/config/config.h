/* What the user asked for, checked and with defaults filled in. Immutable once loaded. */
#pragma once

#include "drover/base/environment.h"
#include "drover/base/quantity.h"

#define CONFIG_AUTO (-1)      /* `workers`, `gpus` */
#define CONFIG_UNSTATED (-1)  /* where 0 is a value of its own */
#define CONFIG_UNLIMITED (-1) /* `max_restarts` */

/* At most one of the two is set. */
typedef struct {
    StringList words; /* executed as they are */
    const char *line; /* for /bin/sh -c */
} Command;

typedef enum { RESOURCE_COUNT, RESOURCE_FLAG, RESOURCE_LABEL } ResourceKind;

typedef struct {
    const char *name;
    ResourceKind kind;
    int64_t count; /* a flag is 0 or 1 */
    const char *label;
} Resource;

typedef LIST(Resource) ResourceList;

/* What one worker or job states that it needs. */
typedef struct {
    MilliCpus cpus; /* 0: a share */
    Bytes memory;   /* 0: a share */
    GpuShare gpus;  /* 0, below one card, whole cards, or CONFIG_AUTO. Has workers_per_gpu in it */
    Bytes gpu_memory; /* 0: unstated. With `gpus` 0: one card, shared by memory alone */
    ResourceList resources;
} Request;

typedef enum {
    PROBE_NONE,
    PROBE_AFTER,
    PROBE_NOTIFY,
    PROBE_LOG,
    PROBE_WATCHDOG,
    PROBE_FILE,
    PROBE_TCP,
    PROBE_HTTP,
    PROBE_EXEC,
} ProbeKind;

typedef struct {
    ProbeKind kind;
    Millis delay;         /* PROBE_AFTER */
    const char *argument; /* an extended regular expression, a path or a shell line */
} Probe;

typedef enum {
    ADDRESS_NONE,
    ADDRESS_TCP,
    ADDRESS_UNIX,
    ADDRESS_DESCRIPTOR,
    ADDRESS_SYSTEMD
} AddressKind;

typedef struct {
    AddressKind kind;
    const char *text; /* one spelling for each address, for messages and comparing */
    const char *name; /* the host without brackets, the absolute path, or systemd's name */
    int number;       /* the port or the descriptor */
} Address;

typedef enum { STRATEGY_SPREAD, STRATEGY_PACK, STRATEGY_EXEC } StrategyKind;
typedef enum { PIN_NUMA, PIN_CORES, PIN_NONE } Pin;
typedef enum { POLICY_PREFERRED, POLICY_BIND, POLICY_INTERLEAVE, POLICY_NONE } MemoryPolicy;
typedef enum { RESTART_ON_FAILURE, RESTART_ALWAYS, RESTART_NEVER } RestartPolicy;
typedef enum { ROLLOUT_AUTO, ROLLOUT_OVERLAP, ROLLOUT_REPLACE } RolloutMode;
typedef enum { INHERIT_DEFAULT, INHERIT_ALL, INHERIT_NONE, INHERIT_LISTED } InheritKind;
typedef enum { LOG_FORMAT_TEXT, LOG_FORMAT_JSON, LOG_FORMAT_RAW } LogFormat;

typedef struct {
    StrategyKind kind;
    const char *line; /* STRATEGY_EXEC: a shell line */
} Strategy;

typedef struct {
    InheritKind kind;
    StringList patterns;
} Inherit;

/* `with_gpu` or `without_gpu`. */
typedef struct {
    Command command;
    Environment env;
} Variant;

/* By worker index. With `workers` stated, a gap is an empty entry. */
typedef LIST(Environment) EnvironmentMap;

typedef struct {
    int resource;        /* RLIMIT_* */
    uint64_t soft, hard; /* as in struct rlimit */
} ResourceLimit;

typedef LIST(ResourceLimit) ResourceLimitList;

typedef struct {
    const char *name;
    Command command;

    int workers; /* or CONFIG_AUTO, in which case the size of `worker_env_map` decides, if any */
    Request request;
    Bytes memory_limit; /* 0: none */
    bool memory_limit_stated;
    const char *gpu_model;   /* or NULL */
    IntList gpu_ids;         /* empty: any */
    int threads;             /* 0: from the CPUs */
    int64_t threads_per_cpu; /* in thousandths */
    Strategy strategy;
    Pin pin;
    bool pin_stated;
    MemoryPolicy numa_memory;

    Environment env;
    StringList env_files; /* absolute, with placeholders still in them */
    Inherit inherit_env;
    EnvironmentMap worker_env_map;
    Variant with_gpu, without_gpu;

    const char *user;      /* or NULL */
    const char *directory; /* absolute; NULL: drover's own */
    int umask;             /* or CONFIG_UNSTATED */
    int nice;
    bool nice_stated;
    ResourceLimitList rlimits;

    RestartPolicy restart;
    Int64List backoff; /* never empty; the last repeats */
    Millis stable_after;
    int max_restarts; /* or CONFIG_UNLIMITED */
    Millis max_age;   /* 0: none */
    int stop_signal;
    Millis stop_timeout;
    Probe ready;
    bool ready_stated;
    Millis start_timeout;
    Probe health;
    Millis health_interval, health_timeout;
    Address listen;
    int port;         /* 0: none */
    StringList after; /* pools that exist, without circles */
    RolloutMode rollout;

    bool gang;
    int nodes;               /* 0: unstated */
    int node_rank;           /* or CONFIG_UNSTATED */
    const char *master_addr; /* or NULL */
    int master_port;         /* 0: unstated */

    int preempt_signal;
    Command preempt_check;
    Millis preempt_interval, preempt_timeout;
} PoolConfig;

typedef struct {
    const char *key;
    MilliCpus cpus; /* 0: the machine's */
    Bytes memory;   /* 0: the machine's */
    bool gpu_ids_stated;
    IntList gpu_ids;
    ResourceList resources; /* each replaces the resource of its name */
} Override;

typedef struct {
    const char *directory; /* absolute, or NULL */
    LogFormat format;
    Bytes max_size;
    int keep;
} LogConfig;

typedef struct {
    Arena *arena;           /* holds all of this */
    const char *path;       /* absolute; NULL for a pool given on the command line */
    LIST(PoolConfig) pools; /* in the file's order */
    Environment env;
    struct {
        MilliCpus cpus;
        Bytes memory;
        int64_t memory_percent; /* in thousandths of a percent */
    } reserve;
    struct {
        int64_t cpus, memory; /* factors, in thousandths */
    } overcommit;
    ResourceList resources;
    LIST(Override) overrides;
    LogConfig log;
    Address metrics;
} Config;

/* What a line of JSON in a batch's list states. */
typedef struct {
    Command command;
    Request request;
    bool gpus_stated;
    Environment env;
} JobSettings;

typedef struct {
    const char *text;            /* its line, without the blanks round it */
    const JobSettings *settings; /* NULL: the text is a shell line */
    int line;                    /* its number, by which users know the job */
    int occurrence;              /* of that text in the list, from 1; set only with a journal */
} Job;

typedef LIST(Job) JobList;

/* Whether `ready` asks the worker's port, where an old worker could answer for a new one. */
static inline bool pool_config_probes_port(const PoolConfig *pool)
{
    return pool->ready.kind == PROBE_TCP || pool->ready.kind == PROBE_HTTP;
}

/* NULL if there is none of that name. */
const PoolConfig *config_pool(const Config *config, const char *name);
/* Whether it has a line or words. */
bool command_is_set(Command command);
