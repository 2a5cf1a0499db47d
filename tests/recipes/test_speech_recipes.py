"""The speech recipes from end to end, on a few minutes of synthetic speech."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile
import soxr

from asr_oracle.cli import main
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.model.file import read_model
from asr_oracle.recipes.corpus import Corpus
from asr_oracle.recipes.demo.synthesizer import VOCABULARY, Voice, say
from asr_oracle.recipes.engine.recipe import find_recipe
from asr_oracle.recipes.engine.settings import merge_settings
from asr_oracle.recipes.paper.method import Method
from asr_oracle.training.augment.sounds import make_sounds
from asr_oracle.training.read.clips import frames_in

CODES = dict(zip(VOCABULARY, "zo123456789", strict=True))
QUICK = {
    "seeds": 1,
    "labelled_frames": 3000,
    "labelled_copies": 1,
    "network.least_epoch_frames": 1,
    "network.batch_frames": 256,
    **{f"{model}.epochs": 2 for model in ("oracle", "baseline", "otn")},
    "otn.sequence_epochs": 1,
}
FEW_SOUNDS = make_sounds(1, 0)
TINY_DEMO = {"speakers.train": 8, "speakers.dev": 1, "speakers.test": 1, "strings_per_speaker": 5}


def arguments(name, corpus, out, **settings):
    changes = [f"--set={key}={value}" for key, value in (QUICK | settings).items()]
    return ["recipe", name, *([str(corpus)] if corpus else []), "--out", str(out), *changes]


def quickly(call):
    """Without most of the music and clatter, which would outlast so small a corpus."""
    with mock.patch("asr_oracle.training.augment.stage._sounds", lambda *_: FEW_SOUNDS):
        return main(call)


def results(out):
    return json.loads((out / "results.json").read_text())


def strings(speaker):
    """Every word once, in four strings."""
    rng = np.random.default_rng(speaker)
    voice = Voice.invent(rng)
    for words in np.array_split(rng.permutation(VOCABULARY), 4):
        yield words.tolist(), say(words, voice, rng)


@pytest.fixture(scope="module")
def tidigits_run(tmp_path_factory):
    """A copy from CD in miniature, with one damaged recording."""
    folder = tmp_path_factory.mktemp("tidigits")
    homes = ["TRAIN/MAN"] * 12 + ["TRAIN/GIRL"] * 2 + ["TEST/WOMAN"] * 2 + ["TEST/BOY"]
    for speaker, home in enumerate(homes):
        for words, samples in strings(speaker):
            name = "".join(CODES[word] for word in words).upper()
            path = folder / "CD" / home / f"A{chr(65 + speaker)}" / f"{name}A.WAV"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, soxr.resample(samples, 8000, 20000), 20000, format="NIST")
    (folder / "CD/TRAIN/MAN/AA/9B.WAV").write_bytes(b"NIST_1A\n")
    settings = {"seeds": 2, "network.least_epoch_frames": 9000} | {"plain.epochs": 3}
    return folder / "out", quickly(arguments("tidigits", folder / "CD", folder / "out", **settings))


def test_a_damaged_recording_is_left_out_and_the_run_still_ends(tidigits_run):
    out, status = tidigits_run
    assert status == 1
    manifests = [(out / f"{split}.jsonl").read_text() for split in ("train", "dev", "test")]
    assert [len(text.splitlines()) for text in manifests] == [48, 8, 12]


def test_the_papers_three_models_learn_and_have_the_papers_sizes(tidigits_run):
    out, _ = tidigits_run
    for name, hidden in {"oracle": 200, "otn": 100, "baseline": 100}.items():
        assert read_model(out / f"{name}.safetensors").network.hidden == [hidden]
        assert results(out)["models"][name]["word_accuracy"] > 50
    assert '"oracle" of the same run' in read_model(out / "otn.safetensors").card["oracle"]


def test_the_plain_otn_decodes_with_its_oracles_priors(tidigits_run):
    oracle, otn = (
        read_model(tidigits_run[0] / f"{name}-plain.safetensors") for name in ("oracle", "otn")
    )
    np.testing.assert_allclose(otn.log_priors, oracle.log_priors, atol=1e-5)


def test_only_the_otn_learns_from_more_than_the_labelled_frames(tidigits_run):
    models = results(tidigits_run[0])["models"]
    frames = {name: figures["training_frames"] for name, figures in models.items()}
    assert frames["oracle"] == frames["baseline"] == pytest.approx(3000, abs=250)
    assert frames["otn"] > 2 * frames["baseline"]


def test_plain_rows_are_compared_only_with_each_other(tidigits_run):
    comparisons = results(tidigits_run[0])["comparisons"]
    kinds = {(each["a"].endswith("plain"), each["b"].endswith("plain")) for each in comparisons}
    assert kinds == {(False, False), (True, True)}
    assert {each["set"] for each in comparisons} == {"pooled", "adults", "children"}


@pytest.mark.parametrize("seed", [1, 2])
def test_eval_and_score_give_the_figures_that_the_recipe_reports(tidigits_run, capsys, seed):
    out, _ = tidigits_run
    reported = results(out)["models"]["otn"]["seeds"][seed - 1]
    test, model = str(out / "test.jsonl"), str(out / f"seed-{seed}" / "otn.safetensors")
    hypotheses = str(out / f"seed-{seed}" / "otn.hypotheses.txt")
    for call in (["eval", test, "--model", model], ["score", test, hypotheses]):
        capsys.readouterr()
        assert main([*call, "--format", "json"]) == 0
        found = json.loads(capsys.readouterr().out.splitlines()[0])
        for key in ("utterances", "substitutions", "deletions", "insertions", "word_accuracy"):
            assert found[key] == pytest.approx(reported[key], abs=0.01)


def test_a_killed_run_carries_on_to_the_same_result(tmp_path, capsys):
    settings = TINY_DEMO | {"otn.epochs": 4, "labelled_frames": 1200}
    whole, broken = (arguments("demo", None, tmp_path / name, **settings) for name in "ab")
    with subprocess.Popen([sys.executable, "-m", "asr_oracle", *broken]) as process:
        while not (tmp_path / "b/steps/seed-1/otn/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (tmp_path / "b" / "results.json").exists()
    assert main(broken) == main(whole) == 0
    for name in ("results.json", "otn.safetensors", "baseline.safetensors"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    table = (tmp_path / "a" / "table.md").read_text()
    assert "synthetic speech" in table and "| parameters" in table
    assert (
        table.splitlines()[-2].startswith("The OTN made") and "chance (p" in table.splitlines()[-1]
    )
    assert "demo: step 2 of 3: seed-1/otn" in capsys.readouterr().err


def test_a_forest_teaches_sigmoids_and_is_not_saved(tmp_path):
    settings = TINY_DEMO | {"oracle.kind": "forest", "network.output": "sigmoid"}
    assert quickly(arguments("demo", None, tmp_path, **settings, labelled_frames=800)) == 0
    assert read_model(tmp_path / "otn.safetensors").network.output == "sigmoid"
    assert not (tmp_path / "oracle.safetensors").exists()


@pytest.fixture(scope="module")
def question(tmp_path_factory):
    """Runs a recipe on the open corpora in miniature, with the steps of the runs before it."""
    folder, earlier = tmp_path_factory.mktemp("open"), []
    speakers = iter(range(100))
    for name in ("an4", "fsdd", "commands", "ocean"):
        for split, count in {"train": 2, "dev": 1, "test": 1}.items():
            with (folder / f"{name}-digits-{split}.jsonl").open("w") as manifest:
                for speaker in (next(speakers) for _ in range(count)):
                    for take, (words, samples) in enumerate(strings(speaker)):
                        soundfile.write(folder / f"{speaker}-{take}.wav", samples, 8000)
                        row = {"audio_filepath": f"{speaker}-{take}.wav", "text": " ".join(words)}
                        print(json.dumps(row | {"speaker": f"s{speaker}"}), file=manifest)

    def ask(name, **settings):
        out, settings = tmp_path_factory.mktemp(name), {"labelled_frames": 1500} | settings
        assert quickly([*arguments(name, folder, out, **settings), *earlier]) == 0
        earlier.append(f"--reuse={out}")
        assert all(plot.read_bytes()[1:4] == b"PNG" for plot in out.glob("plot*.png"))
        assert any(out.glob("plot*.png"))
        return results(out), out

    return ask


def test_the_size_question_has_an_otn_and_a_baseline_of_each_size(question):
    found, _ = question("otn-size", sizes="100,10")
    sizes = {name: figures["hidden"] for name, figures in found["models"].items()}
    assert sizes == {
        "oracle": 200,
        "otn-100": 100,
        "baseline-100": 100,
        "otn-10": 10,
        "baseline-10": 10,
    }


def test_the_chained_otn_is_taught_by_the_middle_one(question):
    _, out = question("otn-chain")
    assert "100 hidden" in read_model(out / "chained.safetensors").card["oracle"]
    card = read_model(out / "direct.safetensors").card
    assert "200 hidden" in card["oracle"]
    assert "never saw TIDIGITS" in card["description"]


def test_true_labels_bring_the_labelled_frames_into_the_pool_and_count_by_their_weight(question):
    plain, light, heavy = (
        question("otn-size", sizes=10, **{"otn.true_label_weight": weight})[0]["models"]
        for weight in (0, 0.1, 0.9)
    )
    pool, labelled = (plain[name]["training_frames"] for name in ("otn-10", "oracle"))
    assert light["otn-10"]["training_frames"] == pytest.approx(pool + labelled, rel=0.1)
    assert light["otn-10"] != heavy["otn-10"]


def test_a_match_is_the_smallest_otn_within_the_tolerance(question):
    found, _ = question(
        "otn-match", **{"sizes.ensemble": 1, "sizes.mixture": "20,50"}, tolerance=99
    )
    errors = {name: figures["digit_error"] for name, figures in found["models"].items()}
    assert errors["ensemble-otn-1"] > errors["ensemble"]
    assert found["fewest_hidden_nodes"] == {"ensemble": 1, "mixture": 20}


def test_the_gain_question_changes_one_thing_at_a_time(question):
    found, out = question("otn-gain")
    frames = {name: figures.get("training_frames") for name, figures in found["models"].items()}
    assert frames["otn-labelled-frames"] <= frames["baseline"] < frames["otn"]
    variants = [name for name in frames if name.startswith("otn")]
    steps = [json.loads((out / f"steps/seed-1/{x}/done.json").read_text()) for x in variants]
    assert len({each["result"]["history"][-1]["loss"] for each in steps}) == len(variants) == 6


def test_each_closeness_measure_picks_its_own_best_epoch(question):
    found, _ = question("otn-closeness")
    [epochs], models = found["epochs"], found["models"]
    closest = min(epochs, key=lambda row: row["mean_error"])
    assert models["by-mean-error"]["epoch"] == closest["epoch"]
    assert models["by-mean-error"]["digit_error"] == closest["test_digit_error"]
    assert models["best-in-hindsight"]["digit_error"] == min(
        each["digit_error"] for each in models.values()
    )


def method_of(*assignments, **sizes):
    train = {
        name: [Utterance(f"{name}{at}", Path(), ("one",), duration=0.1) for at in range(count)]
        for name, count in sizes.items()
    }
    settings = merge_settings(find_recipe("tidigits"), None, assignments)
    return Method(Corpus(train, {}, {}, ""), settings, 1)


def test_tidigits_has_the_best_method_by_default_and_the_papers_as_a_setting():
    method = method_of(adults=10_000)
    best, plain = (each.otn(each.oracle()) for each in (method, method.plain()))
    assert best.fit.sequence_epochs and best.augmentation.copies and best.targets.path_share
    assert plain.fit.sequence_epochs == plain.augmentation.copies == plain.targets.path_share == 0
    assert (plain.network.output, plain.fit.optimizer) == ("sigmoid", "sgd")
    assert {each.words for each in best.pool[""]} == {None}


def test_a_baseline_hears_augmented_copies_whenever_its_otn_does():
    method = method_of("labelled_copies=0", "pool.jittered_copies=2", adults=10_000)
    assert method.baseline().augmentation.copies == 3
    assert method.otn(method.oracle()).augmentation.copies == 3


def test_an_encoder_is_a_kind_of_oracle_for_the_digits_too(question, whisper):
    settings = {"oracle.kind": "encoder", "encoder.name": whisper, "encoder.epochs": 1}
    settings["plain.seeds"] = 0
    found, out = question("open-digits", **settings)
    assert "oracle" in found["models"] and not (out / "oracle.safetensors").exists()
    assert f"a head on {whisper}" in read_model(out / "otn.safetensors").card["oracle"]


def test_the_experts_divide_the_frames_that_the_mixed_network_has(question):
    found, out = question("bestnets-speech")
    frames = {name: figures["training_frames"] for name, figures in found["models"].items()}
    assert frames["clean-expert"] + frames["noisy-expert"] == frames["noise-mixed"]
    assert frames["adults-expert"] + frames["children-expert"] == frames["age-mixed"]
    assert min(frames["age-bestnets"], frames["noise-bestnets"]) > frames["age-mixed"]
    oracle = read_model(out / "noise-bestnets.safetensors").card["oracle"]
    assert "clean-expert" in oracle and "noisy-expert" in oracle


def test_the_labelled_frames_are_shared_evenly_as_far_as_each_set_lasts():
    drawn = method_of("labelled_frames=300", a=99, b=2, c=50).labelled
    assert {name: frames_in(clips) for name, clips in drawn.items()} == {
        "a": 140,
        "b": 20,
        "c": 140,
    }


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        (["demo", "--set", "labeled_frames=9"], 2, 'did you mean "labelled_frames"'),
        (["tidigit", "."], 2, 'the nearest is "tidigits"'),
        (["tidigits"], 2, "needs CORPUS_FOLDER"),
        (["tidigits", "."], 1, "not TIDIGITS"),
        (["demo"], 1, "needs the extra 'train'"),
    ],
)
def test_without_torch_a_wrong_call_gets_one_line_and_no_folder(tmp_path, call, status, message):
    lacking = "import sys; sys.modules.update(torch=None, scipy=None, sklearn=None)"
    program = f"{lacking}; from asr_oracle.cli import main; exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", program, "recipe", *call, "--out", "out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, message in line) == (status, True), line
    assert not (tmp_path / "out").exists()
