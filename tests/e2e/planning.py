"""What the tests of `drover plan` share."""

GIB = 1 << 30


def plan(drover, machine, *flags, pools=None, **options):
    """The plan for a described machine: of one pool given by flags, or of a config's pools."""
    what = ["--", "work"] if pools is None else [
        "--config", drover.write("pools.json", {"pools": pools})]
    return drover.json("plan", "--machine", drover.write("machine.json", machine), *flags, *what,
                       **options)


def variable(result, name):
    """Each worker's value."""
    return [worker["env"].get(name) for worker in result["workers"]]


def large_machine(nodes=4, cores=8, gpus=4):
    """Two threads a core, numbered as Linux does, and the cards on the first two nodes."""
    total = nodes * cores
    return {
        "host": "large", "cpus": 2 * total, "memory": 64 * GIB * nodes,
        "nodes": [{"id": node, "memory": 64 * GIB,
                   "cores": [[cpu, cpu + total] for cpu in range(node * cores, (node + 1) * cores)]}
                  for node in range(nodes)],
        "gpus": [{"index": index, "name": "NVIDIA H100", "memory": 80 * GIB,
                  "pci": f"0000:{index + 16:02x}:00.0", "node": 2 * index // gpus}
                 for index in range(gpus)],
    }
