"""The main job: hold out, fit, sample, audit, and hand over only what did not fail."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from duosynth.core.cluster import on_cluster
from duosynth.core.errors import notify
from duosynth.core.files import PathLike, user_path
from duosynth.core.seeds import derive, or_fresh
from duosynth.evaluation.audit import audit
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.results import Evaluation, Verdict
from duosynth.recipe.model import Label, Recipe, RecipeSource, load_recipe
from duosynth.releasing import bundle
from duosynth.releasing.datasheet import Handover, audited_datasheet, guaranteed_datasheet
from duosynth.releasing.filters import Drawn, draw_privately, draw_release
from duosynth.releasing.holdout import Parts, split_by_coin, split_table
from duosynth.releasing.keys import with_held_out_keys
from duosynth.releasing.manifest import write_manifest
from duosynth.releasing.provenance import provenance_of, regrouped
from duosynth.report.api import Report, require_target, write_report
from duosynth.report.page import write_text
from duosynth.report.subject import Origin, subject_of
from duosynth.synthesizer.fitting import check_fit, fit_model
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.pairing import paired_features
from duosynth.synthesizer.storage import save_model
from duosynth.tables.conditions import parse_condition
from duosynth.tables.io.api import TableSource, load_table, read_back, source_file, write_batches
from duosynth.tables.io.capping import stood_for
from duosynth.tables.io.layout import Table
from duosynth.tables.io.limits import check_excel_rows
from duosynth.tables.io.names import find_column, folded


@dataclass(frozen=True)
class Release:
    """What `release` wrote. On `fail`, `share` and `synthetic` are None."""

    verdict: Verdict
    report: Report = field(repr=False)
    private: Path
    share: Path | None
    synthetic: Path | None


def release(
    data: TableSource,
    *,
    target: str | None = None,
    out: PathLike,
    rows: int | None = None,
    rate: float | None = None,
    holdout_share: float | None = None,
    strict: bool | None = None,
    classifiers: str | Sequence[str] | None = None,
    positive: Label | None = None,
    drop_tiny_classes: bool | None = None,
    time: str | None = None,
    engine: str | None = None,
    single: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    cluster: str | None = None,
    recipe: RecipeSource = None,
    checkpoints: PathLike | None = None,
    force: bool = False,
) -> Release:
    """Write an audited synthetic table to `out`/share, and the evidence to `out`/private.

    `data` is a frame, a file or a database URL. Arguments win over the `recipe`.
    A `fail` verdict is a result, not an error: there is then no share folder.
    """
    asked = load_recipe(
        recipe,
        target=target,
        rows=rows,
        rate=rate,
        holdout_share=holdout_share,
        strict=strict,
        audit={"classifiers": classifiers},
        positive=positive,
        drop_tiny_classes=drop_tiny_classes,
        time=time,
        engine=engine,
        single=single,
        settings=settings,
        seed=seed,
        cluster=cluster,
    )
    require_target(asked)
    seed = or_fresh(asked.seed)
    asked, folder = asked.updated(seed=seed), user_path(out)
    with bundle.new_bundle(folder, data, force=force) as staged, on_cluster(asked.cluster):
        split = _split(data, asked, seed)
        asked = split.keyed(asked)
        _check_audit_columns(split, asked)
        if split.whole.layout.suffix == ".xlsx":
            check_excel_rows(asked.rows or 0)
        saved = None if checkpoints is None else user_path(checkpoints)
        model = with_held_out_keys(fit_model(split.train, asked, seed, checkpoints=saved), split)
        report = _fill(staged, model, split, asked, seed, source_file(data))
    if report.verdict == "fail":
        return Release(report.verdict, report, folder / "private", None, None)
    synthetic = folder / _synthetic_name(model)
    return Release(report.verdict, report, folder / "private", folder / "share", synthetic)


def _split(data: TableSource, recipe: Recipe, seed: int) -> Parts:
    plan = check_fit(recipe)
    if not plan.engine_type.traits.private:
        return split_table(load_table(data, recipe, capped=True), recipe, seed)
    from duosynth.synthesizer.private.people import named_key

    table = load_table(data, recipe)
    return split_by_coin(table, recipe.holdout_share, named_key(table, recipe))


def _check_audit_columns(split: Parts, recipe: Recipe) -> None:
    """The audit would refuse a column only after the fit has spent its time and budget."""
    options, train = recipe.audit, split.train.frame
    if recipe.time:  # the audit would offer, and accept, features of its own making
        find_column(recipe.time, train.columns, "--time")
    # The audit reads these as the bins or codes that the fit has yet to make.
    recoded = set(map(folded, [*recipe.prepare.bins, *recipe.prepare.label_encode]))
    conditions = [parse_condition(group).on(train.columns) for group in options.groups]
    named = {
        "groups": tuple(group.text for group in conditions if folded(group.column) not in recoded),
        "sensitive": tuple(n for n in options.sensitive if folded(n) not in recoded),
        "prevalence_by": tuple(n for n in options.prevalence_by if folded(n) not in recoded),
        "amount": None if folded(options.amount or "") in recoded else options.amount,
    }
    if any(named.values()) or recipe.time:
        asked = recipe.model_copy(update={"audit": options.model_copy(update=named)})
        encode_tables(train, train, split.holdout, split.audited(asked))


def _fill(
    folder: Path, model: Model, split: Parts, recipe: Recipe, seed: int, source: Path | None
) -> Report:
    table, path = model.description, folder / _synthetic_name(model)
    if table.guarantee is None:
        drawn = draw_release(model, split.whole, recipe, derive(seed, "release"))
    else:
        drawn = draw_privately(model, recipe, derive(seed, "release"))
    class_rows: Counter[str] = Counter()
    batches = _counted(drawn.batches, table.classes.target, class_rows)
    write_batches(batches, path, table.layout, force=False)

    # The audit reads the file itself, so that it speaks for the very bytes handed over.
    train = Table(table.view(split.train.frame), table.layout)
    written = read_back(path, train, recipe, columns=table.columns, capped=True)
    found = _audit(written, train, model, split, recipe, seed)
    subject, origin = subject_of(path, written), _origin(model, split, drawn, seed)
    report = Report(found, subject, recipe, origin)

    handover = Handover(subject, dict(sorted(class_rows.items())))
    if report.verdict == "fail":
        shutil.rmtree(path.parent)
    elif table.guarantee is None:
        write_text(folder / bundle.DATASHEET, audited_datasheet(model, handover, found))
    else:
        write_text(folder / bundle.DATASHEET, guaranteed_datasheet(model, handover))

    write_report(report, folder / "private")
    save_model(model, folder / bundle.MODEL, force=False)
    write_text(folder / bundle.RECIPE, recipe.for_any_machine().to_toml())
    write_manifest(
        folder,
        verdict=report.verdict,
        recipe=recipe,
        source=source,
        key=", ".join(split.person or ()) or None,
        origin=origin,
        preparation=table.preparation,
    )
    return report


def _audit(
    written: Table, train: Table, model: Model, split: Parts, recipe: Recipe, seed: int
) -> Evaluation:
    real = train.frame, model.description.view(split.holdout)
    synthetic = load_table(written, recipe, like=train).frame
    known = provenance_of(model, split.train.frame, split.holdout, recipe)
    target = model.description.classes.target
    weights = stood_for(written, written.frame, target), stood_for(split.whole, train.frame, target)
    found = audit(synthetic, *real, split.audited(recipe), derive(seed, "audit"), known, weights)
    notes = [
        f"Of the {name} table's {whole.source_rows:,} rows, {len(whole.frame):,} were used: its "
        "large classes were sampled. Classifiers and their scores are weighted back to the whole "
        "table; the other figures are the sample's."
        for name, whole in (("real", split.whole), ("synthetic", written))
        if whole.source_rows
    ]
    for note in regrouped(model, split.train.frame, recipe):
        notify(note)
        notes.append(note)
    return found.model_copy(update={"notes": (*found.notes, *notes)})


def _counted(
    batches: Iterator[pd.DataFrame], target: str | None, class_rows: Counter[str]
) -> Iterator[pd.DataFrame]:
    for batch in batches:
        counts = batch[target].value_counts()
        class_rows.update({str(label): int(rows) for label, rows in counts.items() if rows})
        yield batch


def _origin(model: Model, split: Parts, drawn: Drawn, seed: int) -> Origin:
    table = model.description
    return Origin(
        **model.details(),
        classes=tuple(map(str, table.classes.labels)),
        preparation=tuple(table.preparation.sentences() if table.preparation else ()),
        selection=table.preparation.selection if table.preparation else None,
        dropped=drawn.dropped,
        guarantee=table.guarantee,
        pairing=paired_features(model, split.train.frame, seed),
    )


def _synthetic_name(model: Model) -> str:
    return bundle.SYNTHETIC + model.description.layout.suffix
