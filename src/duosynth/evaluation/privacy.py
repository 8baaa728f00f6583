"""Runs every privacy check, for all rows and for the rare class.

A new check is one function, one entry in `RISKS`, and its limit in the recipe.
"""

from collections.abc import Sequence
from typing import TypeVar

from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.records import Record
from duosynth.core.seeds import derive, stream
from duosynth.evaluation.attacks.copies import find_copies, find_near_copies
from duosynth.evaluation.attacks.inference import infer_attributes
from duosynth.evaluation.attacks.linkability import link
from duosynth.evaluation.attacks.membership import infer_membership
from duosynth.evaluation.attacks.reappearing import find_identifiers, find_rare_values
from duosynth.evaluation.attacks.singling_out import single_out
from duosynth.evaluation.attacks.small_classes import also_in_small_classes
from duosynth.evaluation.attacks.trial import Findings, Trial
from duosynth.evaluation.controls import Doubt, doubts
from duosynth.evaluation.divergence import measure_divergence
from duosynth.evaluation.features import Tables, some, varies
from duosynth.evaluation.neighbours import MOST_COLUMNS, Space
from duosynth.evaluation.results import Check, Closeness, Membership, Privacy, Reappearance
from duosynth.evaluation.verdict import Risk, can_run, judge, overall, remedies_for

Exhibit = TypeVar("Exhibit", bound=Record)

_LOOSEN = (
    "The generator follows its training rows too closely. Train it less or smooth it more "
    "(for trees, raise leaf_rows), or use the dp engine with a small epsilon."
)
_NO_COPIES = "Use a generator that does not copy, perturb or interpolate real rows."
_PLAIN_LEAKS = ("copies", "identifiers")  # which no drift in the holdout explains
_NO_ROWS = "there are no such synthetic rows, or too few columns that vary"
_NOTHING_TO_ATTACK = Doubt(
    "Every column is constant, an identifier or the target, so no attack could run.",
    "Check the column kinds with `duosynth inspect`, and correct them in the recipe.",
)

RISKS = (
    Risk(
        "membership",
        "Membership",
        "Can someone who holds a person's record tell whether it was in the training table?",
        "the synthetic table gives away who was in the training table",
        infer_membership,
        _LOOSEN,
        "no column varies",
    ),
    Risk(
        "singling_out",
        "Singling out",
        "Does the synthetic table suggest descriptions that fit exactly one real person?",
        "the synthetic table picks out single real people",
        single_out,
        _LOOSEN,
        _NO_ROWS,
    ),
    Risk(
        "linkability",
        "Linkability",
        "Does the synthetic table help to join two partial records of the same person?",
        "the synthetic table joins up real people's records",
        link,
        _LOOSEN,
        _NO_ROWS,
    ),
    Risk(
        "inference",
        "Attribute inference",
        "Can a person's unknown value be guessed better because their row was trained on?",
        "the synthetic table reveals real people's values",
        infer_attributes,
        _LOOSEN,
        _NO_ROWS,
    ),
    Risk(
        "copies",
        "Copies",
        "Do synthetic rows equal training rows more often than other real rows do?",
        "real rows are in the synthetic table",
        also_in_small_classes(find_copies),
        _NO_COPIES,
        _NO_ROWS,
        percent=True,
    ),
    Risk(
        "near_copies",
        "Near copies",
        "Do synthetic rows lie right beside one training row more often than other real rows do?",
        "thinly disguised real rows are in the synthetic table",
        also_in_small_classes(find_near_copies),
        _NO_COPIES,
        _NO_ROWS,
        percent=True,
    ),
    Risk(
        "identifiers",
        "Real identifiers",
        "Do real keys, names or other identifiers appear in the synthetic table?",
        "real identifiers are in the synthetic table",
        also_in_small_classes(find_identifiers),
        "Replace the identifiers with invented ones, or remove their columns.",
        "the synthetic table has no identifier column",
        percent=True,
    ),
)


def stage_trials(tables: Tables, seed: int) -> list[Trial]:
    """What every attack is run on: all rows, and then the rare class."""
    space = _attack_space(tables, seed)
    return [
        Trial(scope, tables.within(scope), tables, space, derive(seed, "privacy"))
        for scope in tables.scopes
    ]


def measure_privacy(tables: Tables, seed: int) -> Privacy:
    trials = stage_trials(tables, seed)
    cases = [(risk, trial) for risk in RISKS for trial in trials]
    checks: list[Check] = []
    exhibits: list[Record] = []
    with progress("Attacking", len(cases)) as advance:
        for (risk, trial), found in zip(cases, run_tasks(_run, cases, local=True), strict=True):
            checks.append(judge(risk, trial, found, len(cases)))
            exhibits += found.exhibits
            advance(1)
    exhibits += [
        value for found in run_tasks(find_rare_values, trials, local=True) for value in found
    ]
    doubted = list(doubts(tables, seed)) if trials[0].space.positions else [_NOTHING_TO_ATTACK]
    reasons, remedies = _explained(checks, doubted)
    return Privacy(
        verdict=overall(checks, bool(doubted)),
        reasons=reasons,
        remedies=remedies,
        checks=tuple(checks),
        membership=_only(Membership, exhibits),
        closeness=_only(Closeness, exhibits),
        reappearances=_only(Reappearance, exhibits),
        divergence=measure_divergence(tables, seed),
    )


def _attack_space(tables: Tables, seed: int) -> Space:
    """The columns that vary. Of a very wide table, the sensitive ones and a sample of the rest."""
    rng, sensitive = stream(seed, "attack space"), tables.recipe.audit.sensitive
    varying = [i for i in tables.columns if varies(i, tables.train, tables.holdout)]
    declared = [i for i in varying if tables.features[i].name in sensitive]
    return Space.fit(tables, sorted({*declared, *some(varying, MOST_COLUMNS, rng)}), rng)


def _run(case: tuple[Risk, Trial]) -> Findings:
    risk, trial = case
    has_material = trial.space.positions or risk.name == "identifiers"
    return risk.measure(trial) if can_run(trial) and has_material else Findings()


def _explained(
    checks: Sequence[Check], doubted: Sequence[Doubt]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    # Copies are the plainest evidence, so they are named first.
    failed = [check for check in checks if check.status == "fail"]
    failed.sort(key=lambda check: check.name != "copies")
    unsettled = [check for check in checks if check.status == "inconclusive"]
    # A summary gives only the first causes, so a doubt that could explain every failure is early.
    explicable = not any(check.name in _PLAIN_LEAKS for check in failed)
    early = [doubt for doubt in doubted if not failed or (doubt.mimics_a_leak and explicable)]
    late = [doubt for doubt in doubted if doubt not in early]
    causes: list[Check | Doubt] = [*failed[:1], *early, *(failed[1:] if failed else unsettled)]
    if causes:
        mending = remedies_for(failed or unsettled)
        remedies = [*(d.remedy for d in early), *mending, *(d.remedy for d in late)]
        return tuple(cause.reason for cause in (*causes, *late)), tuple(dict.fromkeys(remedies))
    passed = sum(check.status == "pass" for check in checks)
    return (f"All {passed} checks that apply show their risk to be within its limit.",), ()


def _only(kind: type[Exhibit], exhibits: Sequence[Record]) -> tuple[Exhibit, ...]:
    return tuple(exhibit for exhibit in exhibits if isinstance(exhibit, kind))
