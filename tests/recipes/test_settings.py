import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.errors import UsageError
from asr_oracle.recipes.engine.recipe import Recipe, all_recipes, find_recipe, flatten, read_recipe
from asr_oracle.recipes.engine.settings import merge_settings

RECIPE = Recipe(
    name="tidigits",
    defaults={
        "seeds": 3,
        "split": "standard",
        "labelled_frames": 40000,
        "augment": True,
        "sizes": [100, 50],
        "otn.hidden": 100,
        "otn.dropout": 0.1,
        "otn.learning_rate": 0.003,
    },
)


def settings(*assignments, config=None):
    return flatten(merge_settings(RECIPE, config, assignments))


@pytest.mark.parametrize(
    ("typed", "key", "value"),
    [
        ("seeds=5", "seeds", 5),
        ("Seeds = 5", "seeds", 5),
        ("split=Paper", "split", "paper"),
        ('split="paper"', "split", "paper"),
        ("labelled_frames=ALL", "labelled_frames", "all"),
        ("labelled-frames=20_000", "labelled_frames", 20000),
        ("labelled_frames=2e4", "labelled_frames", 20000),
        ("augment=False", "augment", False),
        ("sizes=20,10", "sizes", [20, 10]),
        ("sizes=[20, 10]", "sizes", [20, 10]),
        ("sizes=20", "sizes", [20]),
        ("otn.dropout=0", "otn.dropout", 0.0),
    ],
)
def test_a_value_as_people_type_it_gets_the_type_of_its_default(typed, key, value):
    assert settings(typed) == RECIPE.defaults | {key: value}
    assert type(settings(typed)[key]) is type(value)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("seeds=0", "seeds must be greater than or equal to 1, not"),
        ("seeds=2.5", "a valid integer"),
        ("seeds=true", "a valid integer"),
        ("seeds=", "a valid integer"),
        ("seeds", "KEY=VALUE"),
        ("split=mine", "'standard' or 'paper'"),
        ("labelled_frames=some", "a valid integer or 'all'"),
        ("otn.dropout=1", "less than or equal to 0.9"),
        ("otn.learning_rate=nan", "a finite number"),
        ("sizes=", "at least 1 item"),
        ("augment=2", "a valid boolean"),
        ("labeled_frames=9", 'did you mean "labelled_frames"'),
        ("otn.hiden=9", 'did you mean "otn.hidden"'),
        ("hidden=9", 'did you mean "otn.hidden"'),
    ],
)
def test_a_wrong_setting_is_refused_with_what_is_right(typed, message):
    with pytest.raises(UsageError, match=message):
        settings(typed)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_set_wins_over_the_config_file_which_wins_over_the_defaults(tmp_path, encoding):
    config = tmp_path / "mine.toml"
    config.write_text("seeds = 2\r\n\r\n[otn]\r\nhidden = 50\r\n", encoding=encoding)
    assert settings("seeds=1", config=config) == RECIPE.defaults | {"seeds": 1, "otn.hidden": 50}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[otn]\nhiden = 5", 'mine.toml: .* did you mean "otn.hidden"'),
        ("seeds = [1]", "mine.toml: seeds must be a valid integer"),
        ("seeds = 2002-05-12", "mine.toml: seeds must be a valid integer"),
        ("seeds: 2", "mine.toml: not TOML: .*line 1"),
    ],
)
def test_a_fault_in_the_config_file_names_the_file(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        settings(config=tmp_path / "mine.toml")


@given(st.sampled_from(list(RECIPE.defaults)) | st.text(), st.text() | st.floats().map(str))
def test_any_assignment_is_refused_or_keeps_every_type(key, value):
    try:
        merged = settings(f"{key}={value}")
    except UsageError:
        return
    assert merged.keys() == RECIPE.defaults.keys()
    for name, default in RECIPE.defaults.items():
        assert type(merged[name]) is type(default) or merged[name] == "all"


def test_a_recipe_changes_only_what_it_names_of_the_file_that_it_extends(tmp_path):
    (tmp_path / "base.toml").write_text("[recipe]\ncorpus = 'audio'\n[otn]\nhidden = 1\nepochs = 2")
    own = tmp_path / "my_recipe" / "recipe.toml"
    own.parent.mkdir()
    own.write_text("[recipe]\ndescription = 'mine'\nextends = '../base.toml'\n[otn]\nepochs = 3")
    recipe = read_recipe(own)
    assert (recipe.name, recipe.corpus) == ("my-recipe", "audio")
    assert recipe.defaults == {"otn.hidden": 1, "otn.epochs": 3}


@pytest.mark.parametrize("name", ["tidigits", "open-digits", "demo"])
def test_the_paper_s_recipes_take_the_same_three_settings(name):
    config = merge_settings(
        find_recipe(name), None, ["split=standard", "labelled_frames=all", "seeds=2"]
    )
    assert (config["split"], config["labelled_frames"], config["seeds"]) == ("standard", "all", 2)


def test_only_tidigits_has_the_paper_s_split():
    assert merge_settings(find_recipe("tidigits"), None, ["split=paper"])["split"] == "paper"
    with pytest.raises(UsageError, match="split must be 'standard'"):
        merge_settings(find_recipe("open-digits"), None, ["split=paper"])


@pytest.mark.parametrize("recipe", all_recipes(), ids=lambda recipe: recipe.name)
def test_a_recipes_defaults_pass_its_own_checks(recipe):
    restated = [f"{key}={json.dumps(value)}" for key, value in recipe.defaults.items()]
    assert merge_settings(recipe, None, restated) == merge_settings(recipe, None, [])
