import numpy as np

from asr_oracle.model.file import read_model
from asr_oracle.training.fit.architectures import residual_blocks
from asr_oracle.training.fit.growing import can_grow, grown

DEFAULT = [(-2, 1, 1), (-3, 1, 1), (-3, 1, 1), (-8, 2, 2), (-4, 1, 1), (-12, 0, 3), (-8, 2, 2)]


def test_a_grown_network_starts_with_the_same_outputs():
    network = read_model("default").network
    reaches = [(first, last + gap, gap) for first, last, gap in DEFAULT] + [(-2, 2, 1)]
    hidden = residual_blocks(64, 96, reaches, (-2, -1, 0))
    assert can_grow(network, hidden)
    larger = grown(network, hidden, seed=0)
    features = np.random.default_rng(0).normal(size=(90, 26)).astype(np.float32)
    assert larger.parameters > 2 * network.parameters
    np.testing.assert_allclose(larger.logits(features), network.logits(features), atol=1e-3)


def test_a_network_cannot_grow_into_a_narrower_or_shallower_one():
    network = read_model("default").network
    assert not can_grow(network, residual_blocks(32, 64, DEFAULT))
    assert not can_grow(network, residual_blocks(48, 64, DEFAULT[:-1]))
