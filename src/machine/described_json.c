/* Machines from what `machine --json` prints, and from its short form. */
#include "building.h"
#include "drover/base/json.h"
#include "drover/base/limits.h"

typedef struct {
    Machine *machine;
    Error *error;
    const cJSON *culprit; /* the value that the error is about */
    bool listed_cpus[LIMIT_CPUS];
} Reader;

#define REFUSE(reader, value, ...) \
    ((reader)->culprit = (value), error_set((reader)->error, STATUS_USAGE, __VA_ARGS__))

/* NULL if it is absent or null. */
static const cJSON *member(const cJSON *object, const char *key)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(value) ? NULL : value;
}

/* `keys` ends with NULL, and its first is required. */
static bool check_object(Reader *reader, const cJSON *object, const char *what,
                         const char *const *keys)
{
    if (!cJSON_IsObject(object) || !object->child)
        return REFUSE(reader, object, "%s must be an object such as {\"%s\": 1}", what, keys[0]);
    const cJSON *value;
    cJSON_ArrayForEach(value, object) {
        const char *const *key = keys;
        while (*key && !string_equal(*key, value->string))
            key++;
        if (*key)
            continue;
        AUTO_TEXT Text known = {0};
        for (key = keys; *key; key++)
            text_format(&known, "%s%s", key == keys ? "" : ", ", *key);
        return REFUSE(reader, value, "unknown key \"%.80s\" in %s; its keys are %s", value->string,
                      what, text_string(&known));
    }
    return member(object, keys[0]) || REFUSE(reader, object, "%s needs \"%s\"", what, keys[0]);
}

/* An absent value passes, here and below, and leaves the default in place. */
static bool check_array(Reader *reader, const cJSON *value, const char *what, int most)
{
    return !value || (cJSON_IsArray(value) && cJSON_GetArraySize(value) <= most) ||
           REFUSE(reader, value, "%s must be an array of at most %d", what, most);
}

/* A value as the quantity parsers take it; an array or an object is their error. */
static const char *quantity_text(Reader *reader, const cJSON *value)
{
    reader->culprit = value;
    return json_text(value) ?: cJSON_IsArray(value) ? "[...]" : "{...}";
}

static bool read_integer(Reader *reader, const cJSON *value, const char *what, int least, int most,
                         int *integer)
{
    int64_t number = *integer;
    if (value &&
        !quantity_parse_integer(quantity_text(reader, value), least, most, &number, reader->error))
        return REFUSE(reader, value, "%s must be a whole number from %d to %d", what, least, most);
    *integer = (int)number;
    return true;
}

static bool read_string(Reader *reader, const cJSON *value, const char *what, const char **string)
{
    if (value && !cJSON_IsString(value))
        return REFUSE(reader, value, "%s must be a string", what);
    if (value)
        *string = arena_copy_string(reader->machine->arena, value->valuestring);
    return true;
}

static bool read_flag(Reader *reader, const cJSON *value, bool *flag)
{
    *flag = string_equal(json_text(value), "true");
    return !value || *flag || string_equal(json_text(value), "false") ||
           REFUSE(reader, value, "\"%s\" must be true or false", value->string);
}

static bool read_memory(Reader *reader, const cJSON *value, Bytes *memory)
{
    if (value && !quantity_parse_size(quantity_text(reader, value), memory, reader->error))
        return error_prefix(reader->error, "memory");
    if (*memory > 0 && *memory < MEBIBYTE)
        return REFUSE(reader, value, "memory must be 0 or at least 1M");
    return *memory <= MACHINE_MOST_MEMORY || REFUSE(reader, value, "memory is limited to %s",
                                                    quantity_size(MACHINE_MOST_MEMORY).text);
}

