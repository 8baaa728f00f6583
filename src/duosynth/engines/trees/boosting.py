"""Many small LightGBM fits over one binned table, and their trees as an `Ensemble`."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duosynth.core.progress import stop_if_abandoned
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import FIRST_SET, Ensemble
from duosynth.tables.matrix import Floats

Mask = NDArray[np.bool_]
Rows = NDArray[np.int64]

_LEAST_GAIN = 1e-5
_OPTIONS = {
    "objective": "binary",
    "metric": "binary_logloss",
    "max_cat_to_onehot": 64,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_BINNING = {
    "bin_construct_sample_cnt": 20_000,
    "enable_bundle": False,
    "feature_pre_filter": False,
    "is_enable_sparse": False,
    "min_data_in_bin": 1,
    "use_missing": False,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Question:
    """A yes-or-no outcome to learn on some rows, starting from the log-odds `start`."""

    rows: Rows
    answers: Mask
    start: Floats
    weights: Floats

    def part(self, chosen: Mask) -> "Question":
        return Question(*(column[chosen] for column in vars(self).values()))


class Learner:
    """Bins the features once; each fit then takes a subset of the rows."""

    def __init__(self, features: Bytes, unordered: list[int], **options: Any) -> None:
        import lightgbm  # here, so that sampling from a saved model never loads it

        self._new_booster = lightgbm.Booster
        self._options = _OPTIONS | options
        self._data = lightgbm.Dataset(
            features.T.astype(np.float32, order="C"),
            np.zeros(features.shape[1]),
            categorical_feature=unordered,
            params=_BINNING,
        ).construct()

    def fit_until_stale(
        self, question: Question, held: Mask, leaves: int, most: int, patience: int
    ) -> tuple[Any, int]:
        """A booster fitted without the `held` rows, and its best number of rounds on them."""
        train, check = self._subset(question.part(~held)), question.part(held)
        booster = self._new_booster(self._options | {"num_leaves": leaves}, train)
        booster.add_valid(self._subset(check).set_reference(train), "held")
        losses = np.logaddexp(0, np.where(check.answers, -check.start, check.start))
        best, rounds = float(np.average(losses, weights=check.weights)), 0
        for done in range(1, most + 1):
            stop_if_abandoned()
            if done > rounds + patience or booster.update():
                break
            if (loss := booster.eval_valid()[0][2]) < best - _LEAST_GAIN:
                best, rounds = loss, done
        return booster, rounds

    def fit(self, question: Question, leaves: int, rounds: int) -> Any:
        booster = self._new_booster(self._options | {"num_leaves": leaves}, self._subset(question))
        for _ in range(rounds):
            booster.update()
        return booster

    def _subset(self, question: Question) -> Any:
        part: Any = self._data.subset([])
        part.used_indices = question.rows.astype(np.int32)  # `subset` would sort them in Python
        part.construct()
        part.set_field("label", question.answers.astype(np.float32))
        part.set_field("init_score", question.start)
        if (question.weights != 1).any():
            part.set_field("weight", question.weights.astype(np.float32))
        return part


@dataclass
class EnsembleBuilder:
    """Collects trees from LightGBM's text format, which parses far faster than its JSON."""

    first_split: list[int] = field(default_factory=lambda: [0])
    feature: list[int] = field(default_factory=list)
    test: list[int] = field(default_factory=list)
    left_leaves: list[int] = field(default_factory=list)
    leaves: list[float] = field(default_factory=list)
    sets: dict[bytes, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.first_split) - 1

    def add(self, booster: Any, rounds: int, scale: float = 1.0) -> None:
        text = booster.model_to_string(rounds) if rounds else ""
        for block in re.findall(r"^Tree=\d+\n((?:.+\n)+)", text, re.MULTILINE):
            tree = dict(line.split("=") for line in block.splitlines())
            if tree["num_leaves"] != "1":
                self._add_tree(tree, scale)

    def build(self) -> Ensemble:
        left = np.frombuffer(b"".join(self.sets), np.uint8).reshape(-1, 32)
        return Ensemble(
            np.array(self.first_split, np.int32),
            np.array(self.feature, np.uint16),
            np.array(self.test, np.int32),
            np.array(self.left_leaves, np.uint32),
            np.unpackbits(~left, axis=1, bitorder="little"),
            np.array(self.leaves, np.float32),
        )

    def _add_tree(self, tree: dict[str, str], scale: float) -> None:
        left_leaves, order = _leaf_layout(_ints(tree["left_child"]), _ints(tree["right_child"]))
        values = tree["leaf_value"].split()
        tests = [int(float(threshold)) for threshold in tree["threshold"].split()]
        if tree["num_cat"] != "0":
            bounds, words = _ints(tree["cat_boundaries"]), _ints(tree["cat_threshold"])
            for at, kind in enumerate(_ints(tree["decision_type"])):
                if kind & 1:  # a split on categories, whose threshold numbers its set
                    tests[at] = self._set(words[bounds[tests[at]] : bounds[tests[at] + 1]])
        self.feature += _ints(tree["split_feature"])
        self.test += tests
        self.left_leaves += left_leaves
        self.leaves += [scale * float(values[leaf]) for leaf in order]
        self.first_split.append(len(self.feature))

    def _set(self, words: list[int]) -> int:
        bits = b"".join(word.to_bytes(4, "little") for word in words).ljust(32, b"\0")
        return FIRST_SET + self.sets.setdefault(bits, len(self.sets))


def ensemble_of(booster: Any, rounds: int) -> Ensemble:
    trees = EnsembleBuilder()
    trees.add(booster, rounds)
    return trees.build()


def _leaf_layout(lefts: list[int], rights: list[int]) -> tuple[list[int], list[int]]:
    """The bits of the leaves left of each split, and LightGBM's leaf numbers from left to right."""
    masks, order = [0] * len(lefts), []

    def visit(node: int) -> None:
        if node < 0:
            order.append(~node)
            return
        first = len(order)
        visit(lefts[node])
        masks[node] = (1 << len(order)) - (1 << first)
        visit(rights[node])

    visit(0)
    return masks, order


def _ints(text: str) -> list[int]:
    return list(map(int, text.split()))
