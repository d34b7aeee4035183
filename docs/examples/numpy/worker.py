"""Multiplies matrices for a while, and prints its BLAS thread count and its throughput.

usage: worker.py FOLDER WORKERS

It knows nothing of drover. The workers meet in the empty FOLDER, so that they are timed together.
"""

import os
import sys
import time
from pathlib import Path

import numpy
from threadpoolctl import threadpool_info

SIZE = 256
SECONDS = 2.0


def wait_for_the_others(folder: Path, workers: int) -> None:
    (folder / str(os.getpid())).touch()
    while len(os.listdir(folder)) < workers:
        time.sleep(0.005)


def products_per_second() -> float:
    matrix = numpy.ones((SIZE, SIZE))
    products = 0
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < SECONDS:
        numpy.matmul(matrix, matrix)
        products += 1
    return products / elapsed


def main() -> None:
    blas = next((pool for pool in threadpool_info() if pool["user_api"] == "blas"), None)
    if blas is None:
        sys.exit("this numpy has no threaded BLAS; install OpenBLAS (libopenblas0-pthread)")
    wait_for_the_others(Path(sys.argv[1]), int(sys.argv[2]))
    print(f"BLAS threads: {blas['num_threads']}, products/s: {products_per_second():.0f}"
          f" (numpy {numpy.__version__}, {blas['internal_api']} {blas['version']})")


if __name__ == "__main__":
    main()
