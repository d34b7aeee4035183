/* hwloc's topologies, and their nodes and cores as a Machine holds them. */
#pragma once

#include <hwloc.h>

#include "drover/machine/machine.h"

/*
 * This machine's with all its CPUs and nodes or, given `xml`, an lstopo export with its devices.
 * The user's HWLOC_* variables have no effect. NULL with errno set.
 */
hwloc_topology_t topology_load(const char *xml);

/* Adds all nodes, with the cores of `cpus`. Nodes outside `memory_nodes` have no memory. */
void topology_add_nodes(Machine *machine, hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                        hwloc_const_nodeset_t memory_nodes);

/* The id of the smallest node that is local to all of `cpus`, or -1. */
int topology_node_of(hwloc_topology_t topology, hwloc_const_cpuset_t cpus);
