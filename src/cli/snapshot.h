/* The daemon's status report as data, with what the client has measured of its workers. */
#pragma once

#include "connection.h"
#include "drover/base/json.h"

enum { UNKNOWN = -1 };

/* What a worker's tree uses. Each figure may be UNKNOWN. */
typedef struct {
    MilliCpus cpus;
    Bytes memory;
    GpuShare gpus;
    Bytes gpu_memory;
    Millis cpu_time, measured_at; /* from which the next `cpus` follows; 0 at first */
} Use;

/* Numbers that the report leaves out are 0, and strings NULL. */
typedef struct {
    const cJSON *json;
    const char *pool, *state;
    const char *waiting; /* for what */
    int index, pid, keeper, restarts;
    int job; /* its line in a batch's list */
    bool stuck, leaving;
    Millis uptime, retry_in; /* or UNKNOWN */
    MilliCpus cpus;
    Bytes memory, memory_limit, gpu_memory;
    IntList gpus;
    GpuShare gpu_share; /* of each */
    StringList gpu_uuids;
    struct {
        const char *reason, *message, *last_stderr;
        Millis ago;
    } last_exit;
    Use use;
} Entry;

typedef struct {
    Arena *arena;
    cJSON *json;
    const char *name, *activity;
    bool healthy;
    bool measurable; /* its pids mean the same here as in the daemon */
    int pid;
    Millis uptime;
    Bytes dropped_log_bytes;
    struct {
        int total, done, failed;
    } batch;
    LIST(Entry) entries;
} Snapshot;

#define AUTO_SNAPSHOT __attribute__((cleanup(snapshot_free)))

/* False if the reply holds no report; its status and message then say why. */
bool snapshot_read(Snapshot *snapshot, Reply *reply);
void snapshot_free(Snapshot *snapshot);

/* A list in the entry's report, such as "command" or "cpu_list". */
StringList entry_strings(Arena *arena, const Entry *entry, const char *key);
IntList entry_numbers(Arena *arena, const Entry *entry, const char *key);

/* Measures memory, and CPUs since an earlier call. `pids` (or NULL) gets those of the tree. */
void snapshot_measure(const Snapshot *snapshot, Entry *entry, IntList *pids);
/* Prints the reply's JSON with each worker's memory in use, and with `rates` all of its Use. */
void snapshot_print_json(const Snapshot *snapshot, const Reply *reply, bool rates);

/* The clock of Use. */
Millis snapshot_now(void);
