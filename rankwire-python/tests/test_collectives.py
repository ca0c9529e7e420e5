import threading
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from ranks import on_ranks
from test_messages import DTYPES
from torch.distributed import ReduceOp

import rankwire

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

FOLDS = {
    "SUM": lambda a, b: a + b,
    "AVG": lambda a, b: a + b,
    "PRODUCT": lambda a, b: a * b,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}


def values(rank, *shape, dtype=torch.float32):
    return torch.randint(0, 4, shape, generator=torch.Generator().manual_seed(rank)).to(dtype)


def suits(name, dtype):
    if dtype.is_complex:
        return name in ("SUM", "AVG")
    return not name.startswith("B") if dtype.is_floating_point else name != "AVG"


def folded(name, dtype, *shape):
    wide = dtype if dtype == torch.bool else torch.float64 if dtype.is_floating_point else torch.int64
    wide = torch.complex128 if dtype.is_complex else wide
    a, b, c = (values(rank, *shape, dtype=dtype).to(wide) for rank in range(3))
    result = FOLDS[name](FOLDS[name](a, b), c)
    return (result.real / 3 if name == "AVG" else result).to(dtype)


def same(a, b):
    return a.dtype == b.dtype and a.tolist() == b.tolist()


@pytest.mark.parametrize("name", FOLDS)
@on_ranks
def test_every_operator_on_every_dtype(name):
    rank, op = dist.get_rank(), getattr(ReduceOp, name)
    for dtype in DTYPES:
        if not suits(name, dtype):
            with pytest.raises(ValueError, match=r"makes no sense|does not support"):
                dist.all_reduce(values(rank, 3, dtype=dtype), op)
            continue
        for count in (2, 9000):
            expected, own = folded(name, dtype, 3, count), values(rank, 3, count, dtype=dtype)
            everywhere, at_root, part = own.clone(), own.clone(), torch.empty(count, dtype=dtype)
            dist.all_reduce(everywhere, op)
            dist.reduce(at_root, 1, op)
            dist.reduce_scatter_tensor(part, own, op, async_op=True).wait()
            assert same(everywhere, expected) and same(part, expected[rank]), dtype
            assert same(at_root, expected if rank == 1 else own), dtype


@on_ranks
def test_the_largest_unsigned_numbers_keep_their_order():
    tensor = torch.tensor([[1, 1 << 63, (1 << 64) - 1][dist.get_rank()]], dtype=torch.uint64)
    dist.all_reduce(tensor, ReduceOp.MAX)
    assert tensor.item() == (1 << 64) - 1


@on_ranks
def test_premul_sum_scales_first():
    tensor = torch.ones(2)
    dist.all_reduce(tensor, dist._make_nccl_premul_sum(0.5))
    assert tensor.tolist() == [1.5, 1.5]


@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("async_op", [False, True])
@pytest.mark.parametrize("width", [2, 20_000])
@on_ranks
def test_every_collective_moves_the_right_parts(width, async_op, strided):
    rank = dist.get_rank()
    everyones = torch.stack([values(each, 3, width) for each in range(3)])

    def laid_out(tensor):
        return torch.stack([tensor, tensor], -1)[..., 0] if strided else tensor.clone()

    def call(function, *args):
        work = function(*args, async_op=async_op)
        assert work.wait() if async_op else work is None

    own = laid_out(everyones[rank])
    call(dist.broadcast, got := laid_out(own), 2)
    assert same(got, everyones[2])
    call(dist.all_reduce, got := laid_out(own))
    assert same(got, everyones.sum(0))
    call(dist.all_gather, list(got := laid_out(everyones * 0)), own)
    assert same(got, everyones)
    for shape in ((3, 3, width), (9, width)):
        call(dist.all_gather_into_tensor, got := laid_out(torch.zeros(shape)), own)
        assert same(got, everyones.view(shape))
    got = laid_out(everyones * 0)
    call(dist.gather, own, list(got) if rank == 1 else None, 1)
    assert same(got, everyones * (rank == 1))
    call(dist.scatter, got := laid_out(own[0]), list(own) if rank == 1 else None, 1)
    assert same(got, everyones[1, rank])
    call(dist.reduce_scatter, got := laid_out(own[0]), list(own))
    assert same(got, everyones.sum(0)[rank])
    call(dist.all_to_all_single, got := laid_out(own), own)
    assert same(got, everyones[:, rank])
    call(dist.all_to_all, list(got := laid_out(own)), list(own))
    assert same(got, everyones[:, rank]) and same(own, everyones[rank])


