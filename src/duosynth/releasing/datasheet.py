"""The page that travels with the synthetic table. It holds nothing private."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from duosynth.evaluation.results import Evaluation
from duosynth.report import wording
from duosynth.report.subject import Subject
from duosynth.synthesizer.model import Model


@dataclass(frozen=True)
class Handover:
    """What the recipient could work out from the synthetic file alone."""

    subject: Subject
    class_rows: Mapping[str, int]


class _Markdown(str):
    """Text that is already safe to put into the page."""


def guaranteed_datasheet(model: Model, handover: Handover) -> str:
    """For a differentially private model. It takes no audit, so it can pass none of one on."""
    return _filled(model, handover, found=None, gate_reveals=wording.GATE_REVEALS)


def audited_datasheet(model: Model, handover: Handover, found: Evaluation) -> str:
    if model.description.guarantee is not None:
        raise ValueError("a figure from the audit would void this model's guarantee")
    return _filled(model, handover, found=found, useful=wording.usefulness(found))


def _filled(model: Model, handover: Handover, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(code=_as_code, thousands="{:,}".format)
    table = model.description
    kinds = defaultdict(list)
    for column in table.codec.columns:
        kinds[column.kind].append(column.name)
    return environment.get_template("datasheet.md.jinja").render(
        version=version("duosynth"),
        engine=model.engine.blueprint.name,
        target=table.classes.target,
        guarantee=table.guarantee,
        kinds=kinds,
        notes=_notes(model),
        subject=handover.subject,
        class_rows=handover.class_rows,
        **context,
    )


def _notes(model: Model) -> list[str]:
    codec, steps = model.description.codec, model.description.preparation
    if steps is None:
        return codec.notes()
    # A rule holds between values, and not between the codes that take their place.
    rules = tuple(rule for rule in codec.rules if rule.names().isdisjoint(steps.keys))
    return [*codec.model_copy(update={"rules": rules}).notes(), *steps.sentences()]


def _as_text(value: object) -> str:
    """Every value is escaped, since a sentence may quote a column's name."""
    if isinstance(value, _Markdown):
        return value
    special = r"[\\`*\[\]<|~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(special, r"\\\g<0>", " ".join(str(value).split()))


def _as_code(value: object) -> _Markdown:
    """A code span, fenced by more backticks than the text has in a row."""
    text = " ".join(str(value).splitlines()) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return _Markdown(f"{fence}{pad}{text}{pad}{fence}")
