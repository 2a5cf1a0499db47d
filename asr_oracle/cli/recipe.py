"""asr-oracle recipe"""

from pathlib import Path

import click

from asr_oracle.cli.messages import note
from asr_oracle.recipes.engine.recipe import all_recipes


class _ListsRecipes(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Recipes"):
            formatter.write_dl([(recipe.name, recipe.description) for recipe in all_recipes()])


@click.command("recipe", cls=_ListsRecipes)
@click.argument("name")
@click.argument("corpus_folder", required=False, type=Path)
@click.option("--out", required=True, type=Path, metavar="DIR", help="The run's folder.")
@click.option("--config", type=Path, metavar="FILE", help="A TOML file of settings to change.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@click.option(
    "--reuse",
    multiple=True,
    type=Path,
    metavar="DIR",
    help="Another run's folder. Steps with the same data and settings are copied from it.",
)
def command(
    name: str,
    corpus_folder: Path | None,
    out: Path,
    config: Path | None,
    assignments: tuple[str, ...],
    reuse: tuple[Path, ...],
) -> int:
    """Run a whole experiment. After an interruption, the same command carries on."""
    from asr_oracle.recipes.engine.run import run_recipe

    run = run_recipe(name, out, corpus_folder, config, assignments, reuse)
    if (table := out / "table.md").is_file():
        click.echo(table.read_text(encoding="utf-8"), nl=False)
    note(f"The results are in {out}")
    return 1 if run.failed_inputs else 0
