/* Machines from lstopo's XML. */
#include <errno.h>
#include <string.h>

#include "building.h"
#include "drover/base/limits.h"
#include "drover/base/trial.h"
#include "topology.h"

enum { VENDOR_NVIDIA = 0x10de, CLASS_DISPLAY = 0x03 };

/* Looks at the PCI device's drivers first: they know a card better than the PCI database. */
static const char *device_info(Arena *arena, hwloc_obj_t device, const char *name)
{
    const char *value = NULL;
    for (hwloc_obj_t driver = device->io_first_child; driver && !value;
         driver = driver->next_sibling)
        value = hwloc_obj_get_info_by_name(driver, name);
    if (!value)
        value = hwloc_obj_get_info_by_name(device, name);
    return arena_copy_string(arena, value ? value : "");
}

static int device_node(hwloc_topology_t topology, hwloc_obj_t device)
{
    hwloc_obj_t above = hwloc_get_non_io_ancestor_obj(topology, device);
    return hwloc_bitmap_weight(above->nodeset) == 1 ? hwloc_bitmap_first(above->nodeset)
                                                    : topology_node_of(topology, above->cpuset);
}

static Gpu describe_gpu(Machine *machine, hwloc_topology_t topology, hwloc_obj_t device)
{
    Arena *arena = machine->arena;
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    const char *model = device_info(arena, device, "GPUModel");
    Bytes kibibytes = strtoll(device_info(arena, device, "CUDAGlobalMemorySize"), NULL, 10);
    int node = device_node(topology, device);
    return (Gpu){
        .uuid = device_info(arena, device, "NVIDIAUUID"),
        .name = *model ? model : device_info(arena, device, "PCIDevice"),
        .pci = arena_format(arena, "%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func),
        .memory = kibibytes > 0 && kibibytes < MACHINE_MOST_MEMORY / 1024 ? kibibytes * 1024 : 0,
        .node = machine_find_node(machine, node) ? node : -1,
    };
}

static int compare_addresses(const void *left, const void *right)
{
    return strcmp(((const Gpu *)left)->pci, ((const Gpu *)right)->pci);
}

/* NVSwitches are bridges, and a server's VGA chip is another vendor's. */
static void add_gpus(Machine *machine, hwloc_topology_t topology)
{
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device));)
        if (device->attr->pcidev.vendor_id == VENDOR_NVIDIA &&
            device->attr->pcidev.class_id >> 8 == CLASS_DISPLAY)
            LIST_PUSH(machine->arena, &machine->gpus, describe_gpu(machine, topology, device));
    if (machine->gpus.count > 0)
        qsort(machine->gpus.items, machine->gpus.count, sizeof(Gpu), compare_addresses);
    LIST_EACH(gpu, machine->gpus) {
        gpu->index = (int)(gpu - machine->gpus.items);
        gpu->token = arena_format(machine->arena, "%d", gpu->index);
    }
}

/* hwloc takes CPUs' and nodes' numbers on trust. */
static bool check_numbers(hwloc_topology_t topology, hwloc_obj_type_t type, unsigned limit,
                          Error *error)
{
    AUTO_FREE bool *seen = memory_allocate(limit, sizeof *seen);
    for (hwloc_obj_t item = NULL; (item = hwloc_get_next_obj_by_type(topology, type, item));) {
        if (item->os_index >= limit || seen[item->os_index])
            return error_set(error, STATUS_USAGE, "%s %u: each needs a number of its own, below %u",
                             hwloc_obj_type_string(type), item->os_index, limit);
        seen[item->os_index] = true;
    }
    return true;
}

static bool check_memory(hwloc_topology_t topology, Error *error)
{
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));)
        if (node->attr->numanode.local_memory > MACHINE_MOST_MEMORY)
            return error_set(error, STATUS_USAGE, "node %u has more than %s of memory",
                             node->os_index, quantity_size(MACHINE_MOST_MEMORY).text);
    return true;
}

static bool copy_topology(Machine *machine, hwloc_topology_t topology, Error *error)
{
    if (!check_numbers(topology, HWLOC_OBJ_PU, LIMIT_CPUS, error) ||
        !check_numbers(topology, HWLOC_OBJ_NUMANODE, LIMIT_NODES, error) ||
        !check_memory(topology, error))
        return false;
    topology_add_nodes(machine, topology, hwloc_topology_get_allowed_cpuset(topology),
                       hwloc_topology_get_allowed_nodeset(topology));
    add_gpus(machine, topology);
    const char *host = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "HostName");
    machine->host = arena_copy_string(machine->arena, host ? host : "");
    machine->cpus = machine_cpu_count(machine) * CPU_WHOLE;
    machine->memory = machine_node_memory(machine);
    if (machine->gpus.count > LIMIT_GPUS)
        return error_set(error, STATUS_USAGE, "it has more than %d GPUs", LIMIT_GPUS);
    return machine->cpus > 0 ||
           error_set(error, STATUS_USAGE, "its allowed_cpuset leaves no CPU to use");
}

static bool refuse_damaged(Error *error)
{
    return error_set(error, STATUS_USAGE,
                     "this is not a whole lstopo export that hwloc " HWLOC_VERSION " can read; "
                     "make one with `lstopo FILE.xml` (hwloc 3: add `--export-xml-flags v2`)");
}

static bool load_and_copy(Machine *machine, const char *xml, Error *error)
{
    hwloc_topology_t topology = topology_load(xml);
    if (!topology)
        return refuse_damaged(error);
    bool copied = copy_topology(machine, topology, error);
    hwloc_topology_destroy(topology);
    return copied;
}

static void try_loading(const char *xml)
{
    Error error;
    load_and_copy(machine_new(), xml, &error);
}

/* hwloc crashes on some damaged files. */
static bool survives_trial(const char *xml, Error *error)
{
    TrialResult result = trial_run(try_loading, xml, LIMIT_XML_TIME);
    if (result == TRIAL_NOT_STARTED)
        return error_set(error, STATUS_USAGE, "cannot start a process to read it: %s",
                         strerror(errno));
    return result == TRIAL_PASSED || refuse_damaged(error);
}

bool machine_fill_from_xml(Machine *machine, const char *text, const char *path, Error *error)
{
    /* hwloc's own parser takes no CR, and a prolog only as lstopo writes it. */
    AUTO_FREE char *xml = memory_copy_string(strstr(text, "<topology") ?: text);
    for (char *at = xml; (at = strchr(at, '\r'));)
        *at = '\n';
    return (survives_trial(xml, error) && load_and_copy(machine, xml, error)) ||
           error_prefix(error, "%s", path);
}
