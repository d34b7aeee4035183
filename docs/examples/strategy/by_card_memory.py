"""A strategy for unlike cards: each gets as many copies as it holds of the best model that fits.

drover writes {"machine": ..., "pool": NAME, "workers": [its own proposal]} to standard input. The
answer is a worker env map: one object of variables for each worker.
"""

import json
import sys

GIB = 1 << 30
MODELS = [("large", 36 * GIB), ("small", 12 * GIB)]  # the best first


def workers_for(index: int, memory: int) -> list[dict[str, object]]:
    for model, size in MODELS:
        if size <= memory:
            return [{"CUDA_VISIBLE_DEVICES": index, "MODEL": model}] * (memory // size)
    return []


def main() -> None:
    question = json.load(sys.stdin)
    # Keeping to the proposed cards respects gpu_ids, gpu_model and other pools.
    proposed = {index for worker in question["workers"] for index in worker["gpus"]}
    workers = [worker for gpu in question["machine"]["gpus"] if gpu["index"] in proposed
               for worker in workers_for(gpu["index"], gpu["memory"] or 0)]
    if not workers:
        sys.exit("no card has room for the smallest model")
    json.dump(workers, sys.stdout)


if __name__ == "__main__":
    main()
