"""A comparison as one page."""

from duosynth.report.page import render
from duosynth.report.pairing import pairing_section
from duosynth.report.wording import CLASSIFIERS
from duosynth.studies.compare import charts
from duosynth.studies.compare.results import Study, name_of
from duosynth.studies.compare.summary import summary_rows
from duosynth.studies.experiments.prediction import FEWEST_RUNS


def render_page(study: Study) -> str:
    return render(
        "duosynth.studies.compare",
        "compare.html",
        study=study,
        summary=summary_rows(study),
        scored=[(name_of(run, at), at, findings) for run, at, findings in study.scored()],
        charts=charts,
        pairing_section=pairing_section,
        classifier_names=CLASSIFIERS,
        fewest_runs=FEWEST_RUNS,
    )
