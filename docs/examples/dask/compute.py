"""Lists the workers of a Dask scheduler, then adds up squares on them, slowly.

usage: compute.py SCHEDULER_ADDRESS
"""

# Dask's Client has no annotations.
# mypy: allow-untyped-calls

import sys
import time

from distributed import Client

NUMBERS = 100


def slow_square(number: int) -> int:
    time.sleep(0.1)
    return number * number


def main() -> None:
    with Client(sys.argv[1]) as client:
        for worker in client.scheduler_info()["workers"].values():
            print(f"{worker['name']}: {worker['nthreads']} threads, {worker['memory_limit']} bytes")
        squares = client.map(slow_square, range(NUMBERS))
        print(f"sum: {client.submit(sum, squares).result()}")


if __name__ == "__main__":
    main()
