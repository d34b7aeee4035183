"""A WSGI app that says which release and which worker answered."""

import os
from collections.abc import Callable

ANSWER = f"release {os.environ['RELEASE']} from worker {os.environ['DROVER_WORKER']}\n".encode()


def app(_request: object, start: Callable[[str, list[tuple[str, str]]], object]) -> list[bytes]:
    start("200 OK", [("Content-Type", "text/plain"), ("Content-Length", str(len(ANSWER)))])
    return [ANSWER]
