"""Templates to pages, and data to JSON. Everything put into a page is escaped."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

NOT_APPLICABLE = "not applicable"
REPORT_FILES = ("report.html", "report.json")


def render(package: str, template: str, /, **context: Any) -> str:
    """Fill a template from `package`'s templates folder. It may extend this package's base.html."""
    page = _environment(package).get_template(template)
    return page.render(version=version("duosynth"), **context)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("duosynth.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(number=number, percent=percent, thousands="{:,}".format)
    return environment


def number(value: float | None, digits: int = 3) -> str:
    return NOT_APPLICABLE if value is None else f"{value:z,.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return NOT_APPLICABLE if value is None else f"{value:z.{digits}%}"


def write_pages(folder: Path, page: str, data: Mapping[str, Any]) -> None:
    """The `REPORT_FILES`."""
    write_text(folder / REPORT_FILES[0], page)
    write_json(folder / REPORT_FILES[1], data)


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    """Strict JSON: a NaN or an infinity is a fault in the caller, and raises."""
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
