"""Can the synthetic table tell who was in the training table?

Each attack scores real rows of one class without knowing which of them were trained on, so on
fresh data it must read 0.5. A new attack is one function and one line in `ATTACKS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.stats import binom, rankdata
from sklearn.metrics import roc_curve

from duosynth.evaluation.attacks.reappearing import occurrences
from duosynth.evaluation.attacks.trial import Findings, Trial
from duosynth.evaluation.boosting import tell_apart
from duosynth.evaluation.features import Array, Rows
from duosynth.evaluation.intervals import Auc, Rate, curve, estimate
from duosynth.evaluation.neighbours import Space, nearest_points
from duosynth.evaluation.results import Estimate, Membership, MembershipAttack
from duosynth.tables.matrix import Floats, Mask

_FPRS = np.unique(np.r_[0, np.geomspace(1e-3, 1, 40), np.linspace(0, 1, 41)])
_LINE_NEIGHBOURS = 10
_FINE_VALUES = 50
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Lineup:
    """Real rows of one class, members first, and the synthetic rows of that class."""

    trial: Trial
    label: int
    suspects: tuple[Rows, Rows]
    synthetic: Rows

    def points(self, space: Space) -> Array:
        return np.hstack([space.points(rows) for rows in self.suspects])

    def matrix(self, positions: list[int]) -> Floats:
        return np.vstack([rows.matrix(positions) for rows in self.suspects])


def nearest_row(lineup: Lineup) -> Floats | None:
    """Searches every class, since a copy may have been given another label."""
    space = lineup.trial.space
    return -space.nearest(lineup.points(space), lineup.trial.whole.synthetic)[0][:, 0]


def density_ratio(lineup: Lineup) -> Floats | None:
    """Synthetic rows lie closer here than real ones do, as in DOMIAS."""
    if not len(lineup.synthetic):
        return None
    space = lineup.trial.space.ranked
    points = lineup.points(space)
    to_synthetic = space.nearest(points, lineup.synthetic)[0][:, 0]
    to_peers = nearest_points(points, points, 6).mean(axis=1)
    return -(to_synthetic + 1e-6) / (to_peers + 1e-3)


def classifier(lineup: Lineup) -> Floats | None:
    """Trees that tell synthetic rows from half of the people score the other half."""
    trial, positions = lineup.trial, list(lineup.trial.space.positions)
    real = lineup.matrix(positions)
    if min(len(real), len(lineup.synthetic)) < 20:
        return None
    rng = trial.rng("classifier", lineup.label)
    synthetic = lineup.synthetic.sample(2 * trial.tables.recipe.audit.attack_rows, rng)
    features = [trial.tables.features[i] for i in positions]
    first_half = np.concatenate([rows.lots(rng) for rows in lineup.suspects]) % 2 == 0
    if first_half.all():
        return None
    scores = np.empty(len(real))
    for half in (first_half, ~first_half):
        values = np.vstack([synthetic.matrix(positions), real[~half]])
        model = tell_apart(values, np.arange(len(values)) < len(synthetic), features, rounds=40)
        scores[half] = model.predict(real[half])
    return scores


def rare_values(lineup: Lineup) -> Floats | None:
    """Exact values that the synthetic table repeats, weighted by how few real rows hold them."""
    whole = lineup.trial.whole
    scores = np.zeros(sum(map(len, lineup.suspects)))
    for position in whole.columns:
        values = lineup.matrix([position])[:, 0]
        holders = sum(occurrences(values, t.column(position)) for t in (whole.train, whole.holdout))
        repeated = occurrences(values, whole.synthetic.column(position)) > 0
        scores += repeated / np.maximum(holders, 1)
    return scores


def line_through(lineup: Lineup) -> Floats | None:
    """Two nearby synthetic rows lie on a line through the suspect, as interpolated rows do."""
    trial = lineup.trial
    seen = lineup.synthetic.sample(2000, trial.rng("line", lineup.label))
    enough = min(_FINE_VALUES, len(seen) / 2)
    fine = [i for i in trial.space.scales if len(np.unique(seen.column(i))) >= enough]
    if len(fine) < 2 or len(seen) < 2:
        return None
    space = trial.space.only(fine[:32])
    points = lineup.points(space)
    _, near = space.nearest(points, lineup.synthetic, _LINE_NEIGHBOURS)
    offsets = [
        np.clip(space.points(lineup.synthetic.take(rows)) - points, -1, 1).astype(np.float64)
        for rows in near.T
    ]
    misses = [_miss(a, b) for i, a in enumerate(offsets) for b in offsets[:i]]
    return -np.min(misses, axis=0)


def _miss(a: Floats, b: Floats) -> Floats:
    """The squared distance from the origin to the line through a and b."""
    direction = b - a
    along = (a * direction).sum(axis=0) / np.maximum((direction**2).sum(axis=0), 1e-30)
    return ((a - along * direction) ** 2).sum(axis=0)


ATTACKS: dict[str, Callable[[Lineup], Floats | None]] = {
    "nearest row": nearest_row,
    "density ratio": density_ratio,
    "classifier": classifier,
    "rare values": rare_values,
    "line through two rows": line_through,
}


@dataclass(frozen=True)
class _Separation:
    name: str
    auc: Auc
    must_clear: bool = True

    def sides(self) -> tuple[Estimate, Estimate]:
        """The control is what a blind guess would score on as many rows."""
        return self.auc.interval(), Auc(0.5, self.auc.positives, self.auc.negatives).interval()

    def risk(self, z: float) -> Estimate:
        """The distance from 0.5 either way: holes where the members are give them away too."""
        near = self.auc.interval(-_NORMAL.inv_cdf(_NORMAL.cdf(-z) / 2))
        far = self.auc.interval(z)
        low, high = max(0, near.low - 0.5, 0.5 - near.high), max(far.high - 0.5, 0.5 - far.low)
        return estimate(abs(self.auc.value - 0.5), low, high)


def infer_membership(trial: Trial) -> Findings:
    members, outsiders = trial.targets("membership")
    is_member = np.arange(len(members) + len(outsiders)) < len(members)
    people = np.r_[members.people, outsiders.people]
    evidence, attacks = [], []
    for name, attack in ATTACKS.items():
        scores = _class_by_class(attack, trial, members, outsiders)
        if scores is not None:
            evidence.append(_Separation(name, Auc.of(scores, is_member, people)))
            attacks.append(_described(evidence[-1], scores, is_member))
    exhibit = Membership(
        scope=trial.scope,
        members=len(members),
        outsiders=len(outsiders),
        attacks=tuple(sorted(attacks, key=lambda attack: -abs(attack.auc.value - 0.5))),
    )
    return Findings(tuple(evidence), (exhibit,))


def _class_by_class(
    attack: Callable[[Lineup], Floats | None], trial: Trial, members: Rows, outsiders: Rows
) -> Floats | None:
    """Ranks within each class, so that a holdout with another class mix shows no false leak."""
    labels = np.r_[members.labels, outsiders.labels]
    ranks, scored = np.full(len(labels), 0.5), False
    for label in np.unique(labels).tolist():
        suspects = members.of_class(label), outsiders.of_class(label)
        scores = attack(Lineup(trial, label, suspects, trial.tables.synthetic.of_class(label)))
        if scores is not None:
            ranks[labels == label], scored = (rankdata(scores) - 0.5) / len(scores), True
    return ranks if scored else None


def _described(separation: _Separation, scores: Floats, is_member: Mask) -> MembershipAttack:
    fpr, tpr, _ = roc_curve(is_member, scores, drop_intermediate=False)

    def caught(rate: float) -> float:
        return tpr[max(int(np.searchsorted(fpr, rate, side="right")) - 1, 0)]

    def caught_within(rate: float) -> Estimate:
        """A few outsiders set the threshold, so their noise adds to that of the members."""
        found = Rate(caught(rate), separation.auc.positives).interval()
        outsiders = max(round(separation.auc.negatives), 1)
        fewest, most = binom.interval(0.95, outsiders, rate)
        below = np.hypot(found.value - found.low, found.value - caught((fewest - 1) / outsiders))
        above = np.hypot(found.high - found.value, caught(most / outsiders) - found.value)
        return estimate(found.value, max(found.value - below, 0), min(found.value + above, 1))

    return MembershipAttack(
        name=separation.name,
        auc=separation.auc.interval(),
        tpr_at_1pct=caught_within(0.01),
        tpr_at_01pct=caught_within(0.001),
        roc=curve(_FPRS, np.where(_FPRS > 0, np.interp(_FPRS, fpr, tpr), caught(0))),
    )
