#include "building.h"

Machine *machine_new(void)
{
    Arena *arena = arena_new();
    Machine *machine = ARENA_NEW(arena, Machine, 1);
    *machine = (Machine){.arena = arena, .host = ""};
    return machine;
}

int machine_cpu_count(const Machine *machine)
{
    int count = 0;
    LIST_EACH(node, machine->nodes)
        LIST_EACH(core, node->cores)
            count += core->count;
    return count;
}

Node *machine_find_node(const Machine *machine, int id)
{
    LIST_EACH(node, machine->nodes)
        if (node->id == id)
            return node;
    return NULL;
}

bool machine_driver_failed(const Machine *machine)
{
    return machine->driver == DRIVER_NOT_READY || machine->driver == DRIVER_FAILED;
}

Bytes machine_node_memory(const Machine *machine)
{
    Bytes total = 0;
    LIST_EACH(node, machine->nodes)
        total += node->memory;
    return total;
}

static int compare_nodes(const void *left, const void *right)
{
    return ((const Node *)left)->id - ((const Node *)right)->id;
}

void machine_sort(Machine *machine)
{
    if (machine->nodes.count > 0)
        qsort(machine->nodes.items, machine->nodes.count, sizeof(Node), compare_nodes);
    /* By insertion, since qsort need not keep a card's MIG instances in their order. */
    Gpu *gpus = machine->gpus.items;
    for (int next = 1; next < machine->gpus.count; next++) {
        Gpu gpu = gpus[next];
        int place = next;
        for (; place > 0 && gpus[place - 1].index > gpu.index; place--)
            gpus[place] = gpus[place - 1];
        gpus[place] = gpu;
    }
}
