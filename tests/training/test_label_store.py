import errno
import json
import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.audio import read_audio
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.features import compute_features
from asr_oracle.model.file import read_model
from asr_oracle.training.config import Targets
from asr_oracle.training.label import writing
from asr_oracle.training.label.experts import Expert
from asr_oracle.training.label.reading import StoreReader
from asr_oracle.training.label.store import open_store, verify_shard
from asr_oracle.training.oracles.models import as_oracle
from asr_oracle.training.oracles.targets import to_float16
from asr_oracle.training.read.clips import frames_in
from asr_oracle.training.read.pools import pieces


def label_pools(experts, folder, copies=0):
    return writing.label_pools(experts, folder, copies, shard_seconds=5)


class Constant:
    """An oracle that always says the same, at a rate and hop of its own."""

    units, sample_rate, hop_ms = ("sil.0", "word.0"), 16000, 25

    def __init__(self, share):
        self.share, self.calls = share, 0

    def targets(self, samples):
        self.calls += 1
        return np.tile([1 - self.share, self.share], (len(samples) // 400, 1))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def everything(store):
    clips = [clip for shard in store.shards for clip in store.read(shard)]
    features, targets = (
        [getattr(clip, name) for clip in clips] for name in ("features", "targets")
    )
    return np.array(list(map(len, features))), np.concatenate(features), np.concatenate(targets)


def test_the_store_holds_the_oracles_whole_output_vector_and_names_it(toy, toy_oracle, tmp_path):
    audio = Path(toy.rows[0]["audio_filepath"])
    label_pools([Expert(as_oracle(toy_oracle), [Utterance("", audio)])], tmp_path)
    store, network = open_store(tmp_path), read_model(toy_oracle).network
    _, features, targets = everything(store)
    expected = compute_features(read_audio(audio))
    np.testing.assert_allclose(features, expected, rtol=1e-3, atol=1e-4)
    outputs = np.exp(network.log_outputs(network.logits(expected)))
    np.testing.assert_allclose(targets, outputs, atol=1e-3)
    assert store.oracles[0]["name"] == "oracle.safetensors"


def test_the_quick_rounding_to_float16_is_numpys():
    halves = np.arange(0x3C01, dtype=np.uint16).view(np.float16).astype(np.float32)  # 0 to 1
    ties = (halves[1:] + halves[:-1]) / 2
    near = [np.nextafter(ties, np.float32(towards)) for towards in (0, 1)]
    values = np.concatenate([halves, ties, *near, np.float32([1e-30, 1e-44])])
    assert to_float16(values).tobytes() == values.astype(np.float16).tobytes()


def test_transcripts_make_no_difference(toy, toy_oracle, command, tmp_path):
    for name, text in (("true", {}), ("false", {"text": "forty two"}), ("none", {"text": None})):
        pool = toy.manifest(tmp_path / "pool.jsonl", [row | text for row in toy.rows[::6]])
        arguments = ("--oracle", toy_oracle, "--pool", pool, "--copies", 1)
        assert command("label", *arguments, "--out", tmp_path / name)[0] == 0
    assert (
        contents(tmp_path / "true") == contents(tmp_path / "false") == contents(tmp_path / "none")
    )


def test_each_expert_labels_its_own_pool(toy, tmp_path):
    pools = [toy.folder / word for word in toy.words[:2]]
    experts = [Expert(Constant(0.25), pools[:1]), Expert(Constant(0.75), pools[1:])]
    lengths, _, targets = everything(label_pools(experts, tmp_path))
    rows = -(-lengths // 2)
    assert targets[:, 1].tolist() == [0.25] * rows[:16].sum() + [0.75] * rows[16:].sum()


def test_for_augmented_copies_the_store_holds_the_audio(toy, tmp_path):
    audio = Path(toy.rows[0]["audio_filepath"])
    store = open_store(asr_oracle.label(Constant(0.5), audio, out=tmp_path / "store"))
    [clip], original = store.read(store.shards[0]), read_audio(audio)
    assert store.copies == 24 and clip.frames == len(compute_features(original))
    np.testing.assert_allclose(clip.samples[:-48], original[: len(clip.samples) - 48], atol=2e-3)


def test_a_changed_index_is_named(toy, command, tmp_path):
    label_pools([Expert(Constant(0.5), [toy.folder / "да"])], tmp_path / "store")
    index = tmp_path / "store/labels.json"
    index.write_text(index.read_text().replace('"held_out": 1', '"held_out": 2'))
    status, said = command("distill", "--labels", index.parent, "--out", tmp_path / "otn")
    assert status == 1 and "labels.json: damaged" in said


def test_a_long_file_is_cut_where_it_is_quiet_and_nothing_is_lost(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 8000 * 40).astype(np.float32)
    samples[8000 * 13 : 8000 * 13 + 800] = 0
    soundfile.write(tmp_path / "long.wav", samples, 8000, "FLOAT")
    cut = list(pieces(Utterance("", tmp_path / "long.wav"), 8000))
    assert len(cut[0]) == 8000 * 13 + 400 and max(map(len, cut)) <= 8000 * 15
    np.testing.assert_array_equal(np.concatenate(cut), samples)


def test_unreadable_clips_are_skipped_counted_and_listed(toy, toy_oracle, command, tmp_path):
    (tmp_path / "empty.wav").touch()
    rows = [{"audio_filepath": "empty.wav"}, *toy.rows[:3], {"audio_filepath": "gone.wav"}]
    pool, out = toy.manifest(tmp_path / "pool.jsonl", rows), tmp_path / "store"
    for _ in ("labelled", "found finished"):
        status, said = command("label", "--oracle", toy_oracle, "--pool", pool, "--out", out)
        listed = sorted((out / "skipped.txt").read_text().splitlines())
        assert status == 1 and "Clips skipped: 2" in said and open_store(out).skipped == 2
        assert "line 1: " in listed[0] and "gone.wav: no such file" in listed[1]


def test_a_pool_may_be_one_recording_and_an_empty_one_is_named(toy, tmp_path):
    recording, empty = Path(toy.rows[0]["audio_filepath"]), tmp_path / "empty"
    empty.mkdir()
    store = label_pools([Expert(Constant(0.5), [recording, empty])], tmp_path)
    assert store.frames == len(compute_features(read_audio(recording)))
    assert (tmp_path / "skipped.txt").read_text() == f"{empty}: holds no audio\n"


def test_a_full_disk_stops_it_and_the_next_run_does_only_the_rest(toy, tmp_path, monkeypatch):
    whole, resumed, room = Constant(0.5), Constant(0.5), [1, 1, 1]
    label_pools([Expert(whole, [toy.folder])], tmp_path / "whole")

    def fsync(_):
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room.pop()

    with monkeypatch.context() as patch, pytest.raises(AsrOracleError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        label_pools([Expert(Constant(0.5), [toy.folder])], tmp_path / "cut")
    with pytest.raises(AsrOracleError, match="not finished"):
        open_store(tmp_path / "cut")
    label_pools([Expert(resumed, [toy.folder])], tmp_path / "cut")
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")
    assert resumed.calls < 0.6 * whole.calls


@pytest.mark.parametrize("change", ["oracle", "audio", "fewer clips"])
def test_changed_inputs_are_not_mixed_with_old_work(toy, tmp_path, change):
    pool = Path(shutil.copytree(toy.folder / "да", tmp_path / "pool"))
    label_pools([Expert(Constant(0.5), [pool])], tmp_path / "old")
    if change == "audio":
        soundfile.write(pool / "s1/0.wav", -soundfile.read(pool / "s1/0.wav")[0][::-1], 8000)
    elif change == "fewer clips":
        pool = pool / "s2"
    experts = [Expert(Constant(0.25 if change == "oracle" else 0.5), [pool])]
    with pytest.warns(AsrOracleWarning, match="have changed"):
        label_pools(experts, tmp_path / "old")
    label_pools(experts, tmp_path / "new")
    assert contents(tmp_path / "old") == contents(tmp_path / "new")


def test_files_alike_in_name_size_and_time_are_told_apart_by_their_folders(tmp_path):
    for seed, word in enumerate(("yes", "no")):
        (audio := tmp_path / word / "speaker/1.wav").parent.mkdir(parents=True)
        soundfile.write(audio, np.random.default_rng(seed).normal(0, 0.1, 8000), 8000)
        os.utime(audio, (0, 0))
    label_pools([Expert(Constant(0.5), [tmp_path / "yes"])], tmp_path / "store")
    with pytest.warns(AsrOracleWarning, match="have changed"):
        label_pools([Expert(Constant(0.5), [tmp_path / "no"])], tmp_path / "store")


@pytest.mark.parametrize("harm", ["cut", "zeroed", "missing", "swapped"])
def test_a_damaged_shard_is_named_and_labelling_again_mends_it(toy, command, tmp_path, harm):
    experts, folder = [Expert(Constant(0.5), [toy.folder])], tmp_path / "store"
    first, second = (folder / s.name for s in label_pools(experts, folder).shards[:2])
    sound = contents(folder)
    cut = second.read_bytes()[:-4000] + bytes(4000 if harm == "zeroed" else 0)
    second.write_bytes(first.read_bytes() if harm == "swapped" else cut)
    if harm == "missing":
        second.unlink()
    status, said = command("distill", "--labels", folder, "--out", tmp_path / "otn")
    assert status == 1 and f"error: {second}: " in said and "`label` command again" in said
    with warnings.catch_warnings(action="ignore"):
        label_pools(experts, folder)
    assert contents(folder) == sound


def test_an_epoch_has_each_clip_once_mixes_shards_and_spares_the_held_out(
    toy, toy_oracle, tmp_path
):
    store = label_pools([Expert(as_oracle(toy_oracle), [toy.folder])], tmp_path)
    reader = StoreReader(store, 0, 1000, True, Targets())
    buffers = list(reader.buffers(0))

    def rows(features):
        return sorted(row.tobytes() for row in features)

    seen = [clip.features for clips in (*buffers, reader.held_out) for clip in clips]
    assert rows(np.concatenate(seen)) == rows(everything(store)[1])
    assert reader.held_out and max(map(frames_in, buffers)) < 0.6 * store.frames
    assert min(map(frames_in, buffers)) > max(shard.frames for shard in store.shards)
    assert rows(next(reader.buffers(1))[0].features) != rows(buffers[0][0].features)


@pytest.mark.parametrize("name", ["labels-v1", "labels-v2"])
def test_each_version_of_the_store_opens_and_a_newer_one_is_refused(toy, tmp_path, name):
    folder = Path(shutil.copytree(Path(__file__).parents[1] / "formats" / name, tmp_path / "s"))
    verify_shard(folder / "shard-000000-000.safetensors")
    sample = next(StoreReader(open_store(folder), 0, 1000, True, Targets()).buffers(0))[0]
    assert sample.features.shape == (19, 26) and sample.targets.tolist() == [[0.75, 0.25]] * 10
    assert asr_oracle.distill(labels=folder, epochs=1, out=tmp_path / "otn").vocabulary == ("word",)
    index = json.loads((folder / "labels.json").read_text())
    (folder / "labels.json").write_text(json.dumps(index | {"version": 3}))
    with pytest.raises(AsrOracleError, match="newer release"):
        open_store(folder)
    with pytest.raises(AsrOracleError, match="newer release"):
        label_pools([Expert(Constant(0.5), [toy.folder])], folder)
