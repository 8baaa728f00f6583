"""Everything that an audit finds, as frozen data. No result holds a row or a protected value.

None stands for "not applicable", as for a constant column or a class that is absent.
"""

from typing import Literal

from duosynth.core.records import Record
from duosynth.recipe.audit import Classifier

Verdict = Literal["pass", "inconclusive", "fail"]
Status = Literal["pass", "inconclusive", "fail", "not applicable"]
Scope = Literal["all", "rare"]
Pairing = Literal["real-real", "synthetic-real", "synthetic-synthetic", "real-synthetic"]
"""Trained on, then tested on."""
Split = Literal["random", "time"]
Numbers = tuple[float, ...]
Grid = tuple[tuple[float | None, ...], ...]


class Estimate(Record):
    value: float
    low: float
    high: float


class Curve(Record):
    x: Numbers
    y: Numbers


# Privacy


class Attempt(Record):
    """One way of attacking: its success against training rows, and the held-out control."""

    name: str
    attack: Estimate
    control: Estimate
    risk: Estimate


class Check(Record):
    """One risk in one scope. It fails if `risk.low > limit` and passes if `risk.high <= limit`."""

    name: str
    """The key of its limit in the recipe."""
    scope: Scope
    title: str
    question: str
    """What was tested, in plain words."""
    status: Status
    limit: float
    risk: Estimate | None = None
    worst: Attempt | None = None
    attempts: tuple[Attempt, ...] = ()
    reason: str
    remedy: str | None = None
    """What would settle an inconclusive check, or mend a failed one."""
    rows_needed: int | None = None
    """Held-out rows of this scope that would probably settle an inconclusive check."""


class MembershipAttack(Record):
    name: str
    auc: Estimate
    tpr_at_1pct: Estimate
    tpr_at_01pct: Estimate
    roc: Curve
    """False-positive rate against true-positive rate, finely spaced near zero for log axes."""


class Membership(Record):
    scope: Scope
    members: int
    outsiders: int
    attacks: tuple[MembershipAttack, ...]
    """Worst first: the AUC farthest from 0.5."""


class Closeness(Record):
    """Cumulative share of rows (y) by distance to the nearest training row (x)."""

    scope: Scope
    synthetic: Curve
    holdout: Curve


class Reappearance(Record):
    """Shares of real rows whose identifier, or rare value, is found in the synthetic column."""

    scope: Scope
    column: str
    kind: Literal["identifier", "rare value"]
    rows: int
    """Training rows that hold such a value."""
    found: int
    train: Estimate
    holdout: Estimate | None


class Divergence(Record):
    """The mean, over rows, of the fewest columns that differ from a training row. 0 is a copy."""

    scope: Scope
    columns: int
    exact: Estimate
    exact_holdout: Estimate | None
    tolerant: Estimate
    """The repair: numbers within a tolerance count as equal."""
    tolerant_holdout: Estimate | None


class Privacy(Record):
    verdict: Verdict
    reasons: tuple[str, ...]
    remedies: tuple[str, ...]
    checks: tuple[Check, ...]
    membership: tuple[Membership, ...]
    closeness: tuple[Closeness, ...]
    reappearances: tuple[Reappearance, ...]
    divergence: tuple[Divergence, ...]


# Usefulness


class ClassScore(Record):
    label: str
    precision: Estimate | None
    recall: Estimate | None


class Score(Record):
    """One classifier in one pairing. Figures are for the rare class against the rest."""

    classifier: Classifier
    pairing: Pairing
    f1: Estimate
    pr_auc: Estimate
    tpr_at_5pct: Estimate
    tpr_at_1pct: Estimate
    tpr_at_01pct: Estimate
    amount_recall: Estimate | None
    """The share of the rare class's amount that is caught at 5% FPR."""
    accuracy: Estimate
    classes: tuple[ClassScore, ...]
    precision_recall: Curve
    """Recall (x) against precision (y)."""


