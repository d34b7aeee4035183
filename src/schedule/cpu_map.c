#include "cpu_map.h"

#include <uthash.h>

#include "amount.h"

/* A set of nodes. All workers on the same nodes share its lists. */
struct Span {
    IntList nodes, cpus, memory_nodes;
    UT_hash_handle hh;
};

static void rewind_cursors(CpuNode *node)
{
    for (Grain grain = 0; grain < GRAIN_COUNT; grain++)
        node->cursors[grain] = node->first;
}

static IntList list_positions(const CpuMap *map)
{
    int count = 0;
    LIST_EACH(cpu, map->cpus)
        count = MAX(count, cpu->id + 1);
    IntList positions = {ARENA_NEW(map->scratch, int, (size_t)count), count, count};
    for (int id = 0; id < count; id++)
        positions.items[id] = -1;
    LIST_EACH(cpu, map->cpus)
        positions.items[cpu->id] = (int)(cpu - map->cpus.items);
    return positions;
}

CpuMap cpu_map_open(Arena *arena, const Machine *machine)
{
    CpuMap map = {.scratch = arena_new(), .arena = arena};
    LIST_EACH(node, machine->nodes) {
        CpuNode added = {.node = node, .first = map.cpus.count};
        LIST_EACH(core, node->cores) {
            int core_end = map.cpus.count + core->count;
            LIST_EACH(id, *core)
                LIST_PUSH(map.scratch, &map.cpus,
                          (Cpu){*id, map.nodes.count, core_end, CPU_WHOLE, 0});
        }
        added.end = map.cpus.count;
        added.room = (added.end - added.first) * CPU_WHOLE;
        rewind_cursors(&added);
        if (added.room > 0)
            LIST_PUSH(map.scratch, &map.nodes, added);
        map.memory_nodes += node->memory > 0;
    }
    map.positions = list_positions(&map);
    return map;
}

void cpu_map_close(CpuMap *map)
{
    HASH_CLEAR(hh, map->spans);
    arena_release(map->scratch);
}

static MilliCpus take_from_cpu(CpuMap *map, Cpu *cpu, MilliCpus amount)
{
    amount = MIN(amount, cpu->room);
    cpu->room -= amount;
    map->nodes.items[cpu->node].room -= amount;
    return amount;
}

void cpu_map_keep(CpuMap *map, IntList ids, MilliCpus each)
{
    LIST_EACH(id, ids)
        if (*id < map->positions.count && map->positions.items[*id] >= 0) {
            Cpu *cpu = &map->cpus.items[map->positions.items[*id]];
            cpu->owed += each - take_from_cpu(map, cpu, each);
        }
}

/*
 * Firmware numbers nodes socket by socket, so ids that differ only in their low bits are the
 * closest. -1 if no node qualifies.
 */
static int find_nearest(const CpuMap *map, int node_id, MilliCpus least_room)
{
    const CpuNode *nearest = NULL;
    LIST_EACH(node, map->nodes)
        if (node->room >= least_room &&
            (!nearest || (node->node->id ^ node_id) < (nearest->node->id ^ node_id)))
            nearest = node;
    return nearest ? (int)(nearest - map->nodes.items) : -1;
}

int cpu_map_nearest(const CpuMap *map, int node_id)
{
    return find_nearest(map, node_id, 0);
}

int cpu_map_choose(const CpuMap *map, MilliCpus amount, Preference *prefers)
{
    int chosen = -1, roomiest = 0;
    Candidate best = {0};
    for (int i = 0; i < map->nodes.count; i++) {
        const CpuNode *node = &map->nodes.items[i];
        int size = node->end - node->first;
        Candidate candidate = {.load = (size * CPU_WHOLE - node->room) * THOUSANDTHS / size};
        if (node->room >= amount && (chosen < 0 || prefers(&candidate, &best))) {
            chosen = i;
            best = candidate;
        }
        if (node->room > map->nodes.items[roomiest].room)
            roomiest = i;
    }
    return chosen >= 0 ? chosen : roomiest;
}

static bool is_free(const CpuMap *map, int first, int end, Grain grain)
{
    for (int position = first; position < end; position++)
        if (map->cpus.items[position].room < (grain == GRAIN_PART ? 1 : CPU_WHOLE))
            return false;
    return true;
}

