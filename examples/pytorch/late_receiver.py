"""An isend returns at once, however late its receiver is. Neither rank waits. The argument is the delay in seconds.

torchrun --nproc-per-node 2 examples/pytorch/late_receiver.py 20
"""

import sys
import time

import torch
import torch.distributed as dist

delay = int(sys.argv[1])
dist.init_process_group("rankwire")
if dist.get_rank() == 0:
    sevens = torch.full((16, 256, 128), 7.0)
    start = time.perf_counter()
    dist.isend(sevens, dst=1)
    print(f"isend returned after {(time.perf_counter() - start) * 1000:.0f} ms")
else:
    time.sleep(delay)
    tensor = torch.zeros(16, 256, 128)
    dist.irecv(tensor, src=0)
    print(f"received {tensor.mean()} after {delay} s")
