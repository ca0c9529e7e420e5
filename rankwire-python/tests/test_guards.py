import copy
import pickle
import sys
import time
from multiprocessing.reduction import ForkingPickler

import pytest
import torch
import torch.distributed as dist
from ranks import on_ranks
from torch.utils.data import DataLoader

import rankwire

LATE_SECONDS = 0.05

READS = {
    "print": lambda t: repr(t) == "tensor([1., 1.])",
    "arithmetic": lambda t: (2 * t).sum() == 4,
    "index": lambda t: t[1] == 1,
    "fancy index": lambda t: t[[1, 0]].sum() == 2,
    "as an index": lambda t: torch.arange(3)[t.long()].sum() == 2,
    "iteration": lambda t: sum(t) == 2,
    "list": lambda t: t.tolist() == [1, 1],
    "numpy": lambda t: t.numpy().sum() == 2,
    "in a list": lambda t: torch.cat([t, t]).sum() == 4,
    "keyword": lambda t: torch.add(torch.zeros(2), other=t).sum() == 2,
    "later view": lambda t: t.view(2, 1).T.data.sum() == 2,
    "copying reshape": lambda t: t.expand(2, 2).reshape(4).sum() == 4,
    "pickle": lambda t: pickle.loads(pickle.dumps(t)).sum() == 2,
    "deep copy": lambda t: copy.deepcopy(t).sum() == 2,
    "as a filling": lambda t: t.new_full((1,), t[0]) == 1,
    "conversion": lambda t: t.double().sum() == 2,
    "as the gradient of backward": lambda t: (x := leaf()).mul(3).backward(t) or x.grad.sum() == 6,
    "as the gradient of grad": lambda t: torch.autograd.grad((x := leaf()).mul(3), x, t)[0].sum() == 6,
    "write": lambda t: t.add_(1).sum() == 4,
    "assignment": lambda t: t.__setitem__(0, 5) or t.sum() == 6,
}


def leaf():
    return torch.ones(2, requires_grad=True)


# The first such call imports for so long that a late message would be there.
leaf().backward(torch.ones(2))


def send_late(tensor):
    dist.barrier()
    time.sleep(LATE_SECONDS)
    dist.send(tensor, 1)


@pytest.mark.parametrize("read", READS)
@on_ranks
def test_a_read_waits_for_its_receive(read):
    if dist.get_rank() == 0:
        return send_late(torch.ones(2))
    tensor = torch.zeros(2)
    if dist.get_rank() == 1:
        dist.irecv(tensor, 0)
    dist.barrier()
    assert dist.get_rank() == 2 or READS[read](tensor)
    assert type(tensor) is torch.Tensor


@pytest.mark.parametrize("kind", ["row", "column", "complex", "parameter"])
@on_ranks
def test_a_read_of_the_base_waits_too(kind):
    dtype = torch.complex64 if kind == "complex" else torch.float32
    if dist.get_rank() == 0:
        return send_late(torch.ones(3, dtype=dtype))
    base = torch.nn.Parameter(torch.zeros(3)) if kind == "parameter" else torch.zeros(3, 3, dtype=dtype)
    plain = type(base)
    if dist.get_rank() == 1:
        dist.irecv(base if kind == "parameter" else base[:, 1] if kind == "column" else base[1], 0)
    dist.barrier()
    assert dist.get_rank() == 2 or base.sum() == 3
    assert type(base) is plain


