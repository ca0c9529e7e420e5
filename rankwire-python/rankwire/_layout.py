"""Which bytes a tensor covers."""

from __future__ import annotations

from dataclasses import dataclass

import torch

# Pairs of a stride in bytes and a length, by falling stride. The last has the stride 1.
_Dimensions = tuple[tuple[int, int], ...]


@dataclass(slots=True)
class Layout:
    start: int
    end: int
    dimensions: _Dimensions

    def overlaps(self, other: Layout) -> bool:
        """Is exact, so that two columns of one matrix do not overlap."""
        return max(self.start, other.start) < min(self.end, other.end) and _overlap(
            self.start, self.dimensions, other.start, other.dimensions
        )


def run_of(start: int, size: int) -> Layout:
    return Layout(start, start + size, ((1, size),))


def layout_of(tensor: torch.Tensor) -> Layout:
    start = tensor.data_ptr()
    if tensor.is_contiguous():
        return run_of(start, tensor.nbytes)
    width = tensor.element_size()
    dimensions = [(1, width)]
    for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        inner_stride, inner_length = dimensions[-1]
        if stride * width == inner_stride * inner_length:
            dimensions[-1] = (inner_stride, inner_length * length)
        elif stride and length > 1:
            dimensions.append((stride * width, length))
    falling = tuple(reversed(dimensions))
    return Layout(start, start + _extent(falling), falling)


def nests(tensor: torch.Tensor) -> bool:
    """Returns whether each stride passes over all that the smaller ones reach, as in any slice or transpose."""
    reach = 1
    for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if length > 1 and stride < reach:
            return False
        reach += stride * (length - 1)
    return True


def overlaps_itself(tensor: torch.Tensor) -> bool:
    """Returns whether two elements are one place in memory, as after ``expand`` or ``unfold``."""
    if tensor.is_contiguous() or nests(tensor):
        return False
    extent = _extent(tuple(zip(tensor.stride(), tensor.shape, strict=True)))
    if tensor.numel() > extent:
        return True
    places = torch.arange(extent, device="cpu").as_strided(tensor.shape, tensor.stride())
    return bool(len(set(places.flatten().tolist())) < tensor.numel())


def _extent(dimensions: _Dimensions) -> int:
    return 1 + sum(stride * (length - 1) for stride, length in dimensions)


def _overlap(a_start: int, a: _Dimensions, b_start: int, b: _Dimensions) -> bool:
    if len(a) == 1 and len(b) == 1:
        return a_start < b_start + b[0][1] and b_start < a_start + a[0][1]
    if len(a) == 1 or (len(b) > 1 and b[0][0] > a[0][0]):
        return _overlap(b_start, b, a_start, a)
    (stride, rows), a_row = a[0], a[1:]
    b_rows, b_row = (b[0][1], b[1:]) if len(b) > 1 and b[0][0] == stride else (1, b)
    # Whether row i of a meets row j of b depends only on i - j, and few differences bring them near each other.
    distance = b_start - a_start
    first = max(1 - b_rows, (distance - _extent(a_row)) // stride + 1)
    last = min(rows - 1, (distance + _extent(b_row) - 1) // stride)
    return any(_overlap(a_start + shift * stride, a_row, b_start, b_row) for shift in range(first, last + 1))
