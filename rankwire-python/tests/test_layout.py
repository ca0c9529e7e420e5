import random

import torch

from rankwire._layout import layout_of


def random_view(base, chance):
    view = base.view(chance.choice([(720,), (24, 30), (6, 10, 12), (30, 24)]))
    for dim in range(view.dim()):
        start = chance.randrange(view.shape[dim])
        index = slice(start, chance.randint(start, view.shape[dim]), chance.choice([1, 1, 2, 3]))
        view = view[(slice(None),) * dim + (index,)]
    view = view.permute(chance.sample(range(view.dim()), view.dim()))
    return view.expand(2, *view.shape) if chance.random() < 0.1 else view


def test_views_overlap_exactly_if_they_share_an_element():
    chance, base, seen = random.Random(1), torch.arange(720), set()
    for _ in range(5000):
        one, other = random_view(base, chance), random_view(base, chance)
        shared = bool(torch.isin(one.contiguous(), other.contiguous()).any())
        assert layout_of(one).overlaps(layout_of(other)) == shared, (layout_of(one), layout_of(other))
        seen.add(shared)
    assert seen == {False, True}