class Importance(Record):
    """A column's share of the gain of the first tree classifier, trained on each table."""

    column: str
    real: float
    synthetic: float


class GroupRates(Record):
    """False-positive rates inside and outside a group, at 5% FPR overall."""

    group: str
    pairing: Pairing
    inside: Estimate | None
    outside: Estimate | None
    ratio: Estimate | None
    """The lower rate over the higher: 1 is even."""


class Utility(Record):
    split: Split
    time_column: str | None = None
    amount_column: str | None = None
    scores: tuple[Score, ...] = ()
    """A pairing that cannot be scored is absent, and `notes` says why."""
    flatters: bool = False
    importances: tuple[Importance, ...] = ()
    importance_agreement: float | None = None
    """Spearman's correlation between the two tables' importances."""
    fairness: tuple[GroupRates, ...] = ()
    notes: tuple[str, ...] = ()

    def score(self, pairing: Pairing, classifier: Classifier | None = None) -> Score | None:
        """The pairing's score, by default for the first classifier."""
        wanted = (s for s in self.scores if classifier in (None, s.classifier))
        return next((s for s in wanted if s.pairing == pairing), None)


# Fidelity


class Distance(Record):
    """How far the synthetic rows lie from the training rows, and how far held-out rows do."""

    synthetic: float | None
    holdout: float | None


class ColumnDistance(Record):
    column: str
    ks: Distance
    tv: Distance


class Giveaway(Record):
    column: str
    share: float


class Detector(Record):
    """Boosted trees telling synthetic rows from held-out ones. 0.5 is ideal."""

    auc: Estimate
    control: Estimate | None
    """The same, with training rows in place of the synthetic ones."""
    giveaways: tuple[Giveaway, ...]


class Resemblance(Record):
    scope: Scope
    columns: tuple[ColumnDistance, ...]
    mean_ks: Distance
    mean_tv: Distance
    mean_pair_tv: Distance
    detector: Detector | None


class ClassShares(Record):
    label: str
    real: Numbers | None
    synthetic: Numbers | None


class Histogram(Record):
    """Shares of each class's rows by bin. Number bins are ranges near the real quantiles."""

    column: str
    ordered: bool
    bins: tuple[str, ...]
    classes: tuple[ClassShares, ...]


class Correlations(Record):
    method: Literal["pearson", "spearman"]
    columns: tuple[str, ...]
    real: Grid
    synthetic: Grid
    mean_difference: Distance


class LabelCorrelation(Record):
    """Spearman's correlation with being in the rare class."""

    column: str
    real: float | None
    synthetic: float | None
    holdout: float | None
    sign_held: bool | None
    """None where the real correlation cannot be told from zero."""


class Prevalence(Record):
    """The rare class's share in each bin of a column; None where too few rows stand behind it."""

    column: str
    bins: tuple[str, ...]
    real: tuple[float | None, ...]
    synthetic: tuple[float | None, ...]


class Fidelity(Record):
    resemblance: tuple[Resemblance, ...]
    """All rows first, then the rare class."""
    histograms: tuple[Histogram, ...]
    correlations: tuple[Correlations, ...]
    """Both methods: Spearman first where there are categories, and otherwise Pearson."""
    label_correlations: tuple[LabelCorrelation, ...]
    sign_agreement: Distance
    prevalence: tuple[Prevalence, ...]


# The whole


class Size(Record):
    rows: int
    rare_rows: int | None


class Evaluation(Record):
    target: str | None
    rare_label: str | None
    train: Size
    holdout: Size
    synthetic: Size
    prevalence: float | None
    """The rare class's share of the rows that the holdout stands for: a guess's PR-AUC."""
    identifiers: tuple[str, ...]
    """Columns that were only checked for reappearing."""
    customer: str | None
    """The key by which whole customers were held out, if they were."""
    privacy: Privacy
    utility: tuple[Utility, ...]
    """The random split, then the split by time if there is a time column. Empty with no target."""
    fidelity: Fidelity
    notes: tuple[str, ...]
