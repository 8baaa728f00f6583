"""Outputs appear whole or not at all."""

import errno
import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from duosynth.core.errors import OutputError, SettingError, notify

PathLike = str | os.PathLike[str]
_SQLITE_FILE = re.compile(r"sqlite[\w+]*:///(?:file:)?([^?#]+)")
_SCHEME = re.compile(r"([A-Za-z][\w+.-]+:)[/\\](/)?")
STAGING_PREFIX = ".duosynth-"
_WINDOWS = os.name == "nt"
_STAGING_MODE = 0o777 if _WINDOWS else 0o700
"""On Windows, what is made in an owner-only folder stays so after it has moved out."""


def user_path(path: PathLike) -> Path:
    """Every path from a user goes through here, or `~` and `s3://` would name new folders."""
    url = _SCHEME.match(os.fspath(path))
    if url and (url[2] or not os.path.isdir(url[1])):  # noqa: PTH112  (a Path has lost one slash)
        raise SettingError(  # the rest of a URL may hold a password
            f"{url[1]}//... is a URL, and a local path is needed. "
            "Write an output locally and then upload it; download an input first."
        )
    return _expanded(path)


def holds(output: Path, source: object) -> bool:
    """Whether `output` is, or contains, the file that a path or a SQLite URL names."""
    if not isinstance(source, str | os.PathLike):
        return False
    database = _SQLITE_FILE.match(str(source))
    try:
        file = _expanded(database[1] if database else source).resolve(strict=True)
        return any(map(output.samefile, (file, *file.parents)))
    except (OSError, RuntimeError, ValueError):
        return False  # one of the two does not exist


def spare_inputs(outputs: Iterable[Path], *sources: object, what: str = "table") -> None:
    """--force is for earlier results, never for what the command reads."""
    for output in outputs:
        if any(holds(output, source) for source in sources):
            raise OutputError(
                f"Replacing {output} would delete the {what} itself. Write somewhere else."
            )
        if any(_lies_in(output, source) for source in sources):
            raise OutputError(f"{output} would lie among the {what}'s parts. Write somewhere else.")


def check_new_file(path: Path, *, force: bool) -> None:
    """Refuse now, before any long work, what `new_file` would refuse afterwards."""
    with _staging(path.parent, path) as staging:
        _check_free(path, force=force)
        (staging / path.name).touch()  # the name may be too long, or one that Windows forbids
        if _WINDOWS and path.exists():
            path.replace(path)  # changes nothing, and fails if another program has it open


def check_new_folder(path: Path, owned: Collection[str], *, force: bool) -> None:
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110  (Path's raises on a long name)
        raise OutputError(f"{path} is a file. Give a folder name.")
    with _staging(path, path):
        _replaceable(path, owned, force=force)


@contextmanager
def new_file(path: Path, *, force: bool) -> Iterator[Path]:
    """Yield a path of the same name to write to; it becomes `path` if the block succeeds."""
    with _staging(path.parent, path) as staging:
        _check_free(path, force=force)
        yield (staged := staging / path.name)
        _check_free(path, force=force)  # it may have appeared meanwhile
        _keep_restrictions(path.parent, staging)
        staged.replace(path)


@contextmanager
def new_folder(
    path: Path, owned: Collection[str], *, force: bool, rescued: Mapping[Path, Path] | None = None
) -> Iterator[Path]:
    """Yield a folder to fill; its entries then replace the `owned` entries of `path`.

    An owned entry that was not written again is removed, so that nothing stale stays beside new
    results. Anything else in `path` is the user's, and is left alone. `rescued`, which the block
    may fill, maps what must outlive the owned entries to its place in the yielded folder.
    """
    check_new_folder(path, owned, force=force)
    with _staging(path, path) as staging:
        new, old = staging / "new", staging / "old"
        new.mkdir()
        old.mkdir()
        yield new
        moves = dict(rescued or {})
        for name in _replaceable(path, owned, force=force):  # they may have appeared meanwhile
            moves.setdefault(path / name, old / name)
        _keep_restrictions(path, new)
        _move_all([*moves.items(), *((e, path / e.name) for e in sorted(new.iterdir()))])


def files_in(folder: Path) -> Iterator[Path]:
    """A table's parts, in a fixed order. Names that start with `.` or `_` are a writer's notes."""
    for entry in sorted(folder.iterdir(), key=lambda part: part.name):  # Windows folds paths' case
        if not entry.name.startswith((".", "_")):
            yield from files_in(entry) if entry.is_dir() else [entry]


def sha256_of(path: Path) -> str:
    """A folder's is that of the lines that `sha256sum` prints for the `files_in` it."""
    if path.is_dir():
        lines = (f"{sha256_of(f)}  {f.relative_to(path).as_posix()}\n" for f in files_in(path))
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _expanded(path: PathLike) -> Path:
    if _WINDOWS and Path(path).parts[:1] != ("~",):
        return Path(path)  # `~old.csv` would be taken for the home of a user `old.csv`
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises on `~$book.xlsx`)