static bool read_core(Reader *reader, const cJSON *array, Node *node)
{
    if (!cJSON_IsArray(array) || !array->child)
        return REFUSE(reader, array, "a core must be an array of its CPUs, such as [0, 2]");
    IntList core = {0};
    const cJSON *value;
    cJSON_ArrayForEach(value, array) {
        int cpu = 0;
        if (!read_integer(reader, value, "a CPU", 0, LIMIT_CPUS - 1, &cpu))
            return false;
        if (reader->listed_cpus[cpu])
            return REFUSE(reader, value, "CPU %d is listed twice; keep one", cpu);
        reader->listed_cpus[cpu] = true;
        LIST_PUSH(reader->machine->arena, &core, cpu);
    }
    LIST_PUSH(reader->machine->arena, &node->cores, core);
    return true;
}

static bool read_node(Reader *reader, const cJSON *object)
{
    static const char *const keys[] = {"id", "memory", "cores", NULL};
    Node node = {0};
    const cJSON *cores = member(object, "cores");
    if (!check_object(reader, object, "a node", keys) ||
        !read_integer(reader, member(object, "id"), "a node's id", 0, LIMIT_NODES - 1, &node.id) ||
        !read_memory(reader, member(object, "memory"), &node.memory) ||
        !check_array(reader, cores, "\"cores\"", LIMIT_CPUS))
        return false;
    if (machine_find_node(reader->machine, node.id))
        return REFUSE(reader, object, "node %d is listed twice; give each its own id", node.id);
    const cJSON *core;
    cJSON_ArrayForEach(core, cores)
        if (!read_core(reader, core, &node))
            return false;
    LIST_PUSH(reader->machine->arena, &reader->machine->nodes, node);
    return true;
}

/* The short form is one node whose cores have a CPU each. */
static void add_plain_node(Machine *machine)
{
    Node node = {.memory = machine->memory};
    for (int cpu = 0; cpu * CPU_WHOLE < machine->cpus; cpu++) {
        IntList core = {0};
        LIST_PUSH(machine->arena, &core, cpu);
        LIST_PUSH(machine->arena, &node.cores, core);
    }
    LIST_PUSH(machine->arena, &machine->nodes, node);
}

static bool read_cpus(Reader *reader, const cJSON *cpus, const cJSON *nodes)
{
    Machine *machine = reader->machine;
    if (!quantity_parse_cpus(quantity_text(reader, cpus), &machine->cpus, reader->error))
        return error_prefix(reader->error, "cpus");
    if (machine->cpus <= 0 || machine->cpus > LIMIT_CPUS * CPU_WHOLE)
        return REFUSE(reader, cpus, "cpus must be above 0 and at most %d", LIMIT_CPUS);
    if (!check_array(reader, nodes, "\"nodes\"", LIMIT_NODES))
        return false;
    if (!nodes)
        add_plain_node(machine);
    const cJSON *node;
    cJSON_ArrayForEach(node, nodes)
        if (!read_node(reader, node))
            return false;
    int listed = machine_cpu_count(machine);
    return machine->cpus <= listed * CPU_WHOLE ||
           REFUSE(reader, cpus, "cpus is %s, but the nodes list %d; lower it, or list more cores",
                  quantity_cpus(machine->cpus).text, listed);
}

static Gpu plain_gpu(int index)
{
    return (Gpu){.index = index, .uuid = "", .name = "", .pci = "", .node = -1};
}

static bool add_gpu(Reader *reader, const cJSON *source, Gpu gpu)
{
    Machine *machine = reader->machine;
    if (gpu.node >= 0 && !machine_find_node(machine, gpu.node))
        return REFUSE(reader, source, "GPU %d is on node %d, which \"nodes\" does not list",
                      gpu.index, gpu.node);
    if (gpu.mig && !*gpu.uuid)
        return REFUSE(reader, source, "a MIG instance needs its \"uuid\"");
    gpu.token = gpu.mig ? gpu.uuid : arena_format(machine->arena, "%d", gpu.index);
    LIST_EACH(other, machine->gpus)
        if (string_equal(other->token, gpu.token) ||
            (other->index == gpu.index && other->mig != gpu.mig))
            return REFUSE(reader, source, "GPU %.80s is listed twice; keep one", gpu.token);
    LIST_PUSH(machine->arena, &machine->gpus, gpu);
    return true;
}

