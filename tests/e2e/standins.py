"""Reaches the stand-in NVIDIA libraries that tests/standins/standin.h describes."""

from harness import BUILD


def standin(description, nvml=True, build=BUILD):
    """The variables under which a process finds that driver."""
    folders = ["cuda", "nvml"] if nvml else ["cuda"]
    return {"LD_LIBRARY_PATH": ":".join(f"{build}/tests/standins/{name}" for name in folders),
            "STANDIN_GPUS": description}


def standin_uuid(card, instance=0):
    return f"{'MIG' if instance else 'GPU'}-{card:08x}-0000-4000-8000-{instance:012x}"
