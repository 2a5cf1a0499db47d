"""The one engine that runs every recipe. It checks the settings and the folder, then imports it."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.recipes.engine.recipe import Recipe, all_recipes, find_recipe
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.engine.settings import Config, merge_settings

__all__ = ["Config", "Recipe", "Run", "all_recipes", "find_recipe", "run_recipe"]


def run_recipe(
    name: str,
    out: Path,
    corpus: Path | None = None,
    config_file: Path | None = None,
    assignments: Sequence[str] = (),
    reuse: Sequence[Path] = (),
) -> Run:
    """Run a recipe into `out`, or carry on where an earlier run of it stopped."""
    recipe = find_recipe(name)
    config = merge_settings(recipe, config_file, assignments)
    _check_corpus(recipe, corpus)
    with Run(recipe, config, out, corpus, reuse) as run:
        if run.is_outdated and (out / "results.json").exists():
            run.say("an earlier release finished this run; give another --out to build it anew")
        else:
            resolve_name(recipe.run)(run)
    return run


def _check_corpus(recipe: Recipe, corpus: Path | None) -> None:
    if corpus is None:
        if recipe.corpus:
            raise UsageError(f"recipe {recipe.name} needs CORPUS_FOLDER: {recipe.corpus}")
    elif not recipe.corpus:
        raise UsageError(f"recipe {recipe.name} makes its own data; leave out {corpus}")
    elif not corpus.is_dir():
        cause = "not a folder" if corpus.exists() else "no such folder"
        raise AsrOracleError(f"{corpus}: {cause}; recipe {recipe.name} needs {recipe.corpus}")
