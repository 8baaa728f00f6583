"""Do timestamps, gaps and repeating keys survive? The figures of docs/columns.md.

python benchmarks/columns.py DATA_FOLDER
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Split, make_split, remembered
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

from duosynth import Synthesizer, read_table


def ecommerce(rows: pd.DataFrame, real: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    def gap(frame: pd.DataFrame) -> pd.DataFrame:
        return (frame["purchase_time"] - frame["signup_time"]).dt.total_seconds().to_frame()

    model = HistGradientBoostingClassifier(random_state=0).fit(gap(rows), rows["class"])
    frauds = rows[rows["class"] == 1]
    return {
        "PR-AUC on the gap alone": average_precision_score(
            test["class"], model.predict_proba(gap(test))[:, 1]
        ),
        "purchases before their sign-up": (gap(rows) < 0).to_numpy().sum(),
        "rows with a real device ID": rows["device_id"].isin(real["device_id"]).sum(),
        "share of frauds on a repeated device": frauds["device_id"].duplicated(keep=False).mean(),
    }


def transactions(rows: pd.DataFrame, real: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    frauds, times = rows[rows["TX_FRAUD"] == 1], rows["TX_DATETIME"]
    busiest = frauds["TERMINAL_ID"].value_counts().head(50)
    return {
        "customers": rows["CUSTOMER_ID"].nunique(),
        "terminals": rows["TERMINAL_ID"].nunique(),
        "share of frauds on the top 50 terminals": busiest.sum() / len(frauds),
        "share of rows between 0:00 and 6:00": (times.dt.hour < 6).mean(),
        "rows with a real terminal ID": rows["TERMINAL_ID"].isin(real["TERMINAL_ID"]).sum(),
    }


MEASURES = {"ecommerce": ecommerce, "card-transactions": transactions}


def measure(table: str, split: Split, seed: int) -> dict[str, dict[str, float]]:
    train, test = read_table(split.train), read_table(split.test)
    synthetic = Synthesizer(target=split.target, seed=seed).fit(train).sample()
    real = pd.concat([train, test])
    return {
        side: {name: float(value) for name, value in MEASURES[table](rows, real, test).items()}
        for side, rows in (("real", train), ("synthetic", synthetic))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| table | measure | real | synthetic |\n| --- | --- | --- | --- |")
    for table in MEASURES:
        runs = []
        for seed in range(options.seeds):
            split = make_split(options.data, table, seed, options.work)
            saved = split.folder / "columns.json"
            runs.append(remembered(saved, partial(measure, table, split, seed)))
        for name in runs[0]["real"]:
            means = [np.mean([run[side][name] for run in runs]) for side in ("real", "synthetic")]
            cells = [f"{mean:.3f}" if 0 < mean < 1 else f"{mean:,.0f}" for mean in means]
            print(f"| {table} | {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