static bool read_gpu(Reader *reader, const cJSON *object)
{
    static const char *const keys[] = {"index", "uuid", "name",      "memory", "pci",
                                       "node",  "mig",  "exclusive", "busy",   NULL};
    Gpu gpu = plain_gpu(0);
    return check_object(reader, object, "a GPU", keys) &&
           read_integer(reader, member(object, "index"), "a GPU's index", 0, LIMIT_GPUS - 1,
                        &gpu.index) &&
           read_string(reader, member(object, "uuid"), "a GPU's uuid", &gpu.uuid) &&
           read_string(reader, member(object, "name"), "a GPU's name", &gpu.name) &&
           read_string(reader, member(object, "pci"), "a GPU's pci", &gpu.pci) &&
           read_memory(reader, member(object, "memory"), &gpu.memory) &&
           read_integer(reader, member(object, "node"), "a GPU's node", -1, LIMIT_NODES - 1,
                        &gpu.node) &&
           read_flag(reader, member(object, "mig"), &gpu.mig) &&
           read_flag(reader, member(object, "exclusive"), &gpu.exclusive) &&
           read_flag(reader, member(object, "busy"), &gpu.busy) && add_gpu(reader, object, gpu);
}

static bool read_gpus(Reader *reader, const cJSON *gpus)
{
    if (!cJSON_IsArray(gpus)) {
        int count = 0;
        bool fine = read_integer(reader, gpus, "\"gpus\", unless an array,", 0, LIMIT_GPUS, &count);
        for (int index = 0; fine && index < count; index++)
            fine = add_gpu(reader, gpus, plain_gpu(index));
        return fine;
    }
    if (!check_array(reader, gpus, "\"gpus\"", LIMIT_GPUS))
        return false;
    const cJSON *gpu;
    cJSON_ArrayForEach(gpu, gpus)
        if (!read_gpu(reader, gpu))
            return false;
    return true;
}

static bool read_notes(Reader *reader, const cJSON *notes)
{
    if (!check_array(reader, notes, "\"notes\"", LIMIT_GPUS))
        return false;
    const cJSON *value;
    cJSON_ArrayForEach(value, notes) {
        const char *note = NULL;
        if (!read_string(reader, value, "a note", &note))
            return false;
        LIST_PUSH(reader->machine->arena, &reader->machine->notes, note);
    }
    return true;
}

static bool read_machine(Reader *reader, const cJSON *object)
{
    static const char *const keys[] = {"cpus", "memory", "gpus", "nodes", "host", "notes", NULL};
    Machine *machine = reader->machine;
    if (!check_object(reader, object, "a machine", keys) ||
        !read_string(reader, member(object, "host"), "\"host\"", &machine->host) ||
        !read_memory(reader, member(object, "memory"), &machine->memory) ||
        !read_cpus(reader, member(object, "cpus"), member(object, "nodes")) ||
        !read_gpus(reader, member(object, "gpus")) || !read_notes(reader, member(object, "notes")))
        return false;
    if (!cJSON_GetObjectItemCaseSensitive(object, "memory"))
        machine->memory = machine_node_memory(machine);
    machine_sort(machine);
    return machine->memory <= MACHINE_MOST_MEMORY ||
           REFUSE(reader, object, "the nodes' memory is limited to %s in all",
                  quantity_size(MACHINE_MOST_MEMORY).text);
}

bool machine_fill_from_json(Machine *machine, const char *text, size_t length, const char *path,
                            Error *error)
{
    AUTO_JSON cJSON *json = json_parse(text, length, path, error);
    Reader reader = {.machine = machine, .error = error};
    return json && (read_machine(&reader, json) ||
                    error_prefix(error, "%s:%d", path, json_line(reader.culprit)));
}