@on_ranks
def test_a_rank_may_give_its_own_slice():
    rank, whole = dist.get_rank(), torch.zeros(3, 50_000)
    whole[rank] = rank + 1
    dist.all_gather_into_tensor(whole, whole[rank])
    assert whole.mean(1).tolist() == [1, 2, 3]
    dist.reduce_scatter_tensor(whole[rank], whole)
    assert whole[rank].mean() == 3 * (rank + 1)


@on_ranks
def test_uneven_parts():
    rank = dist.get_rank()
    parts = [torch.zeros(each, 2) for each in range(3)]
    dist.all_gather(parts, torch.full([rank, 2], float(rank)))
    assert [part.tolist() for part in parts] == [[], [[1, 1]], [[2, 2], [2, 2]]]
    dist.reduce_scatter(got := torch.zeros(rank, 2), parts)
    assert same(got, 3 * parts[rank])
    dist.all_to_all_single(got := torch.zeros(3 * rank, 2), torch.cat(parts) + 10 * rank, [rank] * 3, [0, 1, 2])
    assert same(got, torch.cat([parts[rank] + 10 * each for each in range(3)]))
    dist.all_to_all(received := [torch.zeros(rank, 2) for _ in range(3)], [part + 10 * rank for part in parts])
    assert same(torch.cat(received), got)


@on_ranks
def test_objects():
    rank, gathered, scattered = dist.get_rank(), [None] * 3, [None]
    dist.all_gather_object(gathered, "x" * rank)
    assert gathered == ["", "x", "xx"]
    dist.gather_object(rank, gathered if rank == 2 else None, 2)
    dist.broadcast_object_list(gathered, 2)
    dist.scatter_object_list(scattered, [{0}, [1], (2,)] if rank == 0 else None)
    assert gathered == [0, 1, 2] and scattered == [[{0}, [1], (2,)][rank]]


@on_ranks
def test_coalesced_calls_and_functional_collectives():
    rank, world = dist.get_rank(), dist.group.WORLD
    tensors = [torch.ones(2), torch.ones(30_000)]
    assert len(dist.all_reduce_coalesced(tensors, async_op=True).wait()) == 2
    assert [tensor.mean() for tensor in tensors] == [3, 3]
    assert [t.mean() for t in functional.all_reduce_coalesced([tensors[0], tensors[1].double()], "sum", world)] == [
        9,
        9,
    ]
    own = torch.tensor([float(rank)])
    assert functional.all_gather_tensor(own, 0, world).tolist() == [0, 1, 2]
    assert functional.reduce_scatter_tensor(torch.arange(3.0), "avg", 0, world).tolist() == [rank]
    for group in (world, dist.new_group(backend="gloo")):
        out = torch.ops._c10d_functional.all_gather_into_tensor_out(own, 3, group.group_name, out=torch.zeros(3))
        assert functional.wait_tensor(out).tolist() == [0, 1, 2]