@on_ranks
def test_other_parts_of_the_base_do_not_wait():
    after, before = (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3
    grid = torch.zeros(4, 4)
    dist.irecv(grid[:, 0], before)
    dist.irecv(grid[:, 3], after, tag=1)
    grid[:, 1:3] = dist.get_rank() + 1
    assert grid.shape == (4, 4) and grid[:, 1:3].mean() == dist.get_rank() + 1 and len(torch.zeros_like(grid)) == 4
    dist.isend(grid[:, 2], after)
    dist.isend(grid[:, 1], before, tag=1)
    assert grid.mean(0).tolist() == [before + 1, dist.get_rank() + 1, dist.get_rank() + 1, after + 1]


@pytest.mark.parametrize(
    "write", ["fill", "operator", "assignment", "out", "base", "receive", "list", "keyword", "numpy"]
)
@on_ranks
def test_a_write_spoils_no_pending_send(write):
    after, before = (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3
    base = torch.full([2, 1 << 20], float(dist.get_rank()))
    tensor, got = base[0], torch.zeros(1 << 20)
    dist.barrier()
    sent = dist.isend(tensor, after)
    if write == "receive":
        dist.recv(tensor, before)
        got = tensor
    else:
        {
            "fill": lambda: tensor.fill_(9),
            "operator": lambda: tensor.__iadd__(9),
            "assignment": lambda: tensor.__setitem__(slice(None), 9),
            "out": lambda: torch.add(got, 9, out=tensor),
            "keyword": lambda: torch.nn.init.constant_(tensor, 9),
            "numpy": lambda: tensor.numpy().fill(9),
            "base": lambda: base.view(-1).fill_(9),
            "list": lambda: dist.all_gather([tensor, base[1], got], torch.full([1 << 20], 9.0)),
        }[write]()
        dist.recv(got, before)
    sent.wait()
    assert got.min() == got.max() == before and type(base) is type(tensor) is torch.Tensor


MOVES = {
    "queue": lambda row: ForkingPickler.dumps(row),
    "share": lambda row: row.share_memory_(),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("moved", [0, 1])
@on_ranks
def test_a_storage_keeps_its_memory_until_it_has_been_sent(move, moved):
    rows = list(torch.ones(2, 5 << 20))
    if dist.get_rank() == 0:
        dist.isend(rows[0], 1)
        MOVES[move](rows[moved])
        assert type(rows[0]) is torch.Tensor
    elif dist.get_rank() == 1:
        time.sleep(LATE_SECONDS)
        dist.recv(rows[0].zero_(), 0)
        assert rows[0].min() == rows[0].max() == 1


@on_ranks
def test_a_shared_storage_goes_on_a_queue_while_a_part_of_it_is_received():
    rows = list(torch.zeros(2, 2).share_memory_())
    dist.irecv(rows[1], (dist.get_rank() - 1) % 3)
    ForkingPickler.dumps(rows[0])
    dist.send(torch.ones(2), (dist.get_rank() + 1) % 3)
    assert rows[1].tolist() == [1, 1]


@on_ranks
def test_a_move_leaves_the_error_of_a_receive_for_the_read():
    rows = list(torch.zeros(2, 2))
    dist.irecv(rows[1], (dist.get_rank() - 1) % 3)
    dist.send(torch.ones(3), (dist.get_rank() + 1) % 3)
    for use in (rows[0].share_memory_, rows[1].sum):
        with pytest.raises(rankwire.MismatchError):
            use()
    assert rows[0].share_memory_().is_shared()


@on_ranks
def test_a_function_is_compiled_while_a_receive_is_pending():
    tensor, x = torch.zeros(2), leaf()
    dist.irecv(tensor, (dist.get_rank() - 1) % 3)
    torch.compile(lambda x: (3 * x).sum(), backend="aot_eager")(x).backward()
    dist.send(x.grad, (dist.get_rank() + 1) % 3)
    assert tensor.tolist() == [3, 3]


@on_ranks
def test_another_backend_reads_an_input_of_a_pending_collective_at_once():
    gloo, rank = dist.new_group(backend="gloo"), dist.get_rank()
    tensor, whole = torch.full([1], rank + 1.0), torch.zeros(3)
    if rank == 0:
        dist.all_gather_into_tensor(whole, tensor, async_op=True)
    dist.gather(tensor, list(torch.zeros(3, 1)) if rank == 1 else None, 1, gloo)
    dist.broadcast(tensor, 0, gloo)
    dist.broadcast(tensor, group=gloo, group_src=0)
    if rank != 0:
        dist.all_gather_into_tensor(whole, tensor)
    assert whole.tolist() == [1, 1, 1]
    dist.destroy_process_group(gloo)


@on_ranks
def test_a_call_on_another_backend_waits():
    gloo, rank = dist.new_group(backend="gloo"), dist.get_rank()
    tensor = torch.zeros(2)
    if rank == 0:
        time.sleep(LATE_SECONDS)
        dist.send(torch.ones(2), 1)
    elif rank == 1:
        dist.irecv(tensor, 0)
    dist.all_reduce(tensor, group=gloo)
    assert tensor.tolist() == [1, 1]
    large = torch.ones(1 << 20)
    if rank == 0:
        dist.isend(large, 1)
    dist.all_reduce(large, group=gloo)
    assert type(large) is torch.Tensor
    if rank == 1:
        dist.recv(large, 0)
        assert large.max() == 1
    dist.destroy_process_group(gloo)


@pytest.mark.parametrize("columns", [1, 2])
@on_ranks
def test_ctrl_c_while_a_guard_is_put_on_leaves_a_receive_that_a_read_ends(columns):
    def interrupt_at_the_base(frame, event, _):
        if event == "call" and frame.f_code.co_name == "_guard" and frame.f_locals.get("tensor") is base:
            raise KeyboardInterrupt

    after, before = (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3
    base = torch.zeros(2, columns)
    tensor = base[:, 0]
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt_at_the_base)
        dist.irecv(tensor, before)
    dist.send(torch.ones(2), after)
    assert (tensor.tolist(), type(tensor)) == ([1, 1], torch.Tensor)
    assert dist.irecv(tensor, before, tag=1).cancel()


@on_ranks
def test_an_asynchronous_collective_guards_its_result():
    tensor, parts = torch.ones(2), [torch.zeros(2) for _ in range(3)]
    time.sleep(LATE_SECONDS * dist.get_rank())
    dist.all_reduce(tensor, async_op=True)
    dist.all_reduce(tensor, async_op=True)
    dist.all_gather(parts, tensor, async_op=True)
    assert torch.stack(parts).tolist() == [[9, 9]] * 3


@on_ranks
def test_a_copy_of_a_pending_parameter_is_a_plain_one():
    parameter = torch.nn.Parameter(torch.full([2], float(dist.get_rank())), requires_grad=False)
    time.sleep(LATE_SECONDS * (dist.get_rank() == 1))
    dist.broadcast(parameter, 1, async_op=True)
    copied = copy.deepcopy(parameter)
    assert (type(copied), copied.tolist()) == (torch.nn.Parameter, [1, 1])


@on_ranks
def test_a_second_receive_into_pending_memory_is_refused():
    after, before = (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3
    tensor = torch.zeros(4)
    dist.irecv(tensor[:2], before)
    with pytest.raises(rankwire.TensorInUseError, match=f"rank {dist.get_rank()}: irecv would write memory"):
        dist.irecv(tensor[1:], before)
    dist.send(torch.ones(2), after)
    assert tensor.tolist() == [1, 1, 0, 0]


@on_ranks
def test_a_receive_whose_message_is_there_is_pending_until_the_program_has_seen_that():
    after, before = (dist.get_rank() + 1) % 3, (dist.get_rank() - 1) % 3
    looks = (
        lambda work, tensor: work.wait(),
        lambda work, tensor: work.is_completed(),
        lambda work, tensor: work.exception() is None,
        lambda work, tensor: work.get_future().wait()[0] is tensor,
        lambda work, tensor: tensor.sum() == 2,
    )
    for look in looks:
        tensor = torch.zeros(2)
        dist.send(torch.ones(2), after)
        dist.barrier()
        work = dist.irecv(tensor)
        assert not work.cancel()
        with pytest.raises(rankwire.TensorInUseError):
            dist.isend(tensor, after)
        assert look(work, tensor)
        assert (type(tensor), tensor.tolist(), work._source_rank()) == (torch.Tensor, [1, 1], before)


@on_ranks
def test_each_of_many_pending_receives_guards_its_own_row():
    grid, rows = torch.zeros(30, 2), range(30)
    for row in rows:
        dist.irecv(grid[row], (dist.get_rank() - 1) % 3, tag=row)
    for row in reversed(rows):
        with pytest.raises(rankwire.TensorInUseError):
            dist.irecv(grid[row, 1:])
        dist.send(torch.full([2], row + 1.0), (dist.get_rank() + 1) % 3, tag=row)
        assert grid[row].tolist() == [row + 1] * 2
    assert type(grid) is torch.Tensor


@on_ranks
def test_a_read_raises_the_error_of_a_dropped_receive_once():
    tensor = torch.zeros(2)
    dist.irecv(tensor, (dist.get_rank() - 1) % 3)
    dist.send(torch.ones(3), (dist.get_rank() + 1) % 3)
    with pytest.raises(rankwire.MismatchError):
        tensor.sum()
    assert tensor.sum() == 0


@on_ranks
def test_what_reads_no_element_does_not_wait():
    tensor, other = torch.zeros(2), torch.ones(2)
    dist.irecv(tensor, (dist.get_rank() - 1) % 3)
    views = [tensor.to("cpu").float(), *tensor.hsplit(2), other.to(tensor), other.view_as(tensor)]
    assert tensor.type() == "torch.FloatTensor" and torch.randn_like(tensor).shape == tensor.new_tensor([1, 2]).shape
    dist.send(other, (dist.get_rank() + 1) % 3)
    assert torch.cat(views).tolist() == [1] * 8


@on_ranks
def test_a_tensor_that_is_being_sent_can_be_read_in_any_way():
    tensor = torch.ones(1 << 20)
    sent = dist.isend(tensor, (dist.get_rank() + 1) % 3)
    assert torch.func.grad(torch.sum)(tensor).min() == 1 and torch.vmap(torch.neg)(tensor).max() == -1
    assert repr(tensor).startswith("tensor(") and type(copy.deepcopy(tensor)) is torch.Tensor
    dist.recv(torch.zeros(1 << 20), (dist.get_rank() - 1) % 3)
    sent.wait()


@on_ranks
def test_a_worker_reads_the_tensor_of_a_dropped_request_that_has_ended():
    data = torch.full([2], dist.get_rank())
    dist.broadcast(data, 1, async_op=True)
    dist.barrier()
    dist.barrier()
    assert [item + 0 for item in DataLoader(data, num_workers=1)] == [1, 1]
