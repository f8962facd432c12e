import numpy as np
import pytest

from seaglass.data import fingerprints
from seaglass.data.fingerprints import NEAR, components, near_pairs


def hashes_of(bits):
    return np.packbits(bits, axis=-1).view(np.uint64)


@pytest.mark.parametrize("seed", range(3))
def test_the_banded_search_finds_the_clusters_that_comparing_all_pairs_does(seed):
    generator = np.random.default_rng(seed)
    bits = generator.random((300, 2, 256)) < 0.5
    for copy in range(100, 300):
        # On either side of the limit, some mirrored, and some copies of copies.
        flips = np.zeros(256, bool)
        flips[generator.choice(256, generator.integers(NEAR - 3, NEAR + 3), replace=False)] = True
        bits[copy] = bits[generator.integers(copy), :: generator.choice([1, -1])] ^ flips
    apart = (bits[:, None, :1] != bits[None]).sum(axis=3).min(axis=2)

    expected = components(300, np.stack(np.nonzero(apart <= NEAR)))
    assert 100 < expected.max() < 290
    assert np.array_equal(components(300, near_pairs(hashes_of(bits))), expected)


@pytest.mark.parametrize("identical", [False, True])
def test_the_search_compares_a_sliver_of_all_pairs(monkeypatch, identical):
    count, compared = 5000, []
    measure = fingerprints.distances
    monkeypatch.setattr(
        fingerprints,
        "distances",
        lambda own, pairs: compared.append(pairs.shape[1]) or measure(own, pairs),
    )
    bits = np.random.default_rng(0).random((1 if identical else count, 2, 256)) < 0.5
    pairs = near_pairs(hashes_of(np.repeat(bits, count // len(bits), axis=0)))
    assert len(set(components(count, pairs))) == len(bits)
    assert sum(compared) < count**2 / 200
