"""From evidence to a verdict, in words that an officer can act on.

A check fails if any attack's lower bound is over the limit. Those bounds share one 5% chance of a
false alarm between all checks and attacks (Bonferroni). A check passes if every upper bound is
under the limit; as all of them must hold at once, each may use the whole 5%.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

from duosynth.evaluation.attacks.trial import Evidence, Findings, Trial
from duosynth.evaluation.intervals import estimate
from duosynth.evaluation.results import Attempt, Check, Status, Verdict
from duosynth.recipe.audit import MAX_ATTACK_ROWS

ERROR_RATE = 0.05
FEWEST_ROWS = 2
_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 8
_FURTHER_SHARE = 0.1  # of a check's chance of a false alarm
_CLOSE = 0.4
"""Of the limit. A risk that is estimated closer to it than this may never be settled by rows."""


@dataclass(frozen=True)
class Risk:
    name: str
    """Also the name of its limit."""
    title: str
    question: str
    alarm: str
    """What a failure means, in plain words."""
    measure: Callable[[Trial], Findings]
    mend: str
    """What to do if it fails."""
    absent: str
    """Why it may not apply."""
    percent: bool = False

    def spell(self, figure: float, decimals: int) -> str:
        return f"{figure:.{decimals - 2}%}" if self.percent else f"{figure:.{decimals}f}"


def can_run(trial: Trial) -> bool:
    return min(len(trial.tables.train), len(trial.tables.holdout)) >= FEWEST_ROWS


def judge(risk: Risk, trial: Trial, found: Findings, checks: int) -> Check:
    limit = getattr(trial.tables.recipe.limits, risk.name)
    subject = f"{risk.title} ({'the rare class' if trial.scope == 'rare' else 'all rows'})"
    check = partial(
        Check,
        name=risk.name,
        scope=trial.scope,
        title=risk.title,
        question=risk.question,
        limit=limit,
    )
    if not can_run(trial):
        return check(
            status="inconclusive",
            reason=f"{subject}: there are too few real rows to run the test.",
            remedy="Hold out more real rows, with some of every class among them.",
        )
    if not found.evidence:
        return check(status="not applicable", reason=f"{subject}: {risk.absent}.")
    attempts = _attempts(found, ERROR_RATE / checks)
    must_clear = [one.must_clear for one in found.evidence] + [False] * len(found.further)
    status, worst = _worst(attempts, must_clear, limit)
    remedy, rows_needed = None, None
    if status == "fail" or _likely_over(worst, limit):
        remedy = risk.mend
    elif status == "inconclusive":
        remedy, rows_needed = _settle(trial, worst, limit)
    return check(
        status=status,
        reason=f"{subject}: {_reason(status, worst, limit, risk)}",
        risk=worst.risk,
        worst=worst,
        attempts=tuple(attempts),
        remedy=remedy,
        rows_needed=rows_needed,
    )


def overall(checks: Sequence[Check], in_doubt: bool) -> Verdict:
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    return "inconclusive" if in_doubt or "inconclusive" in statuses else "pass"


def remedies_for(checks: Sequence[Check]) -> list[str]:
    """Each remedy once. Of those that ask for rows, only each scope's largest, and first."""
    by_need = sorted(checks, key=lambda check: (check.scope != "rare", -(check.rows_needed or 0)))
    for_rows = {check.scope: check for check in reversed(by_need) if check.rows_needed}
    chosen = [*reversed(for_rows.values()), *(check for check in checks if not check.rows_needed)]
    return list(dict.fromkeys(check.remedy for check in chosen if check.remedy))


def _attempts(found: Findings, false_alarm: float) -> list[Attempt]:
    spare = _FURTHER_SHARE if found.further else 0
    groups = (found.evidence, 1 - spare), (found.further, spare)
    return [_attempt(e, false_alarm * share / len(group)) for group, share in groups for e in group]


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
    pairs = zip(attempts, must_clear, strict=True)
    needed = [attempt for attempt, must in pairs if must or _likely_over(attempt, limit)]
    unsettled = [attempt for attempt in needed if attempt.risk.high > limit]
    worst = max(unsettled or needed, key=lambda attempt: (attempt.risk.value, attempt.risk.high))
    return "inconclusive" if unsettled else "pass", worst


def _likely_over(attempt: Attempt, limit: float) -> bool:
    """A leak that is sure, and whose estimate is over the limit. It is never passed."""
    return attempt.risk.low > 0 and attempt.risk.value > limit


def _reason(status: Status, worst: Attempt, limit: float, risk: Risk) -> str:
    bounds = worst.risk.low, worst.risk.high
    spell = partial(risk.spell, decimals=_decimals(bounds, limit))
    value, low, high, bar = map(spell, (worst.risk.value, *bounds, limit))
    found = f"risk is {value} (test: {worst.name})"
    if status == "fail":
        return f"{risk.alarm}. The {found}, and at least {low}: over the limit of {bar}."
    if status == "pass":
        return f"the {found}, and at most {high}: within the limit of {bar}."
    doubt = f"{found}, but could be {low} to {high}, on either side of the limit of {bar}."
    if _likely_over(worst, limit):
        return f"there is a leak, and it is probably over the limit. The {doubt}"
    return f"the {doubt}"


def _decimals(bounds: Sequence[float], limit: float) -> int:
    """Enough to show the limit whole, and on which side of it each bound lies."""
    for decimals in range(_FEWEST_DECIMALS, _MOST_DECIMALS):
        blurred = any(bound != limit == round(bound, decimals) for bound in bounds)
        if round(limit, decimals) == limit and not blurred:
            return decimals
    return _MOST_DECIMALS


def _settle(trial: Trial, worst: Attempt, limit: float) -> tuple[str, int | None]:
    """What would settle a check, and the held-out rows that it would take."""
    if worst.control.value > 0.9:
        return (
            f"The test of {worst.name} succeeds on nearly all held-out rows too, which would hide "
            "a leak. Replace or remove such columns, or hold out far more rows."
        ), None
    # The margin must shrink well inside the gap to the limit, with the square root of the rows.
    gap = min(max(abs(limit - worst.risk.value), _CLOSE * limit), limit)
    growth = (2 * (worst.risk.high - worst.risk.value) / gap) ** 2 if limit else 0
    if growth <= 1:
        return (
            "A risk is estimated close to its limit, so more rows would hardly help. Use a "
            "generator, or settings, that follow the training rows less closely."
        ), None
    rows, attacked = len(trial.tables.holdout), trial.tables.recipe.audit.attack_rows
    needed = _round_up(growth * min(rows, attacked))
    if needed <= min(rows, MAX_ATTACK_ROWS):
        return f"Attack more of the rows: set attack_rows = {needed} under [audit].", needed
    whose = " of the rare class" if trial.scope == "rare" else ""
    return (
        f"About {max(needed, _round_up(rows)):,} held-out rows{whose}, instead of {rows:,}, would "
        "probably settle it. Use more real rows, or hold out a larger share."
    ), needed


def _round_up(count: float) -> int:
    step = 10 ** max(1, int(math.log10(max(count, 1))) - 1)
    return (int(count) // step + 1) * step
