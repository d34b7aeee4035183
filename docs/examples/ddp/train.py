"""Trains a small model with DistributedDataParallel, and resumes from its checkpoint.

It knows nothing of drover. On USR1 or TERM all ranks stop at the same step, save, and exit 75.
"""

# Much of torch.distributed has no annotations.
# mypy: allow-untyped-calls

import argparse
import hashlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import torch
import torch.distributed as distributed
from torch.nn.parallel import DistributedDataParallel

FEATURES = 16
BATCH = 32


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--save-every", type=int, default=500, metavar="STEPS")
    parser.add_argument("--heartbeat", type=Path, help="a file to touch at every step")
    return parser.parse_args()


def join_the_gang() -> torch.device:
    if not torch.cuda.is_available():
        distributed.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(device)
    distributed.init_process_group("nccl")
    return device


class Training:
    def __init__(self, device: torch.device) -> None:
        torch.manual_seed(0)
        self.device = device
        self.model = DistributedDataParallel(torch.nn.Linear(FEATURES, 1).to(device))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.001, momentum=0.9)
        self.step = 0

    def advance(self) -> None:
        # A batch depends only on step and rank, so a resumed run sees the same data.
        torch.manual_seed(self.step * distributed.get_world_size() + distributed.get_rank())
        inputs = torch.randn(BATCH, FEATURES).to(self.device)
        loss = (self.model(inputs) - inputs.sum(1, keepdim=True)).square().mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.step += 1

    def load(self, path: Path) -> None:
        saved = torch.load(path, map_location=self.device)
        self.model.load_state_dict(saved["model"])
        self.optimizer.load_state_dict(saved["optimizer"])
        self.step = saved["step"]

    def save(self, path: Path) -> None:
        if distributed.get_rank() == 0:
            partial = path.with_suffix(".partial")
            torch.save({"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict(),
                        "step": self.step}, partial)
            partial.replace(path)
            print(f"saved step {self.step}")
        # A rank that left early could have the job ended while rank 0 still writes.
        distributed.barrier()

    def any_rank_says(self, flag: bool) -> bool:
        votes = torch.tensor([int(flag)], device=self.device)
        distributed.all_reduce(votes)
        return bool(votes.item())

    def fingerprint(self) -> str:
        weights = [parameter.tolist() for parameter in self.model.parameters()]
        return hashlib.sha256(repr(weights).encode()).hexdigest()[:16]


def leave(status: int) -> NoReturn:
    """Exits at once: PyTorch 1.13 now and then deadlocks while it tears down a gloo group."""
    sys.stdout.flush()
    os._exit(status)


def main() -> None:
    options = parse_options()
    received: set[int] = set()
    for stop_signal in (signal.SIGUSR1, signal.SIGTERM):
        signal.signal(stop_signal, lambda number, frame: received.add(number))

    training = Training(join_the_gang())
    if options.checkpoint.exists():
        training.load(options.checkpoint)
    print(f"rank {distributed.get_rank()} of {distributed.get_world_size()}:"
          f" training from step {training.step}")
    while training.step < options.steps:
        training.advance()
        if options.heartbeat:
            options.heartbeat.touch()
        stopping = training.any_rank_says(bool(received))
        if stopping or training.step % options.save_every == 0 or training.step == options.steps:
            training.save(options.checkpoint)
        if stopping:
            leave(os.EX_TEMPFAIL)
    print(f"finished with weights {training.fingerprint()}")
    leave(0)


if __name__ == "__main__":
    main()
