import numpy as np
import pytest

from memvet.sinks.rotation import Rotation

KEY = bytes(32)


@pytest.mark.parametrize("size", [1, 2, 61, 384, 1024])
def test_it_keeps_every_distance_and_can_be_undone(size):
    rotation, vectors = Rotation(KEY, "owner", size), np.random.default_rng(1).standard_normal((5, size))
    turned = rotation.apply(vectors)
    assert turned @ turned.T == pytest.approx(vectors @ vectors.T)
    assert rotation.undo(turned) == pytest.approx(vectors)
    assert rotation.apply(vectors[0]) == pytest.approx(turned[0])


def test_stored_vectors_stay_readable_on_every_host_and_version():
    expected = [-0.7381344, -0.2802671, -0.0850401, -0.8003133]
    assert Rotation(KEY, "owner", 384).apply(np.arange(384) / 384)[:4] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("vector", [np.eye(384)[0], np.full(384, 384**-0.5)], ids=["one axis", "flat"])
def test_without_the_key_even_the_plainest_vector_is_gaussian_noise(vector):
    rotations = [Rotation(bytes([key]) * 32, owner, 384) for key in range(20) for owner in "ab"]
    turned = np.array([vector, *(rotation.apply(vector) for rotation in rotations)])
    assert np.abs(np.triu(turned @ turned.T, 1)).max() < 0.25
    assert np.mean(turned[1:] ** 4) * 384**2 == pytest.approx(3, abs=0.2)  # A normal distribution's kurtosis.
