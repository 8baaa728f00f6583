"""Fit a model under differential privacy. Past `learn_privately`, no code is handed a row."""

from collections.abc import Sequence
from typing import cast

from duosynth.core.errors import SettingError, notify
from duosynth.engines.dp.accountant import Accountant
from duosynth.engines.dp.axes import Axis
from duosynth.engines.dp.engine import DpEngine, DpSettings
from duosynth.engines.dp.learning import learn
from duosynth.engines.dp.vault import Noisy, Vault
from duosynth.engines.labelled import LabelledEngine, labelled_engine
from duosynth.engines.registry import Blueprint
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.guarantee import Guarantee, Spending, Unsupported
from duosynth.synthesizer.model import Description, Model
from duosynth.synthesizer.private import ledger
from duosynth.synthesizer.private.classes import Target, find_target
from duosynth.synthesizer.private.columns import find_columns
from duosynth.synthesizer.private.declarations import check_declarations
from duosynth.synthesizer.private.findings import Finding, Reading
from duosynth.synthesizer.private.headings import PUBLIC, Heading, private_part, public_part
from duosynth.synthesizer.private.options import refuse_unaccounted
from duosynth.synthesizer.private.people import notify_of_real_key, notify_of_repeats
from duosynth.synthesizer.private.views import Everything
from duosynth.tables.classes import Classes
from duosynth.tables.io.api import find_column
from duosynth.tables.io.cells.spellings import Clock, MomentSpelling
from duosynth.tables.io.layout import Form, Layout, Table
from duosynth.tables.rules.declared import with_declared_rules
from duosynth.tables.schema import Schema

_COUNT_SHARE = 0.015


def check_private(recipe: Recipe, plan: Blueprint) -> None:
    """Every refusal that needs no table."""
    settings = cast(DpSettings, plan.settings)
    refuse_unaccounted(recipe)
    if recipe.target is None and recipe.positive is not None:
        raise SettingError("--positive names a class of the target. Pass --target too.")
    ledger.check_room(recipe.budget, settings.epsilon, settings.delta)


def learn_privately(table: Table, recipe: Recipe, plan: Blueprint) -> Model:
    if table.label_totals is not None or table.source_rows is not None:
        raise SettingError("A private fit needs the whole table, and this is a sample of one.")
    settings = cast(DpSettings, plan.settings)
    headings, layout = public_part(table, recipe)
    target = None if recipe.target is None else find_column(recipe.target, headings, "the target")
    check_declarations(headings, target, recipe)
    notify_of_repeats(table, headings, recipe)
    ledger.charge(recipe.budget, settings.epsilon, settings.delta)
    vault = Vault(private_part(table, headings), Accountant(settings.epsilon, settings.delta))
    return _learn(vault, headings, target, layout, recipe, plan)


def _learn(
    vault: Vault,
    headings: dict[str, Heading],
    target_name: str | None,
    layout: Layout,
    recipe: Recipe,
    plan: Blueprint,
) -> Model:
    rows = vault.count("row count", vault.accountant.rho * _COUNT_SHARE)
    target = None if target_name is None else find_target(vault, headings[target_name], rows)
    features = [heading for heading in headings.values() if heading.name != target_name]
    findings = find_columns(vault, features, max(float(rows.counts[0]), 1.0))
    # Said first, since a rule on a column that is left empty is refused.
    unsupported = [finding.unsupported for finding in findings if finding.unsupported]
    for column in unsupported:
        notify(column.sentence())
    notify_of_real_key(findings, recipe)
    columns, rules = with_declared_rules((finding.record for finding in findings), recipe)
    schema = Schema.model_validate({"columns": tuple(columns.values()), "rules": rules})
    engine = labelled_engine(plan, schema.fields(), 1 if target is None else target.sorter.size)
    # A column that a rule computes has no fields.
    modelled = set(schema.sources())
    readings = [r for found in findings if found.record.name in modelled for r in found.readings]
    readings = readings or [Reading(Axis.of(1, None), Everything(next(iter(headings))))]
    sizes = _fit(engine, vault, readings, target, rows)
    description = Description(
        columns=tuple(headings),
        layout=_with_clocks(layout, findings),
        codec=schema,
        classes=(
            Classes(counts=(max(1, round(sizes[0])),))
            if target is None
            else target.classes(sizes, recipe.positive)
        ),
        guarantee=_guarantee(vault.accountant, cast(DpSettings, plan.settings), unsupported),
    )
    return Model(description, engine)


def _with_clocks(layout: Layout, findings: list[Finding]) -> Layout:
    forms, spelled = dict(layout.forms), {"spelling": MomentSpelling(clock=Clock())}
    for name in (finding.record.name for finding in findings if finding.clock):
        forms[name] = forms.get(name, Form(family="duration")).model_copy(update=spelled)
    return layout.model_copy(update={"forms": forms})


def _fit(
    engine: LabelledEngine,
    vault: Vault,
    readings: list[Reading],
    target: Target | None,
    rows: Noisy,
) -> list[float]:
    """Fit the engine's members in place. Gives the best estimate of each class's size."""
    members = cast(Sequence[DpEngine], engine.members)
    split = target if len(members) > 1 else None
    if target is not None and split is None:
        readings = [
            *readings,
            Reading(Axis.of(target.sorter.size, target.sizes.counts), target.sorter),
        ]
    axes = [reading.axis for reading in readings]
    coded = vault.coded(
        [reading.sorter for reading in readings],
        [axis.shares for axis in axes],
        None if split is None else split.sorter,
    )
    sizes = learn(members, coded, axes, rows if split is None else split.sizes)
    return sizes if target is None or target is split else target.sizes.counts.tolist()


def _guarantee(
    accountant: Accountant, settings: DpSettings, unsupported: list[Unsupported]
) -> Guarantee:
    spending = (
        Spending(purpose=purpose, share=rho / accountant.rho, rho=rho, delta=delta)
        for purpose, (rho, delta) in accountant.spending().items()
    )
    return Guarantee(
        epsilon=settings.epsilon,
        delta=settings.delta,
        rho=accountant.rho,
        public=PUBLIC,
        spending=tuple(spending),
        unsupported=tuple(unsupported),
    )
