#include "topology.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "building.h"

/* Loading hwloc's plugins takes several times as long as all the rest. */
#define QUIET_AND_WITHOUT_PLUGINS "HWLOC_HIDE_ERRORS=2", "HWLOC_PLUGINS_PATH="

/* The caller knows what is allowed, so hwloc need not read the cgroups. */
static char *local_settings[] = {QUIET_AND_WITHOUT_PLUGINS, "HWLOC_COMPONENTS=-x86",
                                 "HWLOC_ALLOW=all", NULL};
static char *xml_settings[] = {QUIET_AND_WITHOUT_PLUGINS, NULL};

static bool configure(hwloc_topology_t topology, const char *xml)
{
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
             HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(topology, flags);
    if (xml) {
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
        return hwloc_topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) == 0;
    }
    /* The L3 stays: it puts the cores that share one next to each other. */
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    return true;
}

hwloc_topology_t topology_load(const char *xml)
{
    /* hwloc is steered through the environment; ours must reach workers unchanged. */
    char **inherited = environ;
    environ = xml ? xml_settings : local_settings;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        memory_exhausted();
    bool loaded = configure(topology, xml) && hwloc_topology_load(topology) == 0;
    environ = inherited;
    if (loaded)
        return topology;
    int cause = errno;
    hwloc_topology_destroy(topology);
    errno = cause;
    return NULL;
}

static hwloc_obj_t next_node(hwloc_topology_t topology, hwloc_obj_t node)
{
    return hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node);
}

/* Nodes of slow or special memory share their CPUs with an ordinary one, which comes first. */
int topology_node_of(hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    hwloc_obj_t best = NULL;
    for (hwloc_obj_t node = NULL; (node = next_node(topology, node));)
        if (hwloc_bitmap_isincluded(cpus, node->cpuset) &&
            (!best || hwloc_bitmap_weight(node->cpuset) < hwloc_bitmap_weight(best->cpuset)))
            best = node;
    return best && !hwloc_bitmap_iszero(cpus) ? (int)best->os_index : -1;
}

/* A CPU whose node is offline or left out gets one without memory, under its own id if known. */
static int missing_node_of(hwloc_topology_t topology, hwloc_const_nodeset_t own)
{
    hwloc_const_nodeset_t present = hwloc_topology_get_topology_nodeset(topology);
    if (hwloc_bitmap_weight(own) == 1 && !hwloc_bitmap_intersects(own, present))
        return hwloc_bitmap_first(own);
    return hwloc_bitmap_first_unset(present);
}

static IntList *add_core(Machine *machine, hwloc_topology_t topology, hwloc_obj_t cpu)
{
    int id = topology_node_of(topology, cpu->cpuset);
    if (id < 0)
        id = missing_node_of(topology, cpu->complete_nodeset);
    if (!machine_find_node(machine, id))
        LIST_PUSH(machine->arena, &machine->nodes, (Node){.id = id});
    Node *node = machine_find_node(machine, id);
    LIST_PUSH(machine->arena, &node->cores, (IntList){0});
    return &node->cores.items[node->cores.count - 1];
}

void topology_add_nodes(Machine *machine, hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                        hwloc_const_nodeset_t memory_nodes)
{
    for (hwloc_obj_t node = NULL; (node = next_node(topology, node));) {
        bool allowed = hwloc_bitmap_isset(memory_nodes, node->os_index);
        Bytes memory = allowed ? (Bytes)node->attr->numanode.local_memory : 0;
        LIST_PUSH(machine->arena, &machine->nodes, (Node){(int)node->os_index, memory, {0}});
    }
    IntList *siblings = NULL;
    hwloc_obj_t previous = NULL;
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        if (!hwloc_bitmap_isset(cpus, cpu->os_index))
            continue;
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
        if (!core || core != previous)
            siblings = add_core(machine, topology, cpu);
        LIST_PUSH(machine->arena, siblings, (int)cpu->os_index);
        previous = core;
    }
    machine_sort(machine);
}
