"""How closely the synthetic table resembles the real one, beside what held-out rows score."""

from dataclasses import replace
from functools import partial

from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.seeds import derive, stream
from duosynth.evaluation.correlations import correlation_matrices, label_correlations
from duosynth.evaluation.detector import detect
from duosynth.evaluation.distances import column_distances, mean_distance
from duosynth.evaluation.features import Tables
from duosynth.evaluation.histograms import histogram, prevalence
from duosynth.evaluation.results import Fidelity, LabelCorrelation, Resemblance, Scope

MOST_ROWS = 100_000
MOST_HISTOGRAMS = 60
_CELLS = 10_000_000
_PREVALENCE_COLUMNS = 3


def measure_fidelity(tables: Tables, seed: int, *, detector: bool = True) -> Fidelity:
    samples = {scope: _sampled(tables.within(scope), seed) for scope in tables.scopes}
    measure = partial(_resemblance, seed=seed, detector=detector)
    with progress("Comparing columns"):
        resemblance = tuple(run_tasks(measure, samples.items(), local=True))
        with_label: tuple[LabelCorrelation, ...] = ()
        signs = mean_distance(())
        if "rare" in samples:
            with_label, signs = label_correlations(tables, samples["all"], samples["rare"])
        return Fidelity(
            resemblance=resemblance,
            histograms=tuple(histogram(tables, i) for i in _drawn(tables, resemblance[0])),
            correlations=correlation_matrices(samples["all"], stream(seed, "correlations")),
            label_correlations=with_label,
            sign_agreement=signs,
            prevalence=tuple(prevalence(tables, i) for i in _along(tables, with_label)),
        )


def _sampled(tables: Tables, seed: int) -> Tables:
    most = min(MOST_ROWS, _CELLS // max(len(tables.features), 1))
    synthetic, train, holdout = (
        rows.sample(most, stream(seed, "fidelity"))
        for rows in (tables.synthetic, tables.train, tables.holdout)
    )
    return replace(tables, synthetic=synthetic, train=train, holdout=holdout)


def _resemblance(sample: tuple[Scope, Tables], seed: int, detector: bool) -> Resemblance:
    scope, tables = sample
    columns, pairs = column_distances(tables, stream(seed, "pairs"))
    return Resemblance(
        scope=scope,
        columns=columns,
        mean_ks=mean_distance(column.ks for column in columns),
        mean_tv=mean_distance(column.tv for column in columns),
        mean_pair_tv=pairs,
        detector=detect(tables, derive(seed, scope)) if detector else None,
    )


def _drawn(tables: Tables, overall: Resemblance) -> list[int]:
    """Every feature in table order, or of a wide table the columns that match worst."""
    if len(tables.features) <= MOST_HISTOGRAMS:
        return list(range(len(tables.features)))
    worst = sorted(overall.columns, key=lambda column: -(column.tv.synthetic or 0))
    return sorted(tables.position(column.column) for column in worst[:MOST_HISTOGRAMS])


def _along(tables: Tables, with_label: tuple[LabelCorrelation, ...]) -> list[int]:
    """The time and the columns that the recipe names, or else those most tied to the label."""
    if tables.rare is None:
        return []
    strongest = sorted(with_label, key=lambda found: -abs(found.real or 0))[:_PREVALENCE_COLUMNS]
    names = tables.recipe.audit.prevalence_by or [found.column for found in strongest]
    return [tables.position(name) for name in dict.fromkeys([tables.time, *names]) if name]
