"""Reading a tensor waits for its receive, so a request that nobody keeps does no harm.

Start the two ranks by hand, in either order:

    python examples/pytorch/dropped_requests.py tcp://127.0.0.1:29500 0
    python examples/pytorch/dropped_requests.py tcp://127.0.0.1:29500 1
"""

import sys

import torch
import torch.distributed as dist

dist.init_process_group("rankwire", init_method=sys.argv[1], rank=int(sys.argv[2]), world_size=2)
if dist.get_rank() == 1:
    dist.isend(torch.ones(2, 2), dst=0, tag=0)
    dist.isend(torch.ones(2, 2) * 4, dst=0, tag=1)
else:
    ones, fours = torch.zeros(2, 2), torch.zeros(2, 2)
    dist.irecv(ones, src=1, tag=0)
    dist.irecv(fours, src=1, tag=1)
    print(ones)
    print(fours)
