import itertools
import json
import shutil

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.pretrained.loading import is_pretrained, load_pretrained

torch = pytest.importorskip("torch")
CLIPS = [np.random.default_rng(n).normal(0, 0.1, n).astype("f4") for n in (16_000, 4000)]
PROMPT = [257, 258, 260, 262]


def reference_log_probs(whisper, clip, tokens):
    """From Transformers' own forward pass, on the whole 30 seconds."""
    mel = whisper.extractor(clip, sampling_rate=16_000, return_tensors="pt").input_features
    with torch.no_grad():
        logits = whisper.model(mel, decoder_input_ids=torch.tensor([PROMPT + tokens])).logits
    return logits[0, len(PROMPT) - 1 :, :257].log_softmax(-1)


def test_whispers_search_is_greedy_decoding_by_transformers(tiny_whisper):
    whisper = load_pretrained(tiny_whisper, exact=True)
    for clip, heard in zip(CLIPS, whisper.recognize(CLIPS), strict=True):
        tokens, total = [], 0
        while len(tokens) < 12 + 10 * len(clip) // 16_000 and 256 not in tokens:
            best, token = reference_log_probs(whisper, clip, tokens)[-1].max(-1)
            tokens, total = [*tokens, token.item()], total + best.item()
        assert heard.text == whisper.tokenizer.decode(tokens, skip_special_tokens=True).strip()
        assert heard.log_likelihood == pytest.approx(total, abs=0.01)
        assert heard.is_finished == (256 in tokens)


def test_phrases_that_share_a_pass_score_as_each_does_alone(tiny_whisper):
    whisper, phrases = load_pretrained(tiny_whisper, exact=True), ["ab", "abc", "b"]
    endings = [256, *whisper.tokenizer.convert_tokens_to_ids(list(".!?,"))]

    def score(text):
        tokens = whisper.tokenizer.encode(f" {text}", add_special_tokens=False)
        rows = reference_log_probs(whisper, CLIPS[0], tokens)
        return float(rows[range(len(tokens)), tokens].sum() + rows[-1, endings].logsumexp(0))

    expected = [np.logaddexp(score(each), score(each.title())) for each in phrases]
    found = whisper.recognize(CLIPS, phrases)[0].phrase_scores
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_a_sample_of_the_padding_stands_for_all_of_it(tiny_whisper):
    exact, quick = (load_pretrained(tiny_whisper, exact=each) for each in (True, False))
    for whisper in (exact, quick):  # so that the padding's frames are all alike
        whisper.model.model.encoder.embed_positions.weight.data[100:] = 0
    scores = [each.recognize(CLIPS, ["ab", "c"])[0].phrase_scores for each in (exact, quick)]
    np.testing.assert_allclose(*scores, atol=0.02)


def test_a_ctc_phrases_score_sums_all_the_paths_that_spell_it(tiny_ctc):
    ctc = load_pretrained(tiny_ctc)
    rows, heard = ctc.log_probs(CLIPS[1:])[0].numpy(), ctc.recognize(CLIPS[1:], ["ab"])[0]

    def spelling(path):
        return "".join("_? AB"[x] for x, _ in itertools.groupby(path) if x)

    paths = [x for x in itertools.product(range(5), repeat=len(rows)) if spelling(x) == "AB"]
    total = np.logaddexp.reduce([rows[range(len(rows)), path].sum() for path in paths])
    assert heard.phrase_scores == [pytest.approx(total, abs=1e-3)]
    assert heard.text.split() == spelling(rows.argmax(1)).replace("?", "").lower().split()
    with pytest.raises(UsageError, match='cannot spell "да"'):
        ctc.recognize(CLIPS, ["да"])


def test_a_language_that_whisper_lacks_is_refused(tiny_whisper):
    with pytest.raises(UsageError, match='no language "xx"; it knows de, en'):
        load_pretrained(tiny_whisper, "xx")


def test_no_code_of_a_repository_is_run(tiny_ctc, tmp_path):
    folder, trace = shutil.copytree(tiny_ctc, tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(trace)!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(AsrOracleError, match="cannot load it as a recognizer"):
        load_pretrained(folder)
    assert not trace.exists()


def test_pickled_weights_and_missing_ones_are_refused(tiny_ctc, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(tiny_ctc, tmp_path / "model")
    weights = load_file(tiny_ctc / "model.safetensors")
    save_file(
        {k: v for k, v in weights.items() if "lm_head" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(AsrOracleError, match="lacks the weights lm_head"):
        load_pretrained(folder)
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    with pytest.raises(AsrOracleError, match="with safetensors weights"):
        load_pretrained(folder)
    (folder / "pytorch_model.bin").rename(folder / "adapter_model.bin")
    config, named = folder / "config.json", {"transformers_weights": "adapter_model.bin"}
    config.write_text(json.dumps(json.loads(config.read_text()) | named))
    with pytest.raises(AsrOracleError, match="are not safetensors"):
        load_pretrained(folder)


def test_a_mistyped_path_is_not_sought_on_the_hub(tiny_ctc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    assert all(map(is_pretrained, ["openai/whisper-small.en", "a/parakeet-ctc-0.6b", tiny_ctc]))
    assert not any(map(is_pretrained, ["default", "models/mine", "a/b.safetensors", "a/b/c", 3]))


def test_eval_puts_pretrained_recognizers_beside_a_model(tiny_whisper, tiny_ctc, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(CLIPS[0], 40), 16_000)
    (tmp_path / "set.csv").write_text("path,text\nlong.wav,one two\n")
    rows = asr_oracle.evaluate(tmp_path / "set.csv", ["default", tiny_whisper, tiny_ctc]).as_dicts()
    assert [row["bytes"] for row in rows[1:]] == [
        (each / "model.safetensors").stat().st_size for each in (tiny_whisper, tiny_ctc)
    ]
    assert all(row["times_real_time"] > 0 and row["reference_words"] == 2 for row in rows)
