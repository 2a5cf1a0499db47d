"""The speech recipes from end to end, on a few minutes of synthetic speech."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

from asr_oracle.cli import main
from asr_oracle.model.file import read_model
from asr_oracle.recipes.corpus import Corpus
from asr_oracle.recipes.demo.synthesizer import VOCABULARY, Voice, say
from asr_oracle.recipes.engine import Run, all_recipes, find_recipe, merge_settings
from asr_oracle.recipes.paper.bench import Bench, Material, draw_evenly, with_doubled_words
from asr_oracle.training.augment.mixes import usual_augmenter
from asr_oracle.training.augment.scenes import augmented
from asr_oracle.training.read.clips import Clip, frames_in

CODES = dict(zip(VOCABULARY, "zo123456789", strict=True))
QUICK = {
    "seeds": 1,
    "labelled_frames": 3000,
    "network.least_epoch_frames": 1,
    "network.batch_frames": 256,
    **{f"{model}.epochs": 3 for model in ("oracle", "baseline", "otn")},
}
BRIEF_JITTER = {f"augmentation.{key}": 1 for key in ("labelled_copies", "pool_copies", "epochs")}
TINY_DEMO = {"speakers.train": 8, "speakers.dev": 1, "speakers.test": 1, "strings_per_speaker": 5}


def arguments(name, corpus, out, **settings):
    changes = [f"--set={key}={value}" for key, value in (QUICK | settings).items()]
    return ["recipe", name, *([str(corpus)] if corpus else []), "--out", str(out), *changes]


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
    settings = {"seeds": 2, "network.least_epoch_frames": 9000} | BRIEF_JITTER
    return folder / "out", main(arguments("tidigits", folder / "CD", folder / "out", **settings))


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


def test_the_otn_decodes_with_its_oracles_priors(tidigits_run):
    oracle, otn = (
        read_model(tidigits_run[0] / f"{name}.safetensors") for name in ("oracle", "otn")
    )
    np.testing.assert_allclose(otn.log_priors, oracle.log_priors, atol=1e-5)


def test_only_the_otn_learns_from_more_than_the_labelled_frames(tidigits_run):
    models = results(tidigits_run[0])["models"]
    frames = {name: figures["training_frames"] for name, figures in models.items()}
    assert frames["oracle"] == frames["baseline"] == pytest.approx(3000, abs=250)
    assert frames["otn"] > 2 * frames["baseline"]
    assert frames["oracle-augmented"] == frames["baseline-augmented"] > 1.8 * frames["baseline"]


def test_augmented_models_are_compared_only_with_each_other(tidigits_run):
    comparisons = results(tidigits_run[0])["comparisons"]
    kinds = {
        (each["a"].endswith("augmented"), each["b"].endswith("augmented")) for each in comparisons
    }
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


def test_a_killed_run_carries_on_to_the_same_result(tmp_path):
    settings = TINY_DEMO | {"otn.epochs": 6}
    whole, broken = (arguments("demo", None, tmp_path / name, **settings) for name in "ab")
    with subprocess.Popen([sys.executable, "-m", "asr_oracle", *broken]) as process:
        while not (tmp_path / "b/steps/seed-1/otn/epoch-2.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (tmp_path / "b" / "results.json").exists()
    assert main(broken) == main(whole) == 0
    for name in ("results.json", "otn.safetensors", "baseline.safetensors"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert "synthetic speech" in (tmp_path / "a" / "table.md").read_text()


def test_a_forest_teaches_from_a_pool_of_jittered_and_sampled_speech(tmp_path):
    settings = {"oracle.kind": "forest", "pool.jittered_copies": 1, "pool.sampled_seconds": 30}
    settings |= TINY_DEMO | {"network.output": "sigmoid", "labelled_frames": 1500}
    assert main(arguments("demo", None, tmp_path, **settings)) == 0
    rows = map(json.loads, (tmp_path / "train.jsonl").read_text().splitlines())
    seconds = sum(soundfile.info(tmp_path / row["audio_filepath"]).duration for row in rows)
    frames = results(tmp_path)["models"]["otn"]["training_frames"]
    assert frames == pytest.approx(100 * 2 * (seconds + 30), rel=0.05)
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
        out = tmp_path_factory.mktemp(name)
        assert main([*arguments(name, folder, out, **settings), *earlier]) == 0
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
    assert light["otn-10"]["training_frames"] == pool + labelled
    assert light["otn-10"] != heavy["otn-10"]


def test_a_match_is_the_smallest_otn_within_the_tolerance(question):
    found, _ = question(
        "otn-match", **{"sizes.ensemble": 1, "sizes.mixture": "20,50"}, tolerance=99
    )
    errors = {name: figures["digit_error"] for name, figures in found["models"].items()}
    assert errors["ensemble-otn-1"] > errors["ensemble"]
    assert found["fewest_hidden_nodes"] == {"ensemble": 1, "mixture": 20}


def test_the_gain_question_changes_one_thing_at_a_time(question):
    found, out = question("otn-gain", **BRIEF_JITTER)
    frames = {name: figures.get("training_frames") for name, figures in found["models"].items()}
    assert frames["otn-labelled-frames"] == frames["baseline"] < frames["otn"]
    assert frames["otn-top-class"] == frames["otn"]
    for name in ("baseline", "otn"):
        assert frames[f"{name}-augmented"] == pytest.approx(2 * frames[name], rel=0.05)
    otn, top_class = (read_model(out / f"{name}.safetensors") for name in ("otn", "otn-top-class"))
    assert not np.array_equal(otn.network.layers[0].weights, top_class.network.layers[0].weights)


def test_each_closeness_measure_picks_its_own_best_epoch(question):
    found, _ = question("otn-closeness")
    [epochs], models = found["epochs"], found["models"]
    closest = min(epochs, key=lambda row: row["mean_error"])
    assert models["by-mean-error"]["epoch"] == closest["epoch"]
    assert models["by-mean-error"]["digit_error"] == closest["test_digit_error"]
    assert models["best-in-hindsight"]["digit_error"] == min(
        each["digit_error"] for each in models.values()
    )


def test_a_baseline_hears_jittered_copies_whenever_its_otn_does(question):
    plain, changed = (
        question("otn-size", sizes=10, **{"pool.jittered_copies": copies})[0]["models"]
        for copies in (0, 1)
    )
    for name in ("otn-10", "baseline-10"):
        frames = plain[name]["training_frames"]
        assert changed[name]["training_frames"] == pytest.approx(2 * frames, rel=0.05)


def test_oracles_share_jittered_copies_and_each_copy_has_its_own_oracles_targets(tmp_path):
    rng, clips = np.random.default_rng(0), [Clip(samples) for _, samples in strings(0)]
    speech = Material("speech", lambda: clips)
    with Run(find_recipe("demo"), {}, tmp_path) as run:
        bench, features = Bench(run, Corpus({}, {}, {}, ""), ""), []
        for oracle in "ab":
            taught = [replace(each, targets=rng.random((each.frames, 3))) for each in clips]
            copies = bench.with_jittered_copies(Material(oracle, taught.copy), 2, 1, speech).clips()
            expected = augmented(taught, usual_augmenter(), 2, 1)
            for ours, theirs in zip(copies[len(clips) :], expected, strict=True):
                assert (ours.features == theirs.features).all()
                assert (ours.targets == theirs.targets).all()
                assert ours.labels is None
            features.append(copies[-1].features)
    assert features[0] is features[1]


def test_an_encoder_is_a_kind_of_oracle_for_the_digits_too(question, whisper):
    settings = {"oracle.kind": "encoder", "encoder.name": whisper, "encoder.epochs": 1}
    found, out = question("open-digits", **settings, **BRIEF_JITTER)
    assert found["models"]["oracle"] == found["models"]["oracle-augmented"]  # it hears no copies
    assert f"a head on {whisper}" in read_model(out / "otn-augmented.safetensors").card["oracle"]


def test_dev_gains_a_copy_of_every_fourth_clip_with_a_word_said_twice():
    samples, labels = np.arange(528, dtype="f4"), np.array([0, 1, 2, 3, 4, 0])
    clip = Clip(samples, ("one", "two"), labels=labels, spans=np.array([[1, 3], [3, 5]]))
    first, second = with_doubled_words([clip] * 8)[8:]
    assert (first.words, second.words) == (("one", "one", "two"), ("one", "two", "two"))
    assert second.labels.tolist() == [0, 1, 2, 3, 4, 3, 4, 0]
    assert second.samples.tolist() == [*range(400), *range(240, 528)]
    assert second.frames == 8


def test_the_experts_divide_the_frames_that_the_mixed_network_has(question):
    found, out = question("bestnets-speech")
    frames = {name: figures["training_frames"] for name, figures in found["models"].items()}
    assert frames["clean-expert"] + frames["noisy-expert"] == frames["noise-mixed"]
    assert frames["adults-expert"] + frames["children-expert"] == frames["age-mixed"]
    assert frames["age-bestnets"] == frames["noise-bestnets"] > frames["age-mixed"]
    oracle = read_model(out / "noise-bestnets.safetensors").card["oracle"]
    assert "clean-expert" in oracle and "noisy-expert" in oracle


def test_the_labelled_frames_are_shared_evenly_as_far_as_each_set_lasts():
    sets = {
        name: [Clip(stored=np.zeros((10, 26)))] * count
        for name, count in {"a": 99, "b": 2, "c": 50}.items()
    }
    drawn = draw_evenly(sets, 300, seed=1)
    assert {name: frames_in(clips) for name, clips in drawn.items()} == {
        "a": 140,
        "b": 20,
        "c": 140,
    }


@pytest.mark.parametrize("recipe", all_recipes(), ids=lambda recipe: recipe.name)
def test_a_recipes_defaults_pass_its_own_checks(recipe):
    assert recipe.allowed.keys() <= recipe.defaults.keys()
    restated = [f"{key}={json.dumps(value)}" for key, value in recipe.defaults.items()]
    assert merge_settings(recipe, None, restated) == merge_settings(recipe, None, [])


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
