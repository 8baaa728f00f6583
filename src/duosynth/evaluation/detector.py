"""Can boosted trees tell synthetic rows from real ones that the generator never saw?"""

import numpy as np

from duosynth.core.seeds import stream
from duosynth.evaluation.boosting import tell_apart
from duosynth.evaluation.features import Rows, Tables
from duosynth.evaluation.intervals import Auc, rounded
from duosynth.evaluation.results import Detector, Estimate, Giveaway
from duosynth.tables.matrix import Floats

_MOST_ROWS, _FEWEST_ROWS, _CELLS = 6000, 12, 500_000
_FOLDS, _ROUNDS = 3, 50
_GIVEAWAYS = 10


def detect(tables: Tables, seed: int) -> Detector | None:
    found = _cross_validated(tables, tables.synthetic, seed)
    if found is None:
        return None
    auc, gains = found
    control = _cross_validated(tables, tables.train, seed)
    # A detector that does no better than chance has found nothing, whatever it split on.
    telling = np.argsort(-gains, kind="stable")[: _GIVEAWAYS if auc.low > 0.5 else 0]
    return Detector(
        auc=auc,
        control=control[0] if control else None,
        giveaways=tuple(
            Giveaway(column=tables.features[i].name, share=rounded(gains[i] / gains.sum()))
            for i in telling
            if gains[i] > 0
        ),
    )


def _cross_validated(tables: Tables, suspects: Rows, seed: int) -> tuple[Estimate, Floats] | None:
    most = min(len(suspects), len(tables.holdout), _MOST_ROWS)
    if most < _FEWEST_ROWS or not tables.features:
        return None
    rng, most = stream(seed, "detector"), min(most, max(_CELLS // len(tables.features), 200))
    sides = suspects.sample(most, rng), tables.holdout.sample(most, rng)
    values = np.vstack([rows.matrix(dtype=np.float32) for rows in sides])
    is_suspect = np.arange(2 * most) < most
    # A customer stays within one fold, or the trees would learn customers by heart.
    folds = np.concatenate([rows.lots(rng) for rows in sides]) % _FOLDS
    scores, gains = np.zeros(len(values)), np.zeros(len(tables.features))
    for fold in np.unique(folds):
        tested = folds == fold
        if not tested.all():
            model = tell_apart(values[~tested], is_suspect[~tested], tables.features, _ROUNDS)
            scores[tested] = model.predict(values[tested])
            gains += model.gains
    people = np.concatenate([rows.people for rows in sides])
    return Auc.of(scores, is_suspect, people).interval(), gains
