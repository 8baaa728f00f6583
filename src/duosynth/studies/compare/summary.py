"""The headline figures of a comparison, as rows of plain values."""

from typing import Any

from duosynth.evaluation.results import Scope
from duosynth.studies.compare.results import Findings, Run, Study, Usefulness

_COLUMNS = (
    *("engine", "epoch", "rare_rows", "f1", "pr_auc", "detector_auc", "divergence"),
    *("divergence_repaired", "membership_auc", "rare_membership_auc", "verdict"),
    *("fit_seconds", "sample_seconds"),
)
TRIAL_COLUMNS = ("experiment", "routine", "engine", "variant", "share", "rare_rows", "f1", "pr_auc")


def summary_rows(study: Study) -> list[dict[str, Any]]:
    """None where a figure does not apply. An engine that failed has the verdict "error"."""
    rows = [{"engine": "real rows"} | _skill(study, study.real)]
    for run in study.runs:
        if run.failure:
            rows.append({"engine": run.engine, "verdict": "error"})
        for at in run.checkpoints:
            figures = _figures(study, run, at.findings) if at.findings else {"verdict": "error"}
            rows.append({"engine": run.engine, "epoch": at.epoch} | figures)
    return [{column: row.get(column) for column in _COLUMNS} for row in rows]


def trial_rows(study: Study) -> list[dict[str, Any]]:
    """One row for each training set in the experiments."""
    return [
        trial.model_dump(include=set(TRIAL_COLUMNS))
        | {"engine": trial.engine or "real rows"}
        | (_skill(study, trial.usefulness) if trial.usefulness else {})
        for trial in study.trials
    ]


def _skill(study: Study, usefulness: Usefulness) -> dict[str, Any]:
    skill = usefulness.of(study.lead_classifier)
    scores = {"f1": skill.f1.value, "pr_auc": skill.pr_auc.value} if skill else {}
    return {"rare_rows": usefulness.size.rare_rows} | scores


def _figures(study: Study, run: Run, findings: Findings) -> dict[str, Any]:
    detector = findings.fidelity.resemblance[0].detector
    divergence = findings.divergence_of("all")
    return _skill(study, findings.usefulness) | {
        "detector_auc": detector and detector.auc.value,
        "divergence": divergence and divergence.exact.value,
        "divergence_repaired": divergence and divergence.tolerant.value,
        "membership_auc": _membership(findings, "all"),
        "rare_membership_auc": _membership(findings, "rare"),
        "verdict": findings.verdict,
        "fit_seconds": run.fit_seconds,
        "sample_seconds": findings.sample_seconds,
    }


def _membership(findings: Findings, scope: Scope) -> float | None:
    worst = (c.worst for c in findings.checks if (c.name, c.scope) == ("membership", scope))
    return next((attempt.attack.value for attempt in worst if attempt), None)
