"""The hidden layers of the networks that we train."""

from collections.abc import Sequence

from asr_oracle.model.network import Activation
from asr_oracle.training.fit.torch_network import LayerSpec

# In steps of 20 ms. Together they hear 700 ms back and 160 ms ahead.
_REACHES = ((-2, 1, 1), (-2, 1, 1), (-3, 1, 1), (-6, 2, 2), (-9, 3, 3), (-12, 0, 3))

Layers = tuple[LayerSpec, ...]


def mlp(
    hidden: Sequence[int],
    offsets: Sequence[int] = (-6, -3, 0, 3, 6),
    activation: Activation = "relu",
    dropout: float = 0.0,
) -> Layers:
    """The paper's network: hidden layers over a few frames of features."""
    return tuple(
        LayerSpec(size, (0,) if at else tuple(sorted(set(offsets))), activation, dropout=dropout)
        for at, size in enumerate(hidden)
    )


def residual_blocks(
    width: int,
    inner: int = 0,
    reaches: Sequence[Sequence[int]] = _REACHES,
    first_offsets: tuple[int, ...] = (-1, 0),
    dilation: int = 1,
) -> Layers:
    """Each block mixes time, channel by channel, then mixes channels, and adds its input.

    `inner` is the size of a block's hidden layer, or 0 for one dense layer in place of two. A
    reach is a block's first offset, its last and their spacing, all times `dilation`.
    """
    specs = [LayerSpec(width, first_offsets, "linear")]
    for first, last, spacing in reaches:
        offsets = tuple(dilation * at for at in range(first, last + 1, spacing))
        specs.append(LayerSpec(width, offsets, "linear", depthwise=True))
        if inner:
            specs += [LayerSpec(inner), LayerSpec(width, activation="linear", skip=3)]
        else:
            specs.append(LayerSpec(width, skip=2))
    return tuple(specs)
