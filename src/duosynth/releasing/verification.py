"""Check a bundle against its manifest. The bundle is untrusted, and so is the manifest."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from duosynth.core.errors import DuosynthError
from duosynth.core.files import sha256_of
from duosynth.releasing import bundle

_MAX_MANIFEST_BYTES = 64 * 2**20
_MOST_NAMED = 10

_Name = Annotated[str, StringConstraints(pattern=r"^(private|share)/\w[\w.-]*$")]


class BundleError(DuosynthError):
    """A folder is not the bundle that its manifest describes."""


class _Manifest(BaseModel):
    """The part of a manifest that can be checked."""

    verdict: Literal["pass", "inconclusive", "fail"]
    files: dict[_Name, str]


class _Subject(BaseModel):
    sha256: str


class _Report(BaseModel):
    verdict: str
    subject: _Subject


@dataclass(frozen=True)
class Verified:
    verdict: str
    files: int
    manifest_sha256: str


def verify(folder: Path) -> Verified:
    """Only files found in the folder are opened: a path in the manifest is never followed."""
    try:
        found = bundle.contents(folder)
        path = found.pop(bundle.MANIFEST, None)
        if path is None or not _is_plain_file(path):
            raise BundleError(
                f"There is no {bundle.MANIFEST} in {folder}. "
                "Give the folder that `duosynth release` wrote, which holds private/."
            )
        manifest = _read_manifest(path)
        problems = _differences(manifest, found) or _disagreements(manifest, found)
        manifest_sha256 = sha256_of(path)
    except OSError as error:
        raise BundleError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if problems:
        more = f"; and {len(problems) - _MOST_NAMED:,} more" if problems[_MOST_NAMED:] else ""
        raise BundleError(
            f"{folder} does not match its manifest: {'; '.join(problems[:_MOST_NAMED])}{more}. "
            "Do not hand it over: delete what was added and restore the rest, or release again."
        )
    return Verified(manifest.verdict, len(manifest.files), manifest_sha256)


def _read_manifest(path: Path) -> _Manifest:
    try:
        with path.open("rb") as file:
            data = json.loads(file.read(_MAX_MANIFEST_BYTES))
        if data["format_version"] != bundle.MANIFEST_VERSION:
            raise BundleError(
                f"{path} is not of format version {bundle.MANIFEST_VERSION}, the one that this "
                "duosynth reads. Upgrade duosynth."
            )
        return _Manifest.model_validate(data)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise BundleError(
            f"{path} is damaged, or names a file outside share/ and private/. "
            "Restore it, or run the release again."
        ) from None


def _differences(manifest: _Manifest, found: dict[str, Path]) -> list[str]:
    shared = () if manifest.verdict == "fail" else (bundle.DATASHEET,)
    problems = []
    for name in sorted({*manifest.files, *found, *bundle.EVIDENCE, *shared}):
        if name not in found:
            problems.append(f"{name!r} is missing")
        elif name not in manifest.files:
            problems.append(f"{name!r} was added")
        elif not _is_plain_file(found[name]) or sha256_of(found[name]) != manifest.files[name]:
            problems.append(f"{name!r} has changed")
    return problems


def _disagreements(manifest: _Manifest, found: dict[str, Path]) -> list[str]:
    """A manifest that was edited to match other files still has to agree with the report."""
    try:
        report = _Report.model_validate_json(found[bundle.REPORT_JSON].read_bytes())
    except ValueError:
        return [f"{bundle.REPORT_JSON!r} is not a report"]
    if report.verdict != manifest.verdict:
        return ["the report gives another verdict"]
    tables = [
        digest
        for name, digest in manifest.files.items()
        if name.startswith("share/") and name != bundle.DATASHEET
    ]
    if tables != ([] if report.verdict == "fail" else [report.subject.sha256]):
        return ["share/ does not hold the table that the report passed"]
    return []


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
