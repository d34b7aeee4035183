"""An ASGI app that says which worker answered."""

import os
from collections.abc import Awaitable, Callable

ANSWER = f"worker {os.environ['DROVER_WORKER']}\n".encode()


async def app(_scope: object, _receive: object,
              send: Callable[[dict[str, object]], Awaitable[None]]) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": ANSWER})
