"""Fit one column's forest with LightGBM."""

from typing import Any

import lightgbm as lgb
import numpy as np
from numpy.typing import NDArray

from duosynth.engines.trees.forest import Forest


def fit_forest(
    features: NDArray[np.uint8],
    categorical: list[int],
    cells: NDArray[np.uint8],
    leaf_rows: int,
    rng: np.random.Generator,
) -> Forest:
    forks: list[list[int]] = []
    bias: list[float] = []
    first_tree, roots, feature, goes_left, children, leaves = [0], [], [], [], [], []  # type: ignore[var-annotated]
    held = rng.random(len(cells)) < 0.15
    smallest = max(len(cells) / (16 if len(cells) > 2000 else 5), 4 * leaf_rows)

    def grow(rows: NDArray[np.int64]) -> int:
        present, counts = np.unique(cells[rows], return_counts=True)
        if len(present) == 1:
            return ~int(present[0])
        cut = present[np.abs(counts.cumsum()[:-1] - len(rows) / 2).argmin()]
        right, index = cells[rows] > cut, len(forks)
        forks.append([0, 0])
        bias.append(float(np.log(right.sum() / (~right).sum())))
        if features.shape[1] and len(rows) >= smallest and held[rows].any():
            for tree in _boost(features[rows], categorical, right, held[rows], leaf_rows):
                roots.append(flatten(tree))
        first_tree.append(len(roots))
        forks[index] = [grow(rows[~right]), grow(rows[right])]
        return index

    def flatten(node: dict[str, Any]) -> int:
        if "leaf_value" in node:
            leaves.append(node["leaf_value"])
            return ~(len(leaves) - 1)
        index, codes = len(children), np.arange(256)
        if node["decision_type"] == "==":
            left = np.isin(codes, [int(c) for c in str(node["threshold"]).split("||")])
        else:
            left = codes <= node["threshold"]
        feature.append(node["split_feature"])
        goes_left.append(np.packbits(left, bitorder="little"))
        children.append([0, 0])
        children[index] = [flatten(node["left_child"]), flatten(node["right_child"])]
        return index

    if (only := grow(np.arange(len(cells)))) < 0:
        forks, bias, first_tree = [[only, only]], [0.0], [0, 0]
    return Forest(
        np.array(forks, np.int32),
        np.array(bias, np.float32),
        np.array(first_tree, np.int32),
        np.array(roots, np.int32),
        np.array(feature, np.int32),
        np.array(goes_left, np.uint8).reshape(-1, 32),
        np.array(children, np.int32).reshape(-1, 2),
        np.array(leaves, np.float32),
    )


def _boost(
    features: NDArray[np.uint8],
    categorical: list[int],
    right: NDArray[np.bool_],
    held: NDArray[np.bool_],
    leaf_rows: int,
) -> list[dict[str, Any]]:
    options = {
        "objective": "binary",
        "learning_rate": 0.25,
        "lambda_l2": 5,
        "min_data_in_leaf": leaf_rows,
        "max_bin": 63,
        "num_threads": 1,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbose": -1,
    }
    start = np.full(len(right), np.log(right.sum() / (~right).sum()))
    train, valid = (
        lgb.Dataset(
            features[rows].astype(np.float32),
            right[rows],
            init_score=start[rows],
            categorical_feature=categorical,
        )
        for rows in (~held, held)
    )
    booster = lgb.train(
        options, train, 60, [valid], callbacks=[lgb.early_stopping(3, verbose=False)]
    )
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    return [tree for tree in trees if "split_feature" in tree]
