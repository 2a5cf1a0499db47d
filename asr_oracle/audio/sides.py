"""Telling the two sides of a call from ordinary stereo.

The microphones of ordinary stereo hear the same sound, so their spectrograms differ by little more
than a gain in each band and a delay. Each side of a call is often loud where the other is not.
"""

import numpy as np

_FRAME_SECONDS = 0.064  # and frames overlap by half
_BAND_EDGES_HZ = np.arange(200, 3500, 200)
# Runs of frames, over all channels. Past 70 minutes of stereo, they are kept at even intervals.
_RUN_FRAMES, _MOST_RUNS = 64, 2048
_MOST_LAG_HOPS = 6  # an echo is no second speaker
_QUIETEST = 1e-12
# In dB. A loud cell is well above its band's noise floor, and near its channel's peak.
_ABOVE_FLOOR, _BELOW_PEAK, _SILENT = 12, 25, 60
_LEAD = 12  # a cell is a channel's own if it is so much louder there than in the other
_ALIKE = 1.5  # cells that differ by one gain, within this, are the same sound
_LEAST_CONTRAST, _LEAST_CELLS = 0.07, 12


class ChannelComparison:
    """Takes a recording's blocks, in bounded memory. Its answer does not depend on their cuts."""

    def __init__(self, sample_rate: int, channels: int) -> None:
        self._frame = 2 * round(_FRAME_SECONDS * sample_rate / 2)
        edges = np.round(_BAND_EDGES_HZ * _FRAME_SECONDS).astype(int)
        self._edges = edges[edges <= self._frame // 2]
        self._window = np.hanning(self._frame).astype(np.float32)
        self._waiting = [np.empty((0, channels), np.float32)]
        self._runs: list[np.ndarray] = []
        self._seen, self._stride, self._waiting_frames = 0, 1, 0

    def feed(self, block: np.ndarray) -> None:
        """(frames, channels)"""
        self._waiting.append(block.copy())
        self._waiting_frames += len(block)
        while self._waiting_frames >= (size := _RUN_FRAMES * self._frame):
            joined = np.concatenate(self._waiting)
            self._waiting, self._waiting_frames = [joined[size:]], len(joined) - size
            if self._seen % self._stride == 0:
                self._runs.append(self._levels(joined[:size]))
            self._seen += 1
            if len(self._runs) * block.shape[1] >= _MOST_RUNS:
                self._runs, self._stride = self._runs[::2], 2 * self._stride

    def differ(self) -> bool:
        """Whether some channels have carried different speech, so far."""
        levels = np.concatenate([*self._runs, self._levels(np.concatenate(self._waiting))], axis=1)
        return levels.size > 0 and contrast(levels) > _LEAST_CONTRAST

    def _levels(self, samples: np.ndarray) -> np.ndarray:
        """(samples, channels) -> (channels, frames, bands) in dB."""
        hop = self._frame // 2
        halves = samples[: len(samples) // hop * hop].T.reshape(samples.shape[1], -1, hop)
        frames = np.concatenate([halves[:, :-1], halves[:, 1:]], axis=2)
        spectra = np.fft.rfft(frames * self._window)[..., : self._edges[-1]]
        powers = np.add.reduceat(np.abs(spectra) ** 2, self._edges[:-1], axis=2)
        return 10 * np.log10(powers / self._frame + _QUIETEST, dtype=np.float32)


def contrast(levels: np.ndarray) -> float:
    """(channels, frames, bands) in dB -> 1 for turns that never meet, and 0 or less for one sound.

    It is the share of loud cells that are a channel's own, in whichever of two channels has less,
    less a third of the share that they have alike. The busiest channel is compared with each other,
    at the delay that makes them most alike.
    """
    loud = levels > np.quantile(levels, 0.1, axis=1, keepdims=True) + _ABOVE_FLOOR
    loud &= levels > levels.max() - _SILENT
    sounds = (own[cells] for own, cells in zip(levels, loud, strict=True))
    peaks = [np.quantile(each, 0.98) if len(each) else 0 for each in sounds]
    # A gain for each channel. Bands differ too much between speakers for each to have its own.
    relative = levels - np.array(peaks, np.float32)[:, None, None]
    loud &= relative > -_BELOW_PEAK
    counts = loud.sum(axis=(1, 2))
    first = int(counts.argmax())

    def against(other: int, lag: int) -> float:
        lead = relative[first] - np.roll(relative[other], lag, axis=0)
        own = (lead > _LEAD) & loud[first], (lead < -_LEAD) & np.roll(loud[other], lag, axis=0)
        gains = lead[loud[first] & (abs(lead) < _LEAD)]
        alike = np.sum(abs(gains - np.median(gains)) < _ALIKE) if len(gains) else 0
        own_share = min(own[0].sum() / counts[first], own[1].sum() / counts[other])
        return own_share - alike / counts[first] / 3

    lags = range(-_MOST_LAG_HOPS, _MOST_LAG_HOPS + 1)
    others = [at for at, count in enumerate(counts) if at != first and count >= _LEAST_CELLS]
    return max((min(against(other, lag) for lag in lags) for other in others), default=0.0)
