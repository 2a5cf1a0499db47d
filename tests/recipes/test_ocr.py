import json
from importlib import metadata

import numpy as np
import pytest
from scipy import stats

from asr_oracle.cli import main
from asr_oracle.errors import AsrOracleError
from asr_oracle.recipes.engine.recipe import find_recipe
from asr_oracle.recipes.engine.run import run_recipe
from asr_oracle.recipes.studies.characters import fonts, networks
from asr_oracle.recipes.studies.characters.rendering import CLASSES, Characters, add_noise, render
from asr_oracle.recipes.studies.characters.scores import mcnemar_test, over_seeds
from asr_oracle.training.fit import trainer

DATA = ["data.fonts=2", "data.train=2000", "data.validation=300", "data.test=400"]
TRAINING = ["training.batch=128", "training.learning_rates=0.02"]
GRID = ["training.hidden=8,48", "training.weight_decays=0.05,0.01"]
SMALL = [*DATA, *TRAINING, *GRID, "training.epochs=3"]
BRIEF = ["experts.hidden=48", "experts.epochs=5", "students.epochs=2", "training.weight_decays=0.1"]
STUDY = [*DATA, *TRAINING, *BRIEF, "seeds=2"]


def results_of(recipe, out, settings):
    run_recipe(recipe, out, assignments=settings)
    return json.loads((out / "results.json").read_text())


def accuracy(results, model, test):
    return results["models"][model]["sets"][test]["word_accuracy"]


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("ocr")
    return out, results_of("bestnets-ocr", out, SMALL)


def test_the_recipe_uses_every_installed_font_once():
    names = [font.name for font in fonts.font_files()]
    assert len(set(names)) == len(names) == find_recipe("bestnets-ocr").defaults["data.fonts"]


