"""Self-contained HTML pages, from Jinja templates that escape every value."""

import base64
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render_page(template: str, **values: object) -> str:
    """`template` is a path within the package. It extends display/page.html."""
    page = _environment().get_template(template).render(values)
    # A file name that is not valid UTF-8 must not keep the page from being saved.
    return page.encode(errors="backslashreplace").decode()


@cache
def _environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment
