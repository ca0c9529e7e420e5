"""Two ranks swap 64 MiB. Both send first and both wait for the send first: any order works, batched or not.

torchrun --nproc-per-node 2 examples/pytorch/exchange.py
"""

import torch
import torch.distributed as dist

dist.init_process_group("rankwire")
rank = dist.get_rank()
other = 1 - rank
mine, theirs = torch.full((4096, 4096), 10.0 + rank), torch.zeros(4096, 4096)

sent = dist.isend(mine, other)
received = dist.irecv(theirs, other)
sent.wait()
received.wait()
first = theirs.mean()

theirs.zero_()
for request in dist.batch_isend_irecv([dist.P2POp(dist.isend, mine, other), dist.P2POp(dist.irecv, theirs, other)]):
    request.wait()
print(f"rank {rank} got {first}, and {theirs.mean()} in a batch\n", end="")
dist.destroy_process_group()