def _lies_in(output: Path, source: object) -> bool:
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(folder := _expanded(source))):  # noqa: PTH112
        return False
    return output.resolve().is_relative_to(folder.resolve())


def _check_free(path: Path, *, force: bool) -> None:
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Give a file name.")
    if path.exists() and not path.is_file():
        raise OutputError(f"{path} is a pipe or a device. Give a file name.")
    if path.exists() and not force:
        raise OutputError(f"{path} already exists. Choose another name, or pass --force.")


def _replaceable(path: Path, owned: Collection[str], *, force: bool) -> list[str]:
    taken = [name for name in sorted(owned) if os.path.lexists(path / name)]
    if taken and not force:
        raise OutputError(f"{path} already holds {taken[0]}. Choose another name, or pass --force.")
    return taken


def _keep_restrictions(old: Path, new: Path) -> None:
    """No entry is more open than the one that it replaces, nor than it was made."""
    for entry in list(new.rglob("*")):
        with suppress(OSError):  # nothing is replaced, or the file system has no modes
            if (earlier := old / entry.relative_to(new)).is_dir() == entry.is_dir():
                entry.chmod(entry.stat().st_mode & earlier.stat().st_mode)


@contextmanager
def _staging(folder: Path, output: Path) -> Iterator[Path]:
    """A private scratch folder on the output's file system, where renaming is atomic."""
    created = [parent for parent in (folder, *folder.parents) if not os.path.lexists(parent)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _scratch(folder / f"{STAGING_PREFIX}{secrets.token_hex(4)}") as staging:
            yield staging
    except OSError as error:
        raise OutputError(
            f"Cannot write {output}: {error.strerror or error}. "
            f"{_remedy(error)}; nothing was changed."
        ) from error
    finally:
        for parent in created:
            with suppress(OSError):  # it holds the output, or could not be made
                parent.rmdir()


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Not tempfile's: on Windows it is owner-only, and retries for days where access is denied."""
    folder.mkdir(_STAGING_MODE)
    try:
        yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    """The output is in place by now, or another error is on its way, so a failure is a notice."""
    with suppress(OSError):
        for entry in folder.rglob("*"):  # what was replaced may have been made read-only
            if not entry.is_symlink() and (_WINDOWS or entry.is_dir()):
                with suppress(OSError):  # it may be another user's
                    entry.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        notify(f"Could not remove {folder}, which may hold unaudited rows. Delete it.")


def _remedy(error: OSError) -> str:
    if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):
        return "Choose another name"
    if isinstance(error, PermissionError):
        return "Check your rights, and close any program that has it open"
    return "Free some space or choose another place"


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done: list[tuple[Path, Path]] = []
    try:
        for source, destination in moves:
            done.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(done):
            if not os.path.lexists(source):
                destination.rename(source)
        raise
