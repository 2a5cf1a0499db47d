"""`export --to int8` and `--to onnx`."""

import json

import numpy as np
import pytest
import soundfile

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.cli import main
from asr_oracle.features import compute_features
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.tying import Tying

PAPER = {"layers": [(100, (-6, -3, 0, 3, 6), "sigmoid")], "step": 1, "output": "sigmoid"}


@pytest.fixture
def export(tmp_path):
    def save_and_export(model, form, *options, out="out"):
        write_model(model, tmp_path / "model")
        source, target = str(tmp_path / "model"), str(tmp_path / out)
        return main(["export", source, "--to", form, "--out", target, *options])

    return save_and_export


def test_an_int8_file_is_about_a_quarter_of_the_size(random_model, export, tmp_path):
    assert export(random_model(**PAPER), "int8") == 0
    assert read_model(tmp_path / "out").network.is_int8
    assert (tmp_path / "out").stat().st_size < 0.3 * (tmp_path / "model").stat().st_size


def test_an_int8_model_is_not_quantized_twice(random_model, export, tmp_path):
    assert export(quantize(random_model()), "int8") == 0
    assert (tmp_path / "out").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("form", ["int8", "c", "onnx"])
def test_a_recording_is_not_overwritten(random_model, export, tmp_path, samples, capsys, form):
    soundfile.write(tmp_path / "call.wav", samples, 8000)
    assert export(random_model(), form, out="call.wav") == 2
    assert "call.wav: is a recording" in capsys.readouterr().err
    assert soundfile.info(tmp_path / "call.wav").frames == len(samples)


@pytest.mark.parametrize("form", ["int8", "onnx"])
def test_a_manifest_is_not_overwritten(random_model, export, tmp_path, capsys, form):
    (tmp_path / "calls.csv").write_text("path,text\n")
    assert export(random_model(), form, out="calls.csv") == 2
    assert "calls.csv: would be overwritten" in capsys.readouterr().err
    assert (tmp_path / "calls.csv").read_text() == "path,text\n"


@pytest.mark.parametrize(("form", "out"), [("int8", "small"), ("onnx", "small.ONNX")])
def test_an_earlier_export_is_replaced(random_model, export, form, out):
    assert [export(random_model(seed=seed), form, out=out) for seed in range(2)] == [0, 0]


def test_a_trained_model_is_not_replaced(random_model, export, tmp_path, capsys):
    write_model(quantize(random_model(seed=1)), mine := tmp_path / "mine.safetensors")
    before = mine.read_bytes()
    assert (export(random_model(), "int8", out=mine.name), mine.read_bytes()) == (1, before)
    assert "mine.safetensors: is not from an earlier export" in capsys.readouterr().err


def test_an_export_that_was_changed_is_not_replaced(random_model, export, tmp_path):
    assert export(random_model(), "onnx", out="a.onnx") == 0
    (tmp_path / "a.onnx").write_bytes(edited := (tmp_path / "a.onnx").read_bytes() + b"2\x02hi")
    assert export(random_model(), "onnx", out="a.onnx") == 1
    assert (tmp_path / "a.onnx").read_bytes() == edited


def test_a_model_is_not_exported_over_itself(random_model, export, tmp_path):
    assert export(random_model(), "int8", out="model") == 2
    assert not read_model(tmp_path / "model").network.is_int8


@pytest.mark.parametrize(("form", "cause"), [("int8", "is a folder"), ("c", "is a file")])
def test_the_wrong_kind_of_target_is_named(random_model, export, tmp_path, capsys, form, cause):
    (tmp_path / "int8").mkdir()
    (tmp_path / "c").touch()
    assert export(random_model(), form, out=form) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("prepare", [quantize, lambda model: model], ids=["int8", "float"])
@pytest.mark.parametrize(
    "shape", [{}, {"step": 3, "cues": 1}, PAPER], ids=["mixed", "step 3 and a cue", "paper"]
)
def test_onnx_runtime_gives_numpys_scores(random_model, samples, export, tmp_path, shape, prepare):
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    model = prepare(random_model(**shape, words=("صفر", 'a"b')))
    assert export(model, "onnx", out="out.onnx") == 0
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "out.onnx")
    for frames in (1, 2, 99):
        batch = compute_features(samples)[: 2 * frames].reshape(2, frames, -1)
        logits, scores = session.run(["logits", "scores"], {"features": batch})
        expected = np.stack([model.network.logits(clip) for clip in batch])
        np.testing.assert_allclose(logits, expected, atol=1e-4)
        np.testing.assert_allclose(scores, model.frame_scores(expected), atol=1e-4)
    stored = session.get_modelmeta().custom_metadata_map
    metadata = {key: json.loads(text) for key, text in stored.items()}
    assert metadata["units"] == ["sil.0", "p0.0", "p0.1", "p1.0", "p1.1"]
    assert list(metadata["lexicon"]["words"]) == ["صفر", 'a"b']
    assert (metadata["frontend"]["sample_rate"], metadata["frontend"]["hop_ms"]) == (8000, 10)


@pytest.mark.parametrize("name", ["default", "english"])
def test_a_bundled_model_exports_to_onnx_with_its_tree(name, samples, export, tmp_path):
    onnxruntime, model = pytest.importorskip("onnxruntime"), read_model(name)
    pytest.importorskip("onnx")
    assert export(model, "onnx", out="out.onnx") == 0
    session = onnxruntime.InferenceSession(tmp_path / "out.onnx")
    features = compute_features(samples)[:60]
    [[logits]] = session.run(["logits"], {"features": features[None]})
    np.testing.assert_allclose(logits, model.network.logits(features), atol=0.02)
    lexicon = json.loads(session.get_modelmeta().custom_metadata_map["lexicon"])
    assert Tying.from_json(lexicon["tying"]) == model.lexicon.tying
