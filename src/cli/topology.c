#include "topology.h"

enum { FEW_WORKERS = 16 };

typedef struct {
    Arena *arena;
    const Machine *machine;
    Occupancy occupancy;
    bool exactly;
} Folding;

static void leaf_add(Arena *arena, Leaf *leaf, int id, const Occupants *occupants)
{
    if (leaf->count++ == 0)
        leaf->first = *occupants;
    if (leaf->ids.count == 0 || leaf->ids.items[leaf->ids.count - 1] != id)
        LIST_PUSH(arena, &leaf->ids, id);
    occupants_add(arena, &leaf->all, occupants);
}

static void leaf_merge(Arena *arena, Leaf *leaf, const Leaf *more)
{
    LIST_EACH(id, more->ids)
        LIST_PUSH(arena, &leaf->ids, *id);
    leaf->count += more->count;
    occupants_add(arena, &leaf->all, &more->all);
}

static Leaf *new_leaf(Arena *arena, LeafList *leaves)
{
    LIST_PUSH(arena, leaves, (Leaf){0});
    return &leaves->items[leaves->count - 1];
}

static bool same_size(Bytes left, Bytes right)
{
    return string_equal(quantity_size(left).text, quantity_size(right).text);
}

static bool gpus_alike(const Gpu *left, const Gpu *right)
{
    return string_equal(left->name, right->name) && same_size(left->memory, right->memory) &&
           left->mig == right->mig && left->exclusive == right->exclusive &&
           left->busy == right->busy;
}

/* The cards of a node, or with NULL those of none. */
static LeafList fold_gpus(const Folding *folding, const Node *node)
{
    LeafList leaves = {0};
    Leaf *leaf = NULL;
    GpuList gpus = folding->machine->gpus;
    LIST_EACH(gpu, gpus) {
        if (node ? gpu->node != node->id : machine_find_node(folding->machine, gpu->node) != NULL)
            continue;
        const Occupants *occupants = &folding->occupancy.gpus[gpu - gpus.items];
        if (!leaf || !gpus_alike(leaf->gpus.items, gpu) ||
            leaf->first.workers.count != occupants->workers.count ||
            !occupants_alike(&leaf->first, occupants, folding->exactly))
            leaf = new_leaf(folding->arena, &leaves);
        leaf_add(folding->arena, leaf, gpu->index, occupants);
        LIST_PUSH(folding->arena, &leaf->gpus, *gpu);
    }
    return leaves;
}

static Leaf *part_for(const Folding *folding, LeafList *parts, const Occupants *occupants)
{
    LIST_EACH(part, *parts)
        if (occupants_alike(&part->first, occupants, folding->exactly))
            return part;
    return new_leaf(folding->arena, parts);
}

static Branch branch_of(const Folding *folding, const Node *node)
{
    Branch branch = {.node = node, .gpus = fold_gpus(folding, node)};
    LIST_PUSH(folding->arena, &branch.ids, node->id);
    LIST_EACH(core, node->cores)
        LIST_EACH(cpu, *core) {
            const Occupants *occupants = &folding->occupancy.cpus[*cpu];
            leaf_add(folding->arena, &branch.cpus, *cpu, occupants);
            leaf_add(folding->arena, part_for(folding, &branch.parts, occupants), *cpu, occupants);
        }
    return branch;
}

static bool branches_alike(const Folding *folding, const Branch *left, const Branch *right)
{
    bool bare = left->gpus.count + right->gpus.count == 0 && left->parts.count <= 1 &&
                right->parts.count <= 1;
    return bare && left->node->cores.count == right->node->cores.count &&
           left->cpus.count == right->cpus.count * left->ids.count &&
           same_size(left->node->memory, right->node->memory) &&
           occupants_alike(&left->cpus.first, &right->cpus.first, folding->exactly);
}

static int count_workers(const Plan *plan)
{
    int count = 0;
    LIST_EACH(pool, plan->pools)
        count += pool->workers.count;
    return count;
}

Topology topology_fold(Arena *arena, const Machine *machine, const Plan *plan)
{
    Folding folding = {arena, machine, occupancy_of(arena, machine, plan),
                       .exactly = !plan || count_workers(plan) <= FEW_WORKERS};
    Topology topology = {.loose_gpus = fold_gpus(&folding, NULL)};
    Branch *last = NULL;
    LIST_EACH(node, machine->nodes) {
        Branch branch = branch_of(&folding, node);
        if (last && branches_alike(&folding, last, &branch)) {
            LIST_PUSH(arena, &last->ids, node->id);
            leaf_merge(arena, &last->cpus, &branch.cpus);
        } else {
            LIST_PUSH(arena, &topology.branches, branch);
            last = &topology.branches.items[topology.branches.count - 1];
        }
    }
    LIST_EACH(branch, topology.branches) {
        int_list_sort(branch->cpus.ids);
        LIST_EACH(part, branch->parts)
            int_list_sort(part->ids);
    }
    return topology;
}
