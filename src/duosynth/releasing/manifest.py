"""The record of a release: how it was made, and the hash of each of its files."""

import platform
from importlib.metadata import distributions, version
from pathlib import Path

from duosynth.core.files import sha256_of
from duosynth.recipe.model import Recipe
from duosynth.releasing import bundle
from duosynth.report.page import write_json
from duosynth.report.subject import Origin, printable_name
from duosynth.report.wording import GATE_REVEALS
from duosynth.synthesizer.preparation.record import Preparation

_LIBRARIES = (
    "faker",
    "lightgbm",
    "mbi",
    "numba",
    "numpy",
    "opendp",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "torch",
    "xgboost",
    "xgboost-cpu",
)
"""Those whose version can change a row or a figure."""


def write_manifest(
    folder: Path,
    *,
    verdict: str,
    recipe: Recipe,
    source: Path | None,
    key: str | None,
    origin: Origin,
    preparation: Preparation | None,
) -> None:
    """`source` is only ever a file, so a database's address and password cannot get in."""
    manifest = {
        "format_version": bundle.MANIFEST_VERSION,
        "verdict": verdict,
        "versions": _versions(),
        "seed": recipe.seed,
        "data": source and {"file": printable_name(source), "sha256": sha256_of(source)},
        "holdout": {"share": recipe.holdout_share, "key": key},
        **origin.model_dump(
            mode="json", include={"engine", "single", "settings", "dropped", "guarantee"}
        ),
        "gate_reveals": origin.guarantee and GATE_REVEALS,
        "preparation": preparation and preparation.model_dump(mode="json"),
        "files": {name: sha256_of(path) for name, path in bundle.contents(folder).items()},
    }
    write_json(folder / bundle.MANIFEST, manifest)


def _versions() -> dict[str, str]:
    installed = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
    return {"duosynth": version("duosynth"), "python": platform.python_version(), **installed}
