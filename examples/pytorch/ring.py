"""Each of three ranks sends its number to the next, and receives into the same tensor.

With --mistyped, each receives from the next rank too. Instead of hanging, it raises a DeadlockError that shows who
waits for whom, and the source that was meant.

    python examples/pytorch/ring.py
    python examples/pytorch/ring.py --mistyped
"""

import sys
import tempfile

import torch
import torch.distributed as dist
import torch.multiprocessing as mp

SIZE = 3


def run(rank: int, path: str, mistyped: bool) -> None:
    dist.init_process_group("rankwire", init_method=f"file://{path}", rank=rank, world_size=SIZE)
    after, before = (rank + 1) % SIZE, (rank - 1) % SIZE
    value = torch.tensor([float(rank)])
    sent = dist.isend(value, dst=after)
    dist.recv(value, src=after if mistyped else before)
    sent.wait()
    print(f"rank {rank} got {value.item()}\n", end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        mp.spawn(run, args=(f"{folder}/store", "--mistyped" in sys.argv), nprocs=SIZE)
