#include "snapshot.h"

#include <string.h>
#include <sys/param.h>
#include <uv.h>

#include "drover/process/usage.h"

/* The kernel counts CPU time in hundredths of a second, so a shorter span would be mostly noise. */
enum { SHORTEST_SPAN = 250 };

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *string_at(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(member(object, key));
}

static int64_t scaled_at(const cJSON *object, const char *key, int64_t scale, int64_t otherwise)
{
    const cJSON *number = member(object, key);
    return cJSON_IsNumber(number) ? (int64_t)(number->valuedouble * scale + 0.5) : otherwise;
}

static int64_t number_at(const cJSON *object, const char *key)
{
    return scaled_at(object, key, 1, 0);
}

static Millis time_at(const cJSON *object, const char *key)
{
    return scaled_at(object, key, 1000, UNKNOWN);
}

StringList entry_strings(Arena *arena, const Entry *entry, const char *key)
{
    StringList strings = {0};
    const cJSON *list = member(entry->json, key);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        LIST_PUSH(arena, &strings, item->valuestring);
    return strings;
}

IntList entry_numbers(Arena *arena, const Entry *entry, const char *key)
{
    IntList numbers = {0};
    const cJSON *list = member(entry->json, key);
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        LIST_PUSH(arena, &numbers, (int)item->valuedouble);
    int_list_sort(numbers);
    return numbers;
}

static Entry read_entry(Arena *arena, const cJSON *json)
{
    const cJSON *last = member(json, "last_exit");
    Entry entry = {
        .json = json,
        .pool = string_at(json, "pool"),
        .state = string_at(json, "state"),
        .waiting = string_at(json, "waiting"),
        .index = (int)number_at(json, "index"),
        .pid = (int)number_at(json, "pid"),
        .keeper = (int)number_at(json, "keeper"),
        .restarts = (int)number_at(json, "restarts"),
        .job = (int)number_at(json, "job"),
        .stuck = cJSON_IsTrue(member(json, "stuck")),
        .leaving = cJSON_IsTrue(member(json, "leaving")),
        .uptime = time_at(json, "uptime"),
        .retry_in = time_at(json, "retry_in"),
        .cpus = scaled_at(json, "cpus", CPU_WHOLE, 0),
        .memory = number_at(json, "memory"),
        .memory_limit = number_at(json, "memory_limit"),
        .last_exit = {string_at(last, "reason"), string_at(last, "message"),
                      string_at(last, "stderr"), time_at(last, "ago")},
        .use = {.cpus = UNKNOWN, .memory = UNKNOWN, .gpus = UNKNOWN, .gpu_memory = UNKNOWN},
    };
    entry.gpus = entry_numbers(arena, &entry, "gpus");
    if (entry.gpus.count > 0) {
        entry.gpu_uuids = entry_strings(arena, &entry, "gpu_uuids");
        entry.gpu_share = scaled_at(json, "gpu_fraction", GPU_WHOLE, 0);
        entry.gpu_memory = number_at(json, "gpu_memory");
    }
    return entry;
}

bool snapshot_read(Snapshot *snapshot, Reply *reply)
{
    if (reply->data.length == 0)
        return false;
    /* No person wrote this, and it may be larger than json_parse lets a file be. */
    cJSON *json = cJSON_ParseWithLength(reply->data.bytes, reply->data.length);
    const cJSON *workers = member(json, "workers");
    if (!workers) {
        cJSON_Delete(json);
        reply->status = STATUS_FAILED;
        text_add(&reply->message, "the answer is no status report; is that socket drover's?");
        return false;
    }
    const cJSON *batch = member(json, "batch");
    *snapshot = (Snapshot){.batch = {(int)number_at(batch, "total"), (int)number_at(batch, "done"),
                                     (int)number_at(batch, "failed")},
                           .arena = arena_new(),
                           .json = json,
                           .name = string_at(json, "name"),
                           .activity = string_at(json, "activity"),
                           .healthy = cJSON_IsTrue(member(json, "healthy")),
                           .pid = (int)number_at(json, "pid"),
                           .uptime = time_at(json, "uptime"),
                           .dropped_log_bytes = number_at(json, "dropped_log_bytes")};
    snapshot->measurable = snapshot->pid == reply->daemon_pid;
    snapshot->entries.items =
        ARENA_NEW(snapshot->arena, Entry, (size_t)cJSON_GetArraySize(workers));
    for (const cJSON *worker = workers->child; worker; worker = worker->next)
        snapshot->entries.items[snapshot->entries.count++] = read_entry(snapshot->arena, worker);
    return true;
}

void snapshot_free(Snapshot *snapshot)
{
    arena_release(snapshot->arena);
    cJSON_Delete(snapshot->json);
    *snapshot = (Snapshot){0};
}

Millis snapshot_now(void)
{
    return (Millis)(uv_hrtime() / 1000000);
}

static void note_usage(Use *use, Usage usage)
{
    Millis now = snapshot_now(), span = now - use->measured_at;
    Millis cpu_time = MAX(use->cpu_time, usage.cpu + usage.kept);
    use->memory = usage.resident;
    if (use->measured_at && span < SHORTEST_SPAN)
        return;
    if (use->measured_at)
        use->cpus = (cpu_time - use->cpu_time) * CPU_WHOLE / span;
    use->cpu_time = cpu_time;
    use->measured_at = now;
}

void snapshot_measure(const Snapshot *snapshot, Entry *entry, IntList *pids)
{
    IntList tree = {0};
    if (snapshot->measurable && entry->keeper) {
        Usage usage = usage_measure(entry->keeper, &tree);
        if (usage.known)
            note_usage(&entry->use, usage);
    }
    if (pids)
        *pids = tree;
    else
        free(tree.items);
}

static void print_figure(const char *key, int64_t figure, int64_t scale)
{
    if (figure == UNKNOWN)
        printf(", \"%s\": null", key);
    else
        printf(", \"%s\": %.15g", key, (double)figure / scale);
}

void snapshot_print_json(const Snapshot *snapshot, const Reply *reply, bool rates)
{
    /* The report gives each worker a line, so the figures go before that line's closing brace. */
    const char *printed = reply->data.bytes, *line = printed;
    LIST_EACH(entry, snapshot->entries) {
        line = strstr(line, "\n  {") + 1;
        const char *end = strchrnul(line, '\n');
        const char *brace = end - strlen(end[-1] == ',' ? "}," : "}]}");
        fwrite(printed, 1, (size_t)(brace - printed), stdout);
        printed = brace;
        print_figure("memory_used", entry->use.memory, 1);
        if (rates) {
            print_figure("cpus_used", entry->use.cpus, CPU_WHOLE);
            print_figure("gpus_used", entry->use.gpus, GPU_WHOLE);
            print_figure("gpu_memory_used", entry->use.gpu_memory, 1);
        }
    }
    fputs(printed, stdout);
}
