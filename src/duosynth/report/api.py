"""Audit synthetic rows from any tool, and hold the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from markupsafe import Markup

from duosynth.core.errors import SettingError
from duosynth.core.files import PathLike, new_file, new_folder, spare_inputs, user_path
from duosynth.core.progress import progress
from duosynth.core.seeds import derive, or_fresh
from duosynth.evaluation.audit import audit
from duosynth.evaluation.results import Evaluation, Verdict
from duosynth.recipe.model import Label, Recipe, RecipeSource, load_recipe
from duosynth.report import wording
from duosynth.report.page import REPORT_FILES, render, write_json, write_text
from duosynth.report.subject import Origin, Subject, subject_of
from duosynth.tables.io.api import TableSource, load_table, source_file, unread_parts

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """An audit's findings. It is computed from real rows, so keep it private."""

    _evaluation: Evaluation
    _subject: Subject
    _recipe: Recipe
    _origin: Origin | None = None

    @property
    def verdict(self) -> Verdict:
        """`pass`, `inconclusive` or `fail`. Under `strict`, what is inconclusive fails."""
        found = self._evaluation.privacy.verdict
        return "fail" if self._recipe.strict and found == "inconclusive" else found

    def to_dict(self) -> dict[str, Any]:
        """All that report.json holds."""
        return {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict,
            "strict": self._recipe.strict,
            "duosynth_version": version("duosynth"),
            "seed": self._recipe.seed,
            "subject": self._subject.model_dump(mode="json"),
            "origin": self._origin and self._origin.model_dump(mode="json"),
            **self._evaluation.model_dump(mode="json"),
        }

    def to_html(self, path: PathLike, *, force: bool = True) -> None:
        """Write the report as one self-contained page."""
        with new_file(user_path(path), force=force) as staged:
            write_text(staged, self._page)

    def __repr__(self) -> str:
        return wording.summary(self.verdict, self._evaluation)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        frame = '<iframe sandbox title="Audit" width="100%" height="820" srcdoc="{}"></iframe>'
        return str(Markup(frame).format(self._page))

    @cached_property
    def _page(self) -> str:
        from duosynth.report import bars, charts, pairing, selection  # these load Matplotlib

        with progress("Drawing the report"):
            return render(
                __package__,
                "report.html",
                verdict=self.verdict,
                found=self._evaluation,
                subject=self._subject,
                origin=self._origin,
                bars=bars,
                charts=charts,
                pairing=pairing,
                selection=selection,
                wording=wording,
            )


def evaluate(
    synthetic: TableSource,
    train: TableSource,
    holdout: TableSource,
    *,
    target: str | None = None,
    positive: Label | None = None,
    drop_tiny_classes: bool | None = None,
    time: str | None = None,
    strict: bool | None = None,
    classifiers: str | Sequence[str] | None = None,
    seed: int | None = None,
    recipe: RecipeSource = None,
) -> Report:
    """Audit `synthetic`, which was made from `train`, against real rows that it never saw.

    Each table is a frame or a file. Arguments win over the `recipe`.
    """
    asked = load_recipe(
        recipe,
        target=target,
        positive=positive,
        drop_tiny_classes=drop_tiny_classes,
        time=time,
        strict=strict,
        audit={"classifiers": classifiers},
        seed=seed,
    )
    if asked.prepare.bins or asked.prepare.label_encode:
        raise SettingError(
            "This recipe bins or label-encodes columns, so no synthetic row could match a real "
            "one and leaks would go unseen. Use `release`, which prepares the real rows alike, "
            "or prepare them yourself and take [prepare] out of the recipe."
        )
    seed = or_fresh(asked.seed)
    # Read whole: a copy of a training row that a sample had left out would go unseen.
    seen = load_table(train, asked, beside=(synthetic, holdout))
    made, unseen = (load_table(source, asked, like=seen) for source in (synthetic, holdout))
    unread = unread_parts(path) if (path := source_file(synthetic)) else []
    found = audit(made.frame, seen.frame, unseen.frame, asked, derive(seed, "audit"), unread=unread)
    return Report(found, subject_of(synthetic, made), asked.updated(seed=seed))


def evaluate_into(
    out: Path, synthetic: str, train: str, holdout: str, recipe: Recipe, *, force: bool
) -> Report:
    require_target(recipe)
    spare_inputs((out / name for name in REPORT_FILES), synthetic, train, holdout)
    with new_folder(out, REPORT_FILES, force=force) as staged:
        report = evaluate(synthetic, train, holdout, recipe=recipe)
        write_report(report, staged)
    return report


def write_report(report: Report, folder: Path) -> None:
    page, data = (folder / name for name in REPORT_FILES)
    report.to_html(page)
    write_json(data, report.to_dict())


def require_target(recipe: Recipe) -> None:
    """Without one, the rare class would go unaudited."""
    if recipe.target is None:
        raise SettingError("Name the column that holds the class, with --target or in the recipe.")
