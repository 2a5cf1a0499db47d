import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import asr_oracle
from asr_oracle.errors import AsrOracleError
from asr_oracle.training.oracles import encoder, encoder_cache
from asr_oracle.training.read.clips import Clip

transformers = pytest.importorskip("transformers")


def test_on_thirty_seconds_it_equals_whispers_own_encoder(whisper, monkeypatch):
    monkeypatch.setattr(encoder, "quick_type", lambda _: torch.float32)
    audio = np.random.default_rng(0).normal(0, 0.1, 480_000).astype(np.float32)
    mel = transformers.WhisperFeatureExtractor()(audio, sampling_rate=16_000, return_tensors="pt")
    theirs, layers = transformers.WhisperModel.from_pretrained(whisper).float().encoder.eval(), []
    for layer in theirs.layers[1:]:
        layer.register_forward_hook(lambda *call: layers.append(call[2][0].reshape(1500, 48)))
    theirs(mel.input_features)
    expected = torch.nn.functional.layer_norm(torch.stack(layers), [48]).mean(0).detach()
    ours = encoder.Encoder(whisper)._forward(audio[None])
    np.testing.assert_allclose(ours[0], expected, atol=0.01)


def test_a_clip_of_any_length_gets_a_row_for_each_step(whisper):
    clips = [Clip(np.ones(size, "f4"), step=2) for size in (8000, 130, 8100, 200_000)]
    shapes = [clip.encoded.shape for clip in encoder_cache.encode_clips(whisper, clips)]
    assert shapes == [(clip.steps, 48) for clip in clips]


def test_a_clip_is_encoded_once_unless_its_file_is_damaged(whisper, tmp_path, monkeypatch):
    clips = [Clip(np.random.default_rng(seed).normal(0, 0.1, 4000).astype("f4")) for seed in (0, 1)]
    with encoder_cache.using([tmp_path]):
        first = encoder_cache.encode_clips(whisper, clips)
        next(tmp_path.iterdir()).write_bytes(b"cut")
        encoder_cache.encode_clips(whisper, clips)
        monkeypatch.delattr(encoder.Encoder, "encode")
        again = encoder_cache.encode_clips(whisper, clips[::-1])
    np.testing.assert_array_equal([c.encoded for c in again[::-1]], [c.encoded for c in first])


def test_an_encoders_head_is_an_oracle_that_distill_takes_as_any_model(
    whisper, toy, command, tmp_path
):
    oracle, otn = tmp_path / "oracle.safetensors", tmp_path / "otn.safetensors"
    made = asr_oracle.train(toy.folder, encoder=whisper, epochs=2, out=oracle)
    assert isinstance(made, asr_oracle.Oracle)
    assert (
        command("distill", "--oracle", oracle, "--pool", toy.folder, "--epochs", 4, "--out", otn)[0]
        == 0
    )
    assert toy.errors(asr_oracle.load_model(otn)) <= 3
    status, said = command("decode", "--model", oracle, toy.rows[0]["audio_filepath"])
    assert status == 1 and "distill --oracle" in said


def test_a_folder_that_holds_no_whisper_gets_one_line(toy, command, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    status, said = command(
        "train", "--train", toy.folder, "--encoder", tmp_path, "--out", tmp_path / "o"
    )
    assert (status, said.count("\n")) == (1, 1) and "it is a bert model" in said


def test_nobody_is_asked_to_run_a_repositorys_code(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda question: pytest.fail(question))
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(AsrOracleError, match="cannot load it as an encoder"):
        encoder.Encoder(str(tmp_path))


@pytest.mark.parametrize("fault", ["pickled", "missing", "cut"])
def test_weights_that_are_not_whole_safetensors_are_refused(whisper, tmp_path, fault):
    folder = shutil.copytree(whisper, tmp_path / "model")
    path, config = folder / "model.safetensors", folder / "config.json"
    weights = load_file(f"{whisper}/model.safetensors")
    if fault == "pickled":
        torch.save(weights, folder / "adapter_model.bin")
        named = {"transformers_weights": "adapter_model.bin"}
        config.write_text(json.dumps(json.loads(config.read_text()) | named))
    elif fault == "missing":
        save_file({key: own for key, own in weights.items() if "conv1" not in key}, path)
    else:
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(AsrOracleError, match="cannot load it as an encoder"):
        encoder.Encoder(str(folder))