@on_ranks
def test_sparse_tensors_are_summed():
    dense = [values(rank, 6, 2) * (values(rank + 3, 6, 1) > rank) for rank in range(3)]
    tensor = dense[dist.get_rank()].to_sparse(1)
    dist.all_reduce(tensor)
    assert tensor.is_sparse and same(tensor.to_dense(), sum(dense))
    with pytest.raises(rankwire.MismatchError, match=r"\[3\] with 1 sparse"):
        dist.all_reduce(torch.ones(2 + dist.get_rank() // 2).to_sparse())


@on_ranks
def test_ranks_that_disagree_all_hear_of_it_and_go_on():
    tensor = torch.ones(2)
    with pytest.raises(
        rankwire.MismatchError, match=r"rank 2 called broadcast.*ranks 0 and 1 called all_reduce"
    ) as caught:
        dist.broadcast(tensor, 0) if dist.get_rank() == 2 else dist.all_reduce(tensor)
    assert f"ranks 0, 1 and 2  at test_collectives.py:{caught.tb.tb_lineno}" in str(caught.value)
    dist.all_reduce(tensor)
    assert tensor.tolist() == [3, 3]


@on_ranks
def test_a_subgroup_has_its_own_timeout():
    group = dist.new_group([0, 2], timeout=timedelta(milliseconds=200))
    if dist.get_rank() == 0:
        with pytest.raises(
            rankwire.WaitTimeoutError, match=r"barrier\(\) in group \[0,2\].* \(collective #\d+\) timed out after 0.2 s"
        ):
            dist.barrier(group)
    else:
        time.sleep(0.6)
    dist.barrier()
    dist.destroy_process_group(group)


@on_ranks
def test_a_monitored_barrier_names_who_is_late():
    group = dist.new_group()
    dist.monitored_barrier(group, timedelta(seconds=30))
    if dist.get_rank() == 2:
        dist.barrier()
    words = [
        "Rank 2 failed to pass monitoredBarrier in 500 ms",
        "Rank 1 successfully reached.*rank 2",
        "rank 2 did not",
    ]
    with pytest.raises(rankwire.WaitTimeoutError, match=words[dist.get_rank()]):
        dist.monitored_barrier(group, timedelta(milliseconds=500))
    if dist.get_rank() != 2:
        dist.barrier()
    dist.monitored_barrier(group, timedelta(seconds=30), wait_all_ranks=True)


@on_ranks
def test_a_list_of_halves_under_autocast():
    with torch.autocast("cpu"):
        dist.reduce_scatter(got := torch.zeros(2).half(), [torch.ones(2).half()] * 3)
    assert got.tolist() == [3, 3]


@on_ranks
def test_the_groups_own_short_forms():
    group, tensor = dist.new_group(), torch.ones(1)
    group.allreduce(tensor, op=ReduceOp.SUM).wait(30.0)
    group.reduce(tensor, 0).wait()
    group.broadcast([tensor]).wait()
    assert tensor == 9
    rank, minute = dist.get_rank(), timedelta(minutes=1)
    own, parts = torch.full([1], 1.0 + rank), [torch.zeros(1) for _ in range(3)]
    group.gather(parts, own, torch.tensor(1), minute).wait()
    group.scatter(tensor, parts[::-1], root=1).wait()
    assert tensor == 3 - rank
    group.allreduce(tensor, ReduceOp.MAX, minute).wait()
    group.reduce_scatter(own, [tensor * part for part in range(3)], op=ReduceOp.SUM).wait()
    assert own == 9 * rank
    group.reduce(own, root=2, op=ReduceOp.MIN).wait()
    assert own == (0 if rank == 2 else 9 * rank)
    if rank == 0:
        early = group.allgather(parts, own, timedelta(milliseconds=20))
        with pytest.raises(rankwire.WaitTimeoutError):
            early.wait()
    dist.barrier()
    early.wait(minute) if rank == 0 else group.allgather(parts, own).wait()
    group.set_timeout(timedelta(milliseconds=50))
    with pytest.raises(rankwire.WaitTimeoutError, match=r"after 0\.05 s"):
        dist.recv(tensor, group=group)
    dist.barrier()


@on_ranks
def test_only_some_ranks_hand_the_world_to_a_helper():
    for helped in (True, False, dist.get_rank() == 0):
        helper = threading.Thread(target=dist.all_reduce, args=(tensor := torch.ones(1),), name="helper")
        (helper.start(), helper.join()) if helped else dist.all_reduce(tensor)
        assert tensor == 3


@pytest.mark.parametrize("rows", [2, 3000])
@on_ranks
def test_collectives_take_strided_tensors(rows):
    def strided(tensor):
        return torch.zeros(*reversed(tensor.shape), 2)[..., 1].permute(*reversed(range(tensor.dim()))).copy_(tensor)

    rank = dist.get_rank()
    parts = [values(source, 3 * rows, 4) for source in range(3)]
    own = slice(rank * rows, (rank + 1) * rows)
    total = strided(parts[rank])
    dist.all_reduce(total, async_op=True)
    assert torch.equal(total, sum(parts))
    for shape in ((9 * rows, 4), (3, 3 * rows, 4), (3 * rows, 12)):
        whole = strided(torch.zeros(shape))
        dist.all_gather_into_tensor(whole, strided(parts[rank]))
        assert torch.equal(whole, torch.cat(parts).view(shape))
    share = strided(torch.zeros(rows, 4))
    dist.reduce_scatter_tensor(share, strided(parts[rank]))
    assert torch.equal(share, sum(parts)[own])
    dist.all_to_all_single(total, strided(parts[rank]))
    assert torch.equal(total, torch.cat([part[own] for part in parts]))
    dist.broadcast(total.copy_(parts[rank]), 1)
    assert torch.equal(total, parts[1])