/* Returns what is left of `amount`. */
static MilliCpus take_at_grain(CpuMap *map, CpuNode *node, Grain grain, MilliCpus amount,
                               IntList *taken)
{
    for (int *cursor = &node->cursors[grain]; amount > 0 && *cursor < node->end;) {
        int end = grain == GRAIN_CORE ? map->cpus.items[*cursor].core_end : *cursor + 1;
        if (!is_free(map, *cursor, end, grain)) {
            *cursor = end;
            continue;
        }
        if (grain != GRAIN_PART && amount < (end - *cursor) * CPU_WHOLE)
            break;
        for (int position = *cursor; position < end; position++) {
            amount -= take_from_cpu(map, &map->cpus.items[position], amount);
            LIST_PUSH(map->scratch, taken, position);
        }
    }
    return amount;
}

MilliCpus cpu_map_take(CpuMap *map, int node, MilliCpus amount, IntList *taken)
{
    MilliCpus left = amount;
    for (Grain grain = 0; grain < GRAIN_COUNT; grain++)
        left = take_at_grain(map, &map->nodes.items[node], grain, left, taken);
    return amount - left;
}

static void hand_out_again(CpuMap *map)
{
    LIST_EACH(cpu, map->cpus) {
        cpu->room = CPU_WHOLE;
        map->nodes.items[cpu->node].room += CPU_WHOLE;
        cpu->owed -= take_from_cpu(map, cpu, cpu->owed);
    }
    LIST_EACH(node, map->nodes)
        rewind_cursors(node);
}

void cpu_map_spill(CpuMap *map, int node, MilliCpus amount, IntList *taken)
{
    while (amount > 0) {
        int nearest = find_nearest(map, map->nodes.items[node].node->id, 1);
        if (nearest < 0)
            hand_out_again(map);
        else
            amount -= cpu_map_take(map, nearest, amount, taken);
    }
}

/* `nodes` are ascending positions. */
static const Span *find_span(CpuMap *map, IntList nodes)
{
    size_t size = (size_t)nodes.count * sizeof(int);
    Span *span = NULL;
    HASH_FIND(hh, map->spans, nodes.items, size, span);
    if (span)
        return span;
    span = ARENA_NEW(map->scratch, Span, 1);
    LIST_EACH(position, nodes) {
        const CpuNode *node = &map->nodes.items[*position];
        LIST_PUSH(map->arena, &span->nodes, node->node->id);
        if (node->node->memory > 0 && map->memory_nodes > 1)
            LIST_PUSH(map->arena, &span->memory_nodes, node->node->id);
        for (int cpu = node->first; cpu < node->end; cpu++)
            LIST_PUSH(map->arena, &span->cpus, map->cpus.items[cpu].id);
    }
    int_list_sort(span->cpus);
    const char *key = arena_copy_bytes(map->scratch, (const char *)nodes.items, size);
    HASH_ADD_KEYPTR(hh, map->spans, key, size, span);
    return span;
}

static const Span *span_of(CpuMap *map, IntList positions, Pin pin)
{
    int storage[map->nodes.count];
    IntList nodes = {.items = storage};
    if (pin == PIN_NONE) {
        for (; nodes.count < map->nodes.count; nodes.count++)
            nodes.items[nodes.count] = nodes.count;
        return find_span(map, nodes);
    }
    LIST_EACH(position, positions) {
        int node = map->cpus.items[*position].node;
        if (nodes.count == 0 || nodes.items[nodes.count - 1] != node)
            nodes.items[nodes.count++] = node;
    }
    return find_span(map, nodes);
}

void cpu_map_pin(CpuMap *map, IntList positions, Pin pin, MemoryPolicy policy, WorkerPlan *worker)
{
    IntList ids = {ARENA_NEW(map->arena, int, (size_t)positions.count), 0, positions.count};
    LIST_EACH(position, positions)
        ids.items[ids.count++] = map->cpus.items[*position].id;
    int_list_sort(ids);
    const Span *span = span_of(map, positions, pin);
    worker->nominal_cpus = ids;
    worker->cpu_list = pin == PIN_CORES ? ids : span->cpus;
    worker->nodes = span->nodes;
    worker->confined = worker->cpu_list.count < map->cpus.count;
    bool spans_all =
        span->nodes.count == map->nodes.count || span->memory_nodes.count == map->memory_nodes;
    if (policy != POLICY_NONE && !(policy == POLICY_PREFERRED && spans_all))
        worker->memory_nodes = span->memory_nodes;
}
