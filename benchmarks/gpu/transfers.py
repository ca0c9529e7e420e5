"""The steps of Transfers.java on PyTorch's NCCL backend."""

import statistics
import time

import torch
import torch.distributed as dist

COUNT, WARM_UP, TIMED = 3 * 3072 * 3072, 20, 31


def measure(name, step):
    seconds = []
    for _ in range(WARM_UP + TIMED):
        dist.barrier()
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    if dist.get_rank() == 1:
        print(name, statistics.median(seconds[WARM_UP:]) * 1e6)


dist.init_process_group("nccl")
torch.cuda.set_device(dist.get_rank() % torch.cuda.device_count())
tensor = torch.zeros(COUNT, device="cuda")
measure("gpu-to-gpu", lambda: dist.send(tensor, 1) if dist.get_rank() == 0 else dist.recv(tensor, 0))
measure("all-reduce", lambda: dist.all_reduce(tensor))
dist.destroy_process_group()
