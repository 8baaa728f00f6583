"""The folder that a release writes: what is in it, and when it may be replaced."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import get_args

from duosynth.core.errors import OutputError, notify
from duosynth.core.files import STAGING_PREFIX, check_new_folder, new_folder, spare_inputs
from duosynth.tables.io.api import TableSource
from duosynth.tables.io.layout import Suffix

FOLDERS = ("private", "share")

SYNTHETIC = "share/synthetic"
"""The input format's extension follows."""
DATASHEET = "share/datasheet.md"
REPORT_HTML = "private/report.html"
REPORT_JSON = "private/report.json"
RECIPE = "private/recipe.toml"
MODEL = "private/model.duosynth"
MANIFEST = "private/manifest.json"
MANIFEST_VERSION = 1

EVIDENCE = (REPORT_HTML, REPORT_JSON, RECIPE, MODEL)
"""What every manifest lists, whatever the verdict."""


@contextmanager
def new_bundle(out: Path, source: TableSource, *, force: bool) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `out`. A bad `out` is refused before any work."""
    spare_inputs((out / name for name in FOLDERS), source)
    check_new_folder(out, FOLDERS, force=force)
    _spare_other_files(out)
    _name_leftovers(out)
    rescued: dict[Path, Path] = {}
    with new_folder(out, FOLDERS, force=force, rescued=rescued) as staged:
        (staged / "share").mkdir()
        (staged / "private").mkdir(mode=0o700)
        yield staged
        for path in (staged / "private").iterdir():
            path.chmod(0o600)
        if added := _unlisted(out):
            kept = Path(tempfile.mkdtemp(prefix=f"kept-{date.today()}-", dir=staged))  # owner-only
            for name in added:
                (kept / name).parent.mkdir(exist_ok=True)
                rescued[out / name] = kept / name
    if added:
        more = f" and {len(added) - 1:,} more" if added[1:] else ""
        notify(
            f"Moved {added[0]!r}{more} to {out / kept.name}: "
            "the earlier release's manifest does not list what is kept there."
        )


def contents(folder: Path) -> dict[str, Path]:
    """Every entry of a bundle's two folders, by the name that a manifest gives it."""
    found: dict[str, Path] = {}
    for name in FOLDERS:
        inner = folder / name
        if inner.is_dir() and not inner.is_symlink():
            found |= {f"{name}/{path.name}": path for path in sorted(inner.iterdir())}
        elif inner.is_symlink() or inner.exists():
            found[name] = inner
    return found


def _name_leftovers(out: Path) -> None:
    """They are never deleted: another run may be writing there."""
    for folder in sorted(out.glob(f"{STAGING_PREFIX}*")):
        notify(
            f"{folder} may hold unaudited rows, from a run that was killed or is still going. "
            "Delete it once no other run is writing there."
        )


def _unlisted(out: Path) -> list[str]:
    """What the release in `out` did not write: everything, if its manifest cannot say."""
    found = contents(out)
    files = {name for name, path in found.items() if path.is_file()}
    written: set[str] = set()
    if MANIFEST in files:
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            written = files & {MANIFEST, *json.loads(found[MANIFEST].read_bytes())["files"]}
    return [name for name in found if name not in written]


def _spare_other_files(out: Path) -> None:
    """`private` and `share` are common names, and --force must not delete a user's own."""
    try:
        names = contents(out)
    except OSError as error:
        raise OutputError(f"Cannot look inside {out}: {error.strerror}.") from None
    ours = {DATASHEET, *EVIDENCE, *(SYNTHETIC + suffix for suffix in get_args(Suffix))}
    foreign = [name for name, path in names.items() if name not in ours or path.is_dir()]
    if foreign and MANIFEST not in names:
        raise OutputError(
            f"{out} is not an earlier release, and replacing it would delete {foreign[0]!r}. "
            "Choose another --out."
        )
