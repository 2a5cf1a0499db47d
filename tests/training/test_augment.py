from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle.features import compute_features
from asr_oracle.training.align.labels import as_other_speech
from asr_oracle.training.align.lexicons import derive_lexicon
from asr_oracle.training.augment.augmenter import Augmenter
from asr_oracle.training.augment.feature_cache import FeatureCache
from asr_oracle.training.augment.lines import through_telephone
from asr_oracle.training.augment.sampler import Sampler
from asr_oracle.training.augment.scenes import Scenes, augmented
from asr_oracle.training.augment.sounds import make_sounds
from asr_oracle.training.augment.spectra import BandsToFeatures, log_spectra, mel_filters
from asr_oracle.training.augment.strings import with_a_word_doubled
from asr_oracle.training.blank import blank_model
from asr_oracle.training.config import Mix, Surroundings
from asr_oracle.training.read.clips import Clip

STILL = Surroundings(**dict.fromkeys(Surroundings.model_fields.keys() - {"lowest_snr_db"}, 0))
QUIET = Augmenter([], STILL)


def tone(hz, seconds=1.0):
    return 0.3 * np.sin(2 * np.pi * hz * np.arange(int(8000 * seconds)) / 8000).astype("f4")


def tone_clip(unit, step=2, **known):
    """Unit 1 is a low tone and unit 2 a high one, between silences."""
    clip = Clip(np.pad(tone((400, 3000)[unit - 1], 0.3), 1600), (str(unit),), step, **known)
    labels = np.repeat([0, unit, 0], [20, 30, 19])[::step]
    return replace(clip, labels=labels, targets=np.eye(3, dtype="f2")[labels])


def batches_of(clips, mix, step=2):
    bank, network = FeatureCache(clips, 0), blank_model(derive_lexicon(["a"]), step).network
    torch.manual_seed(0)
    scenes = Scenes(bank, Sampler(bank, mix), QUIET, 20_000, 384)
    batches = list(scenes.batches(network, 1000, np.random.default_rng(0), 64))
    return (
        torch.cat([getattr(b, name) for b in batches])
        for name in ("inputs", "labels", "targets", "weights")
    )


def test_each_scene_of_a_row_gets_the_features_that_the_c_frontend_gives_it_alone():
    first, second = make_sounds(2, seed=0)["clatter"]
    clips = [5 * first[:6000], 0.5 * second[:4000]]
    expected = [compute_features(clip) for clip in clips]
    bands, places, padded = [], [], []
    for clip, features in zip(clips, expected, strict=True):
        own = log_spectra(clip, len(features)).float().exp() @ torch.tensor(mel_filters()).float()
        bands += [torch.ones(3, 20), own, torch.ones(2, 20)]
        places += [-1] * 3 + [0] * len(own) + [1] * 2
        padded.append(np.pad(features, ((3, 2), (0, 0)), "edge"))
    place = torch.tensor([places])
    row = BandsToFeatures()(torch.cat(bands)[None], place < 0, place > 0)
    np.testing.assert_allclose(row[0], np.concatenate(padded), atol=0.03)


@pytest.mark.parametrize("step", [1, 2])
def test_labels_and_targets_follow_their_sound_through_joining_and_augmentation(step):
    clips = [tone_clip(unit, step) for unit in (1, 2) * 5]
    inputs, labels, targets, weights = batches_of(clips, Mix(whole={"": 1}, joined={"": 1}), step)
    assert (targets.argmax(-1) == labels).all() and 0.5 < weights.mean() < 1
    tilt = inputs[:, ::step, 1]  # the first cepstrum after the energy
    low, high = tilt[labels == 1], tilt[labels == 2]
    between = (low.median() + high.median()) / 2
    assert (low > between).float().mean() > 0.9 < (high < between).float().mean()
    assert ((labels[:, :-1] == 1) & (labels[:, 1:] == 2)).any()  # two words run together


def test_each_source_gets_its_share_of_the_time():
    clips = [tone_clip(1, source="few"), *[tone_clip(2, source="many")] * 9]
    _, labels, *_ = batches_of(clips, Mix(whole={"few": 3, "many": 1}))
    assert (labels == 1).sum() / (labels == 2).sum() == pytest.approx(3, rel=0.25)


@pytest.mark.parametrize(("is_decoded", "share"), [(False, 1 / 7), (True, 1 / 37)])
def test_a_rare_text_is_played_more_often_unless_an_oracle_decoded_it(is_decoded, share):
    clips = [tone_clip(unit, is_decoded=is_decoded, spans=np.array([[10, 25]])) for unit in (1, 2)]
    cache = FeatureCache([clips[0], *[clips[1]] * 36], 0, bad_lines=0)
    frames = Sampler(cache, Mix(whole={"": 1})).script(100_000, 0).frames
    heard = np.bincount(cache.labels.labels[cache.rows[frames].long()])
    assert heard[1] / heard[1:].sum() == pytest.approx(share, rel=0.3)


@pytest.mark.parametrize("frames", [3000, 10_800, 21_600])
def test_an_epoch_plays_as_many_frames_as_it_is_given(frames):
    cache, network = FeatureCache([tone_clip(1)], 0), blank_model(derive_lexicon(["a"])).network
    scenes = Scenes(cache, Sampler(cache, Mix(whole={"": 1})), QUIET, frames, 384)
    played = scenes.batches(network, 384, np.random.default_rng(0))
    assert sum(each.labels.numel() for each in played) == pytest.approx(frames, abs=192)


@settings(max_examples=15)
@given(st.integers(128, 6000), st.sampled_from([0, 1]))
def test_any_clip_can_be_augmented_and_keeps_about_its_length(length, level):
    clip = Clip((level * np.random.default_rng(length).uniform(-1, 1, length)).astype("f4"), ("a",))
    [copy] = augmented([clip], QUIET)
    assert copy.words == clip.words and np.isfinite(copy.features).all()
    assert copy.frames == pytest.approx(clip.frames, rel=0.4, abs=1)


def test_noise_fills_the_silence_beside_a_word():
    def gap(augmenter):
        copies = augmented([tone_clip(1, 1)] * 20, augmenter)
        return np.median([c.features[30:40, 0].mean() - c.features[-5, 0] for c in copies])

    assert gap(Augmenter([], STILL.but(noise=1))) < gap(QUIET)


def test_dev_gains_a_copy_of_every_fourth_clip_with_a_word_said_twice():
    clip = Clip(np.arange(528, dtype="f4"), ("one", "two"), spans=np.array([[1, 3], [3, 5]]))
    first, second = with_a_word_doubled([clip] * 8)
    assert (first.words, second.words) == (("one", "one", "two"), ("one", "two", "two"))
    assert second.samples.tolist() == [*range(400), *range(240, 528)]


def test_a_telephone_has_no_bass():
    low, middle = (through_telephone(tone(hz)).std() for hz in (100, 1000))
    assert low < middle / 20


def test_other_speech_gets_its_unit_where_it_is_loud_and_is_cut_into_pieces():
    hiss = np.random.default_rng(0).normal(0, 0.1, 24_000)
    clip = as_other_speech(Clip(np.pad(hiss, 8000)), 7, 2, np.random.default_rng(0))
    assert set(clip.labels) == {0, 7} and (clip.labels == 7).sum() == pytest.approx(150, abs=6)
    assert np.diff(clip.spans).sum() == (clip.labels == 7).sum() and np.diff(clip.spans).max() <= 35
