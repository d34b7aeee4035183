/* The machine that we run on. */
#include "drover/machine/discovery.h"

#include <dlfcn.h>
#include <errno.h>
#include <hwloc/linux.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "building.h"
#include "driver.h"
#include "drover/base/file.h"
#include "drover/base/limits.h"
#include "drover/machine/cgroup.h"
#include "topology.h"

/* From /proc, since containers often forbid get_mempolicy. Without cpusets all are allowed. */
static void read_memory_nodes(hwloc_nodeset_t nodes)
{
    static const char key[] = "\nMems_allowed_list:\t";
    AUTO_TEXT Text status = {0};
    bool readable = file_read("/proc/self/status", LIMIT_FILE_SIZE, &status);
    char *line = readable ? strstr(status.bytes, key) : NULL;
    char *list = line ? line + strlen(key) : NULL;
    if (!list || hwloc_bitmap_list_sscanf(nodes, strsep(&list, "\n")) != 0)
        hwloc_bitmap_fill(nodes);
}

static Bytes usable_memory(const Machine *machine, hwloc_topology_t topology,
                           hwloc_const_nodeset_t allowed)
{
    Bytes in_nodes = machine_node_memory(machine);
    if (in_nodes > 0 &&
        !hwloc_bitmap_isincluded(hwloc_topology_get_topology_nodeset(topology), allowed))
        return in_nodes;
    return (Bytes)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static bool add_hardware(Machine *machine, Error *error)
{
    hwloc_topology_t topology = topology_load(NULL);
    if (!topology)
        return error_set(error, STATUS_FAILED,
                         "cannot read this machine's topology: %s; is /sys mounted?",
                         strerror(errno));
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    hwloc_nodeset_t memory_nodes = hwloc_bitmap_alloc();
    if (!cpus || !memory_nodes)
        memory_exhausted();
    if (hwloc_linux_get_tid_cpubind(topology, 0, cpus) != 0)
        hwloc_bitmap_fill(cpus);
    read_memory_nodes(memory_nodes);
    topology_add_nodes(machine, topology, cpus, memory_nodes);
    machine->cpus = machine_cpu_count(machine) * CPU_WHOLE;
    machine->memory = usable_memory(machine, topology, memory_nodes);
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(memory_nodes);
    hwloc_topology_destroy(topology);
    return machine->cpus > 0 ||
           error_set(error, STATUS_FAILED,
                     "none of the CPUs in this process's affinity is online according to "
                     "/sys/devices/system/cpu; check how /sys is mounted");
}

static void apply_limits(Machine *machine, CgroupLimits limits)
{
    if (limits.cpus > 0 && limits.cpus < machine->cpus)
        machine->cpus = limits.cpus;
    machine->memory_limited = limits.memory > 0 && limits.memory < machine->memory;
    if (machine->memory_limited)
        machine->memory = limits.memory;
}

bool machine_lacks_driver(void)
{
    /* This searches for the library as the probe would, but does not load it. */
    return !dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD) && driver_is_missing(dlerror());
}

Machine *machine_discover(Error *error)
{
    Machine *machine = machine_new();
    if (!add_hardware(machine, error)) {
        arena_release(machine->arena);
        return NULL;
    }
    apply_limits(machine, cgroup_limits(""));
    struct utsname system;
    if (uname(&system) == 0)
        machine->host = arena_copy_string(machine->arena, system.nodename);
    return machine;
}
