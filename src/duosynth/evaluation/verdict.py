"""From evidence to a verdict, in words that an officer can act on.

A check fails if any attack's lower bound is over the limit. Those bounds share one 5% chance of a
false alarm between all checks and attacks (Bonferroni). A check passes if every upper bound is
under the limit; as all of them must hold at once, each may use the whole 5%.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from duosynth.evaluation.attacks.trial import Evidence, Findings, Trial
from duosynth.evaluation.intervals import estimate
from duosynth.evaluation.results import Attempt, Check, Status, Verdict

ERROR_RATE = 0.05
FEWEST_ROWS = 2


@dataclass(frozen=True)
class Risk:
    name: str
    """Also the name of its limit."""
    title: str
    question: str
    measure: Callable[[Trial], Findings]
    mend: str
    """What to do if it fails."""
    absent: str
    """Why it may not apply."""
    unit: Callable[[float], str] = "{:.3f}".format


def can_run(trial: Trial) -> bool:
    return min(len(trial.tables.train), len(trial.tables.holdout)) >= FEWEST_ROWS


def judge(risk: Risk, trial: Trial, evidence: Sequence[Evidence], checks: int) -> Check:
    limit = getattr(trial.tables.recipe.limits, risk.name)
    subject = f"{risk.title} ({'the rare class' if trial.scope == 'rare' else 'all rows'})"

    def check(status: Status, reason: str, **found: object) -> Check:
        about = {"name": risk.name, "title": risk.title, "question": risk.question}
        reason = f"{subject}: {reason}"
        return Check.model_validate(
            about
            | {"scope": trial.scope, "limit": limit, "status": status, "reason": reason}
            | found
        )

    if not can_run(trial):
        remedy = "Hold out more real rows, with some of every class among them."
        return check("inconclusive", "too few real rows to run the test.", remedy=remedy)
    if not evidence:
        return check("not applicable", f"{risk.absent}.")
    attempts = [_attempt(one, ERROR_RATE / (checks * len(evidence))) for one in evidence]
    status, worst = _worst(attempts, [one.must_clear for one in evidence], limit)
    return check(
        status,
        _reason(status, worst, limit, risk.unit),
        risk=worst.risk,
        worst=worst,
        attempts=attempts,
        remedy={"fail": risk.mend, "inconclusive": _settle(trial, worst, limit)}.get(status),
    )


def overall(checks: Sequence[Check], in_doubt: bool) -> Verdict:
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    return (
        "inconclusive"
        if in_doubt or "inconclusive" in statuses or "pass" not in statuses
        else "pass"
    )


def _attempt(evidence: Evidence, false_alarm: float) -> Attempt:
    lower = evidence.risk(NormalDist().inv_cdf(1 - false_alarm))
    upper = evidence.risk(NormalDist().inv_cdf(1 - ERROR_RATE))
    attack, control = evidence.sides()
    risk = estimate(upper.value, lower.low, upper.high)
    return Attempt(name=evidence.name, attack=attack, control=control, risk=risk)


def _worst(attempts: list[Attempt], must_clear: list[bool], limit: float) -> tuple[Status, Attempt]:
    surest = max(attempts, key=lambda attempt: attempt.risk.low)
    if surest.risk.low > limit:
        return "fail", surest
    needed = [attempt for attempt, must in zip(attempts, must_clear, strict=True) if must]
    unsettled = [attempt for attempt in needed if attempt.risk.high > limit]
    worst = max(unsettled or needed, key=lambda attempt: (attempt.risk.value, attempt.risk.high))
    return "inconclusive" if unsettled else "pass", worst


def _reason(status: Status, worst: Attempt, limit: float, unit: Callable[[float], str]) -> str:
    risk = worst.risk
    found = f"the risk is {unit(risk.value)} ({worst.name})"
    if status == "fail":
        return f"{found}, and at least {unit(risk.low)}: over the limit of {unit(limit)}."
    if status == "pass":
        return f"{found}, and at most {unit(risk.high)}: within the limit of {unit(limit)}."
    span = f"{unit(risk.low)} to {unit(risk.high)}"
    return f"{found}, but could be {span}, on either side of the limit of {unit(limit)}."


def _settle(trial: Trial, worst: Attempt, limit: float) -> str:
    """An interval narrows with the square root of the rows."""
    risk, rows = worst.risk, len(trial.tables.holdout)
    if worst.control.value > 0.9:
        return (
            f"For {worst.name}, the attack works on nearly all held-out rows too, which hides any "
            "leak. Remove those real values from the synthetic table, or hold out more rows."
        )
    if risk.value >= 0.9 * limit:
        return (
            "A risk is estimated near or over its limit. Use a generator or settings that follow "
            "the training rows less closely; more real rows would show which side it is on."
        )
    growth = ((risk.high - risk.value) / (limit - risk.value)) ** 2
    attacked = trial.tables.recipe.audit.attack_rows
    if rows > attacked:
        return f"Attack more rows: set attack_rows = {_round_up(growth * attacked)} under [audit]."
    whose = " of the rare class" if trial.scope == "rare" else ""
    return (
        f"About {_round_up(growth * rows):,} held-out rows{whose}, instead of {rows:,}, would "
        "probably settle it. Use more real rows, or hold out a larger share."
    )


def _round_up(count: float) -> int:
    step = 10 ** max(1, int(math.log10(max(count, 1))) - 1)
    return (int(count) // step + 1) * step