def test_a_missing_font_package_is_named(monkeypatch):
    def files(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(fonts.metadata, "files", files)
    with pytest.raises(AsrOracleError, match=r"font-amatic-sc .* pip install"):
        fonts.font_files()


def test_characters_are_upright_and_decided_by_the_seed():
    sans = [font for font in fonts.font_files() if font.name == "DejaVuSans.ttf"]
    characters, again, other = (render(sans, 2500, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(characters.pixels, again.pixels)
    assert not np.array_equal(characters.pixels, other.pixels)
    assert set(characters.labels) == set(range(62))
    tee, ell, small_o, big_o = (
        characters.pixels[characters.labels == CLASSES.index(letter)].mean(0).reshape(8, 8)
        for letter in "TLoO"
    )
    assert tee[:4].sum() > 1.5 * tee[4:].sum()
    assert ell[:, :4].sum() > 1.5 * ell[:, 4:].sum()
    assert small_o[[0, 7]].sum() < 0.5 * big_o[[0, 7]].sum()


def test_noise_is_the_cube_of_a_gaussian_number_within_the_grey_scale():
    grey = Characters(np.full((2000, 64), 128, np.uint8), np.zeros(2000, int))
    noisy = add_noise(grey, 0.5, seed=0).pixels
    for level in (0, 60, 120, 135, 200, 254):
        expected = stats.norm.cdf(np.cbrt((level + 0.5 - 128) / 255), scale=0.5)
        assert (noisy <= level).mean() == pytest.approx(expected, abs=0.005)
    np.testing.assert_array_equal(add_noise(grey, 0, seed=0).pixels, grey.pixels)


@pytest.mark.parametrize(("only_a", "only_b"), [(3, 12), (40, 40), (2100, 1900)])
def test_mcnemars_test_agrees_with_scipy(only_a, only_b):
    counts = [only_a, only_b, 5000, 700]
    a, b = np.repeat([1, 0, 1, 0], counts), np.repeat([0, 1, 1, 0], counts)
    test = mcnemar_test(a.astype(bool), b.astype(bool))
    assert test["p_value"] == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)
    assert test["difference"] == pytest.approx(100 * (a.mean() - b.mean()))
    interval = stats.ttest_rel(100 * a, 100 * b).confidence_interval()
    assert test["interval"] == pytest.approx(interval, abs=1e-3)


def test_the_interval_over_three_seeds_is_students():
    seeds = [{"difference": each, "p_value": 0.5, "interval": [-1, 9]} for each in (1, 2, 3)]
    margin = 4.3027 / np.sqrt(3)  # from a table of t, with two degrees of freedom
    assert over_seeds(seeds)["interval"] == pytest.approx([2 - margin, 2 + margin], abs=1e-3)
    assert over_seeds(seeds[:1])["interval"] == [-1, 9]


def test_the_papers_five_rows_stand_beside_ours(small_run):
    _, results = small_run
    rows = results["comparisons"]
    assert [(row["a"], row["b"], row["set"], row["paper"]["difference"]) for row in rows] == [
        ("clean-expert", "mixed", "clean", 3.07),
        ("noisy-expert", "mixed", "noisy", 0.92),
        ("clean-expert", "bestnets", "clean", 2.98),
        ("noisy-expert", "bestnets", "noisy", -0.11),
        ("bestnets", "mixed", "mixed", 0.56),
    ]
    for row in rows:
        a, b = (accuracy(results, row[side], row["set"]) for side in "ab")
        assert row["difference"] == pytest.approx(a - b)
    assert results["models"]["bestnets"]["utterances"] == 800


def test_noise_costs_the_clean_expert_more_than_the_networks_that_learnt_from_it(small_run):
    _, results = small_run
    cost = {
        name: accuracy(results, name, "clean") - accuracy(results, name, "noisy")
        for name in results["models"]
    }
    assert cost.pop("clean-expert") > max(cost.values())
    assert accuracy(results, "bestnets", "mixed") > 30  # chance is 1.6


def test_the_mixed_network_and_bestnets_get_the_same_trials_and_the_best_is_kept(small_run):
    _, results = small_run
    grids = []
    for name in ("mixed", "bestnets"):
        model = results["models"][name]
        trials = model["trials"]
        grids.append(sorted((*each["hidden"], each["weight_decay"]) for each in trials))
        assert model["validation_accuracy"] == max(each["validation_accuracy"] for each in trials)
    assert grids[0] == grids[1] == [(8, 0.05), (48, 0.01), (48, 0.05)]


def test_an_expert_also_tries_two_layers(small_run):
    trials = small_run[1]["models"]["noisy-expert"]["trials"]
    assert sorted(each["hidden"] for each in trials) == [[8], [8, 8], [48]]


def test_the_report_has_both_sets_of_figures_and_sample_images(small_run):
    out, results = small_run
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "data:image/png;base64," in page
    for row in results["comparisons"]:
        assert f">{row['difference']:+.2f} (" in page
        assert f">{row['paper']['difference']:+.2f}<" in page


def test_each_expert_labels_its_own_domain_alone():
    class Constant:
        def __init__(self, value):
            self.network, self.outputs = self, lambda pixels: np.full((len(pixels), 62), value)

    pools = [Characters(np.full((n, 64), n, np.uint8), np.zeros(n, int)) for n in (2, 3)]
    lesson = networks.relabelled([Constant(2), Constant(3)], pools)
    assert list(lesson.targets[:, 0]) == list(lesson.characters.pixels[:, 0]) == [2, 2, 3, 3, 3]


def test_a_killed_run_carries_on_to_the_same_results(small_run, tmp_path, monkeypatch):
    save, epochs = trainer.save_checkpoint, []

    def save_then_stop(*arguments):
        save(*arguments)
        epochs.append(arguments[0])
        if len(epochs) == 40:  # in the middle of the mixed network's second trial
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "save_checkpoint", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        results_of("bestnets-ocr", tmp_path, SMALL)
    assert results_of("bestnets-ocr", tmp_path, SMALL) == small_run[1]
    assert len(epochs) == 3 * (6 + 6 + 3 + 3)  # no epoch was trained twice


@pytest.mark.parametrize(
    ("recipe", "setting", "reason"),
    [
        ("bestnets-ocr", "training.hiden=4", '"training.hidden"'),
        ("bestnets-ocr", "data.train=1e9", "the limit is 2,000,000"),
        ("ocr-noise-levels", "data.noise=0.5,0.5", "two different levels"),
        ("ocr-no-decoding", "data.train=100", "more than data.train"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(recipe, setting, reason, tmp_path, capsys):
    assert main(["recipe", recipe, "--out", str(tmp_path / "run"), "--set", setting]) == 2
    assert reason in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_more_noise_is_harder_at_every_level(tmp_path):
    results = results_of("ocr-noise-levels", tmp_path, [*STUDY, "data.noise=0.7,0,0.45"])
    by_level = [accuracy(results, "bestnets", f"noise-{level}") for level in (0, 0.45, 0.7)]
    assert by_level == sorted(by_level, reverse=True)
    assert all(len(row["seeds"]) == 2 for row in results["comparisons"])
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_gaussians_find_the_noisy_characters_and_chance_does_not(tmp_path):
    results = results_of("ocr-found-domains", tmp_path, [*STUDY, "seeds=1"])
    assert results["adjusted_rand_index_of_gaussians"][0] > 0.5
    assert abs(results["adjusted_rand_index_of_random"][0]) < 0.01


def test_every_change_to_bestnets_makes_another_network(tmp_path):
    results = results_of("ocr-clean-gap", tmp_path, [*STUDY, "seeds=1"])
    changes = [row for row in results["comparisons"] if row["set"] == "clean"]
    assert len(changes) == 9
    assert all(row["seeds"][0]["only_a"] + row["seeds"][0]["only_b"] for row in changes)


def test_an_otn_learns_characters_that_have_no_labels(tmp_path):
    settings = [*DATA, "seeds=1", "labelled=500", "training.weight_decays=0.1", "otn.epochs=15"]
    results = results_of("ocr-no-decoding", tmp_path, [*settings, "oracle.epochs=20"])
    oracle, otn = (results["models"][name]["word_accuracy"] for name in ("oracle", "otn"))
    assert oracle > 30
    assert otn == pytest.approx(oracle, abs=5)
