import json
import shutil
from contextvars import Context
from dataclasses import replace
from pathlib import Path

import pytest

from asr_oracle.cli import main
from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.files.records import write_record
from asr_oracle.recipes.engine.recipe import Recipe
from asr_oracle.recipes.engine.run import Run

CONFIG = {"seeds": 1, "otn": {"hidden": 100}}
TOY, OTHER = Recipe("toy", {}), Recipe("other", {})
VERSION_1 = Path(__file__).parents[1] / "formats" / "run-v1"


def never(folder):
    raise AssertionError("a finished step ran again")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def finish(out, inputs=("one two",)):
    with Run(TOY, CONFIG, out) as run:
        run.record_inputs("the corpus", inputs)
        run.step("seed-1/otn", lambda folder: (folder / "model").write_text("weights"), [100])


def test_a_finished_step_is_not_run_again_and_gives_the_same_result(tmp_path):
    with Run(TOY, CONFIG, tmp_path) as run:
        first = run.step("a", lambda folder: {"pair": (1, 2)}, 0)
    with Run(TOY, CONFIG, tmp_path) as run:
        assert run.step("a", never, 0) == first == {"pair": [1, 2]}


def test_an_interrupted_step_finds_what_it_had_saved(tmp_path):
    def interrupted(folder):
        (folder / "checkpoint").write_text("epoch 3")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Run(TOY, CONFIG, tmp_path) as run:
        run.step("a", interrupted, 0)
    with Run(TOY, CONFIG, tmp_path) as run:
        assert run.step("a", lambda folder: (folder / "checkpoint").read_text(), 0) == "epoch 3"


@pytest.mark.parametrize(
    ("recipe", "config", "message"),
    [
        (TOY, {"seeds": 1, "otn": {"hidden": 50}}, "otn.hidden is 100 there, 50 here"),
        (OTHER, CONFIG, "another recipe, toy"),
    ],
)
def test_a_folder_of_another_run_is_refused_and_untouched(tmp_path, recipe, config, message):
    finish(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=message):
        Run(recipe, config, tmp_path)
    assert contents(tmp_path) == before


def test_inputs_may_move_but_not_change(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"sound")
    finish(tmp_path / "out", [tmp_path / "a.wav"])
    moved = (tmp_path / "a.wav").rename(tmp_path / "b.wav")
    finish(tmp_path / "out", [moved])
    moved.write_bytes(b"noise")
    with pytest.raises(UsageError, match="the corpus has changed"):
        finish(tmp_path / "out", [moved])


def test_a_folder_of_someone_elses_files_is_refused_but_a_log_and_a_config_are_not(tmp_path):
    (tmp_path / "run.log").touch()
    (tmp_path / "mine.toml").touch()
    Run(TOY, CONFIG, tmp_path)
    (tmp_path / "results.json").write_text("{}")
    with pytest.raises(UsageError, match=r"holds results\.json"):
        Run(TOY, CONFIG, tmp_path)


def test_a_run_that_fails_before_its_first_step_leaves_no_folder(tmp_path):
    with pytest.raises(AsrOracleError, match=r"gone\.wav"):
        finish(tmp_path / "out", [tmp_path / "gone.wav"])
    assert not (tmp_path / "out").exists()


def test_two_runs_cannot_work_in_one_folder(tmp_path):
    with Run(TOY, CONFIG, tmp_path) as run:
        run.path("results.json")
        with pytest.raises(UsageError, match="another run is writing it"):
            Context().run(Run(TOY, CONFIG, tmp_path).path, "results.json")


def test_a_step_is_reused_only_where_all_that_it_depends_on_is_the_same(tmp_path):
    finish(tmp_path / "old")
    with Run(OTHER, {}, tmp_path / "same", reuse=[tmp_path / "old"]) as run:
        run.step("seed-1/otn", never, [100])
        assert (run.step_folder("seed-1/otn") / "model").read_text() == "weights"
    with Run(OTHER, {}, tmp_path / "different", reuse=[tmp_path / "old"]) as run:
        assert run.step("seed-1/otn", lambda folder: "fresh", [50]) == "fresh"


@pytest.mark.parametrize("name", ["run-v1", "run-v2"])
def test_a_folder_of_each_format_is_resumed(tmp_path, name):
    with Run(TOY, CONFIG, shutil.copytree(VERSION_1.with_name(name), tmp_path / "out")) as run:
        run.record_inputs("the corpus", ["one two"])
        assert run.step("seed-1/otn", never, [100]) == len("weights")


@pytest.mark.parametrize(
    ("text", "message"), [(json.dumps({"version": 3}), "newer release"), ('{"vers', "damaged")]
)
def test_a_newer_or_damaged_folder_is_refused(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(AsrOracleError, match=message):
        Run(TOY, CONFIG, tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new"), [("model", "weights", "weighty"), ("done.json", '": 7', '": 8')]
)
def test_a_damaged_step_is_named_and_done_again(tmp_path, name, old, new):
    finish(tmp_path)
    path = tmp_path / "steps/seed-1/otn" / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.warns(AsrOracleWarning, match=f"{name}: damaged; starting again"):
        finish(tmp_path)
    with Run(TOY, CONFIG, tmp_path) as run:
        assert run.step("seed-1/otn", never, [100]) == len("weights")
    assert path.with_name("model").read_text() == "weights"


def test_a_setting_that_is_newer_than_the_folder_must_have_its_default(tmp_path):
    finish(tmp_path)
    newer = replace(TOY, defaults={"encoder": ""})
    Run(newer, CONFIG | {"encoder": ""}, tmp_path)
    with pytest.raises(UsageError, match="encoder is"):
        Run(newer, CONFIG | {"encoder": "whisper"}, tmp_path)


def test_an_earlier_releases_steps_are_kept_where_they_have_to_be_done_again(tmp_path):
    out = shutil.copytree(VERSION_1, tmp_path / "out")
    (out / "toy.safetensors").write_text("the old model")
    for work in (lambda folder: "fresh", never):
        with Run(TOY, {"hours": 3}, out) as run:
            assert run.step("seed-1/otn", work, "another method") == "fresh"
    assert (out / "earlier/toy.safetensors").read_text() == "the old model"
    assert (out / "earlier/steps/seed-1/otn/model").read_text() == "weights"


def test_a_run_that_an_earlier_release_finished_is_shown_and_left_as_it_is(tmp_path, capsys):
    write_record(tmp_path / "run.json", {"recipe": "demo", "config": {"seeds": 1}, "inputs": {}})
    (tmp_path / "results.json").write_text("{}")
    (tmp_path / "table.md").write_text("its table")
    before = contents(tmp_path)
    assert main(["recipe", "demo", "--out", str(tmp_path)]) == 0
    assert (capsys.readouterr().out, contents(tmp_path)) == ("its table", before)


def test_a_step_whose_inputs_have_changed_is_done_again(tmp_path):
    finish(tmp_path)
    with Run(TOY, CONFIG, tmp_path) as run, pytest.warns(AsrOracleWarning, match="have changed"):
        assert run.step("seed-1/otn", lambda folder: list(folder.iterdir()), [50]) == []
