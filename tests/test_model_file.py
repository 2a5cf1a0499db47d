import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import FEATURES
from asr_oracle.model.file import model_bytes, read_model, write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recognizer import Recognizer

LEXICON = Lexicon(
    {"sil": 1, "a": 2, "b": 1}, {"one": (("a",), ("a", "b")), 'ث"\\': (("b",),)}, ("b",)
)


def small_model(hidden=(3,), step=2, output="softmax"):
    generator = np.random.default_rng(0)

    def values(*shape):
        return generator.normal(size=shape).astype(np.float32)

    layers = []
    for inputs, outputs in pairwise([FEATURES, *hidden]):
        layers.append(Layer(values(outputs, 2, inputs), values(outputs), (-1, 1), "sigmoid"))
        layers.append(Layer(values(outputs, 2), values(outputs), (-3, 0), "relu"))
    layers.append(Layer(values(4, 1, [FEATURES, *hidden][-1]), values(4), (0,), "linear"))
    network = Network(tuple(layers), values(FEATURES), values(FEATURES), output, step)
    card = {"description": "zéro", "data": ["caf\udce9.jsonl"], "loss": 0.1}
    return Model(network, values(4), LEXICON, DecoderSettings(word_penalty=12.5), card)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "m.safetensors"


def rewrite(path, change, model=None):
    """Save a model with its header changed, and no header checksum to give that away."""
    write_model(model or small_model(), path)
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["asr_oracle"])
    del header["header_crc32"]
    change(header)
    tensors = safetensors.numpy.load(path.read_bytes())
    safetensors.numpy.save_file(tensors, path, {"asr_oracle": json.dumps(header)})


def scores_of(model):
    features = np.random.default_rng(1).normal(size=(9, FEATURES)).astype(np.float32)
    return model.frame_scores(model.network.logits(features))


@given(
    st.lists(st.integers(1, 5), max_size=3),
    st.integers(1, 4),
    st.sampled_from(["softmax", "sigmoid"]),
    st.booleans(),
)
def test_a_model_reads_back_exactly(path, hidden, step, output, int8):
    model = small_model(hidden, step, output)
    model = quantize(model) if int8 else model
    write_model(model, path)
    found = read_model(path)
    np.testing.assert_array_equal(scores_of(found), scores_of(model))
    assert (found.lexicon, found.decoder, found.card) == (LEXICON, model.decoder, model.card)
    assert found.network.is_int8 == int8
    assert model_bytes(found) == path.read_bytes()


@pytest.mark.parametrize("kind", ["float", "int8"])
def test_a_file_of_format_1_still_means_what_it_meant(kind):
    model = read_model(Path(__file__).parent / "formats" / f"model-v1-{kind}.safetensors")
    features = np.linspace(-1, 1, 3 * FEATURES, dtype=np.float32).reshape(3, FEATURES)
    expected = [[0.658, -1.983, -12.922], [0.655, -1.903, -13.344]]
    scores = model.frame_scores(model.network.logits(features))
    np.testing.assert_allclose(scores, expected, atol=0.02)

    hertz = np.repeat([0, 800, 0, 400, 0], 2400)  # it hears 400 Hz as one and 800 Hz as two
    hiss = np.random.default_rng(0).normal(0, 0.01, len(hertz))
    samples = hiss + 0.3 * np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / 8000)
    assert Recognizer(model).transcribe(samples, 8000).digits == "21"


TIED = Path(__file__).parent / "formats" / "model-v2-tied.safetensors"


def test_a_file_of_format_2_keeps_its_tree_its_residual_connection_and_its_cue():
    model = read_model(TIED)
    assert model.lexicon.units == ("sil.0", "a.0.0", "a.0.1")
    assert model.lexicon.units_of(("a", "a")) == [1, 2]
    features = np.float32([[1], [2], [3]]).repeat(FEATURES, axis=1)
    cues = model.frame_scores(model.network.logits(features))[:, 3]
    assert cues.tolist() == [21, 22, 43]  # 20 times the step before, and the step itself


