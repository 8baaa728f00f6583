from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from duosynth.cli.console import EXIT_FAIL
from duosynth.core.files import user_path


def command(
    folder: Annotated[
        Path, Argument(metavar="DIR", parser=user_path, help="A folder that `release` wrote.")
    ],
) -> None:
    """Check that a release's files are the ones in its manifest."""
    from duosynth.releasing.verification import verify

    verified = verify(folder)
    print(f"All {verified.files} files in {folder} match the manifest.")
    print(f"Privacy verdict: {verified.verdict}")
    print(f"SHA-256 of the manifest: {verified.manifest_sha256}")
    if verified.verdict == "fail":
        raise Exit(EXIT_FAIL)
