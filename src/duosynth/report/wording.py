"""The plain words that the page, the terminal and the datasheet share."""

from dataclasses import dataclass

from duosynth.evaluation.results import Estimate, Evaluation, Verdict

CLASSIFIERS = {
    "lightgbm": "LightGBM",
    "xgboost": "XGBoost",
    "adaboost": "AdaBoost",
    "decision-tree": "Decision tree",
    "mlp": "Neural network",
}
PAIRINGS = {
    "real-real": "real → real",
    "synthetic-real": "synthetic → real",
    "synthetic-synthetic": "synthetic → synthetic",
    "real-synthetic": "real → synthetic",
}
SCOPES = {"all": "All rows", "rare": "Rare class"}

GATE_REVEALS = (
    "The release was screened by an audit of the real rows, which the guarantee does not cover. "
    "That it was handed over therefore reveals one fact outside the guarantee: it did not fail. "
    "Every attempt spends the budget again, whether or not it is handed over."
)
NO_TARGET = (
    "No target was named, so no rare class was audited. A leak of its few rows can go unseen."
)
_MOST_REASONS = 2


@dataclass(frozen=True)
class Usefulness:
    """PR-AUC on held-out real rows, of the first classifier trained on each table."""

    classifier: str
    synthetic: Estimate
    real: Estimate
    kept: float
    beats_guessing: bool
    """Whether the synthetic rows' PR-AUC is surely over the rare class's share."""


def headline(verdict: Verdict, found: Evaluation) -> str:
    if verdict != found.privacy.verdict:
        return "Do not share this table. The evidence is inconclusive, and strict mode fails that."
    return {
        "pass": "Every privacy risk that was tested is shown to be under its limit.",
        "inconclusive": "No privacy risk is shown to be over its limit, "
        "but not all are shown to be under.",
        "fail": "Do not share this table. A privacy risk is shown to be over its limit.",
    }[verdict]


def usefulness(found: Evaluation) -> Usefulness | None:
    if not found.utility:
        return None
    real, made = found.utility[0].score("real-real"), found.utility[0].score("synthetic-real")
    if real is None or made is None or real.classifier != made.classifier or not real.pr_auc.value:
        return None
    kept = made.pr_auc.value / real.pr_auc.value
    skilled = made.pr_auc.low > (found.prevalence or 0)
    return Usefulness(CLASSIFIERS[real.classifier], made.pr_auc, real.pr_auc, kept, skilled)


def chief_reasons(found: Evaluation) -> list[str]:
    reasons = list(found.privacy.reasons)
    if more := len(reasons[_MOST_REASONS:]):
        reasons[_MOST_REASONS - 1] += f" The Privacy section of the report lists {more} more."
    return reasons[:_MOST_REASONS]


def chief_remedies(found: Evaluation) -> tuple[str, ...]:
    """One way to mend a failure will do, but every doubt has to be settled."""
    remedies = found.privacy.remedies
    return remedies[:1] if found.privacy.verdict == "fail" else remedies


def summary(verdict: Verdict, found: Evaluation) -> str:
    """A few lines for a terminal."""
    lines = [f"Privacy verdict: {verdict}. {headline(verdict, found)}"]
    if verdict != "pass":
        said = [*chief_reasons(found), *chief_remedies(found)]
        lines += [f"  - {sentence}" for sentence in said]
    if found.target is None:
        lines.append(NO_TARGET)
    if useful := usefulness(found):
        gloss = f"{useful.kept:.0%} kept" if useful.beats_guessing else "may be mere guessing"
        lines.append(
            f"Usefulness: PR-AUC {useful.synthetic.value:.3f} trained on synthetic rows, "
            f"{useful.real.value:.3f} on real ones ({gloss})."
        )
    if found.fidelity.resemblance and (detector := found.fidelity.resemblance[0].detector):
        lines.append(f"Realism: a detector scores AUC {detector.auc.value:.3f} (0.5 is ideal).")
    return "\n".join(lines)