@pytest.mark.parametrize("name", ["model-v2-talk", "model-v3"])
def test_a_file_keeps_its_language_model_and_accents(name):
    model = read_model(TIED.with_stem(name))
    assert model.lexicon.accents == {"one": (("a", "a", "a"),)}
    language, arrays = model.language_model, model.language_model.arrays
    costs = zip(arrays["leaf_words"], arrays["leaf_costs"], strict=True)
    assert {language.words[word]: cost / 8 for word, cost in costs} == {"won": 2.25, "one": 3}
    after_won = slice(*arrays["first_successors"][1 + language.words.index("won") :][:2])
    [leaf], [cost] = (arrays[name][after_won] for name in ("successor_leaves", "successor_costs"))
    assert (language.words[arrays["leaf_words"][leaf]], cost / 8) == ("one", 0.75)


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header.update(accents={"one": ["q"]}),
        lambda header: header["layers"][2].__setitem__(4, 3),
        lambda header: header["layers"][3].append(1),
        lambda header: header.update(cues=2),
        lambda header: header["tying"].update(nodes=[0, 0]),
        lambda header: header["tying"].update(nodes=[0, 5, 0, 0]),
        lambda header: header["tying"].update(nodes=[0, *[1] * 100_000]),
    ],
)
def test_a_tree_a_residual_connection_or_a_cue_that_does_not_fit_is_refused(path, change):
    rewrite(path, change, read_model(TIED))
    with pytest.raises(AsrOracleError, match="damaged"):
        read_model(path)


def test_a_newer_format_is_refused_before_anything_else_is_read(path):
    rewrite(path, lambda header: header.update(version=4, layers="something new"))
    with pytest.raises(AsrOracleError, match=r"m\.safetensors: made by a newer release.*upgrade"):
        read_model(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged, or not a model file"),
        (b"RIFF" + bytes(100), "damaged, or not a model file"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "not an asr-oracle model"),
        (safetensors.numpy.save({}, {"asr_oracle": "[" * 100_000}), "damaged"),
    ],
    ids=["empty", "audio", "another program's", "nested"],
)
def test_another_kind_of_file_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(AsrOracleError, match=rf"m\.safetensors: .*{message}"):
        read_model(path)


@pytest.mark.parametrize("name", ["defualt", ".", "x" * 300], ids=["typo", "folder", "long"])
def test_a_name_that_is_no_file_is_told_the_bundled_ones(name):
    with pytest.raises(AsrOracleError, match="no such model file; the bundled models are"):
        read_model(name)


def test_no_cut_or_flipped_bit_goes_unnoticed(path):
    whole = model_bytes(quantize(small_model()))
    for at in range(len(whole)):
        flipped = whole[:at] + bytes([whole[at] ^ (1 << at % 8)]) + whole[at + 1 :]
        path.write_bytes(whole[:at] if at % 9 == 0 else flipped)
        try:
            model = read_model(path)
        except AsrOracleError as error:
            assert str(error).startswith(str(path))
        else:
            assert model_bytes(model) == whole  # such as in the name of the header's checksum


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"step": 0}, "frame step"),
        ({"frontend": {}}, "another frontend"),
        ({"decoder": {"beam": -1}}, "decoder settings"),
        ({"decoder": {"word_penalty": [1, 2]}}, "decoder settings"),
        ({"decoder": {"word_penalty": float("nan")}}, "decoder settings"),
        ({"phones": {"sil": 1, "a": 2, "b": 2}}, "phones do not match"),
        ({"words": {"one": ["c"]}}, "does not match the phones"),
        ({"words": {"twenty one": ["a"]}}, "holds a space"),
        ({"layers": [["dense", 4, [0, 10**6], "linear"]]}, "frame offsets"),
        ({"layers": [["dense", 4, [0], "linear"]]}, "layers do not match"),
    ],
)
def test_a_header_that_the_c_could_not_trust_is_refused(path, change, cause):
    rewrite(path, lambda header: header.update(change))
    with pytest.raises(AsrOracleError, match=cause):
        read_model(path)


def test_a_diverged_model_is_refused(path):
    write_model(replace(small_model(), log_priors=np.full(4, np.nan)), path)
    with pytest.raises(AsrOracleError, match="not finite"):
        read_model(path)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


odd_values = st.sampled_from(
    [None, True, -1, 0, 1, 3, 10**30, 10**400, 0.5, float("inf"), "", "a", "relu", [], [0], {}]
)


@settings(max_examples=300)
@given(st.integers(0, 1000), odd_values, st.booleans())
def test_any_header_gives_a_working_model_or_a_clear_refusal(path, where, value, int8):
    def change(header):
        every = places(header)
        holder, key = every[where % len(every)]
        holder[key] = value

    rewrite(path, change, quantize(small_model()) if int8 else None)
    try:
        model = read_model(path)
    except AsrOracleError as error:
        assert str(error).startswith(str(path))
    else:
        assert scores_of(model).shape[1] == len(model.lexicon.units)


def test_an_oracle_on_an_encoder_opens_only_to_teach(tmp_path):
    path = tmp_path / "oracle.safetensors"
    write_model(replace(read_model("paper-otn"), encoder="openai/whisper-base"), path)
    assert read_model(path, as_oracle=True).encoder == "openai/whisper-base"
    with pytest.raises(AsrOracleError, match="distill --oracle"):
        read_model(path)
