import errno
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.files.arrays import read_arrays, write_arrays
from asr_oracle.training.fit.checkpoints import restore_checkpoint
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork
from asr_oracle.training.fit.trainer import FitSettings, fit, shuffled_rows
from asr_oracle.training.steps import CHECKPOINT_NAME

POINTS = torch.from_numpy(np.random.default_rng(0).normal(size=(400, 2)).astype(np.float32))
XOR = Batch(POINTS, (POINTS.prod(1) > 0).long())
SETTINGS = FitSettings(epochs=6, learning_rate=0.05, warmup_batches=2, weight_decay=0.01)


def accuracy(module):
    return {"score": (module(XOR.inputs).argmax(1) == XOR.labels).float().mean().item()}


def run(folder=None, settings=SETTINGS, score=accuracy, break_at=None, spoil_at=None, **options):
    specs = [LayerSpec(16, dropout=0.05), LayerSpec(2, activation="linear")]
    module = TorchNetwork(specs, np.zeros(2), np.ones(2))
    asked = []

    def batches(epoch):
        asked.append(epoch)
        if epoch == break_at:
            raise KeyboardInterrupt
        data = XOR._replace(inputs=POINTS * np.nan) if epoch == spoil_at else XOR
        parts = shuffled_rows(400, 50, np.random.default_rng(epoch))
        return 8, (Batch(data.inputs[rows], data.labels[rows]) for rows in parts)

    result = fit(module, batches, Loss(), lambda _: score(module), settings, folder, **options)
    result.best_state = {}
    weights = b"".join(tensor.numpy().tobytes() for tensor in module.state_dict().values())
    return result, weights, asked


def test_it_learns_what_no_straight_line_can():
    assert run()[0].best["score"] > 0.9


def test_the_best_epoch_is_kept_and_patience_ends_the_run():
    scores, seen = iter([1, 3, 2, 2, 9]), []

    def score(module):
        seen.append(b"".join(each.numpy().tobytes() for each in module.state_dict().values()))
        return {"score": next(scores), "other": 7}

    result, weights, _ = run(settings=replace(SETTINGS, patience=2), score=score)
    assert (result.best_epoch, len(result.history), result.best["other"]) == (2, 4, 7)
    assert weights == seen[1]


@pytest.mark.parametrize("optimizer", ["adamw", "muon", "sgd"])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, optimizer):
    settings = replace(SETTINGS, optimizer=optimizer)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, settings, break_at=3)
    assert run(tmp_path, settings) == (*run(None, settings)[:2], [3, 4, 5])


def test_a_checkpoint_of_other_data_is_not_resumed(tmp_path):
    run(tmp_path, fingerprint="old")
    with pytest.warns(AsrOracleWarning, match="changed"):
        assert run(tmp_path, fingerprint="new") == run()


@pytest.mark.parametrize(
    "harm",
    [
        lambda whole: whole[:-9],
        lambda whole: whole[:-400] + bytes(100) + whole[-300:],
        lambda whole: whole.replace(b'batches\\": 24', b'batches\\": 25'),
    ],
    ids=["cut", "zeroed", "a counter changed"],
)
def test_a_damaged_checkpoint_is_named_and_training_starts_again(tmp_path, harm):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, break_at=3)
    path = tmp_path / CHECKPOINT_NAME
    path.write_bytes(harm(path.read_bytes()))
    with pytest.warns(AsrOracleWarning, match="damaged; starting again"):
        assert run(tmp_path) == run()


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_checkpoint_opens_and_a_newer_one_is_refused(tmp_path, version):
    path = Path(__file__).parents[1] / f"formats/checkpoint-v{version}.safetensors"
    (arrays, header), module = read_arrays(path, ""), torch.nn.Linear(1, 2)
    optimizer = torch.optim.AdamW(module.parameters())
    with pytest.warns(AsrOracleWarning, match="changed"):  # though its layers fit
        assert not restore_checkpoint(path, "other data", module, optimizer).history
    progress = restore_checkpoint(path, header["run"], module, optimizer)
    assert progress.history[0]["score"] == 7
    assert module.bias.tolist() == pytest.approx([-0.5, 0.5])
    write_arrays(tmp_path / CHECKPOINT_NAME, arrays, header | {"version": 3})
    with pytest.raises(AsrOracleError, match="newer release"):
        run(tmp_path)


def test_a_diverging_loss_stops_and_leaves_the_last_good_checkpoint(tmp_path):
    with pytest.raises(AsrOracleError, match=r"diverged in epoch 3.*checkpoint of epoch 2"):
        run(tmp_path, spoil_at=2)
    assert run(tmp_path) == (*run()[:2], [2, 3, 4, 5])


def test_a_full_disk_stops_and_leaves_the_last_good_checkpoint(tmp_path, monkeypatch):
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with monkeypatch.context() as patch, pytest.raises(AsrOracleError, match="No space left"):
        patch.setattr(os, "fsync", Mock(side_effect=[None, None, full]))
        run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [CHECKPOINT_NAME]
    assert run(tmp_path) == (*run()[:2], [2, 3, 4, 5])


def test_a_loss_that_explodes_but_stays_finite_has_diverged():
    with pytest.raises(AsrOracleError, match="diverged in epoch 1"):
        run(settings=replace(SETTINGS, learning_rate=1e4, weight_decay=0))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_refused():
    with pytest.raises(UsageError, match="no CUDA GPU"):
        run(settings=replace(SETTINGS, device="cuda"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_learns_and_resumes(tmp_path):
    settings = replace(SETTINGS, device="cuda")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, settings, break_at=3)
    result, weights, _ = run(tmp_path, settings)
    assert result.best["score"] > 0.9
    assert weights == run(settings=settings)[1]
