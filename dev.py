"""Set up .venv with nothing but Python, then run a job in it.

python3 dev.py demo    release a simulated card-transactions table into demo/
python3 dev.py test    run the tests; further arguments go to pytest
python3 dev.py lint    run ruff, mypy and import-linter
python3 dev.py setup   only install what the tests and the linters need
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENV = ROOT / ".venv"
BIN = ENV / ("Scripts" if os.name == "nt" else "bin")
# Libraries are compiled as they are first imported, which is far quicker than all at install.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def run(program: str, *arguments: str) -> None:
    code = subprocess.call([str(BIN / program), *arguments], cwd=ROOT)
    if code:
        sys.exit(code)


def install(name: str, *requirements: str) -> None:
    """Install once for each version of pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    stamp = ENV / f"installed-{name}-{digest}"
    if stamp.exists():
        return
    print(f"Installing into {ENV} ...", file=sys.stderr)
    if not BIN.exists():
        venv.create(ENV, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "pip>=25.1")  # the first with --group
    run("python", "-m", "pip", "install", "--quiet", "--no-compile", *requirements)
    stamp.touch()


def install_everything() -> None:
    install("dev", "--editable", ".[all]", "--group", "dev")


def demo(arguments: list[str]) -> None:
    install("base", "--editable", ".")
    table = "demo/transactions.csv"
    run("duosynth", "simulate", "--out", table, "--seed", "0", "--force")
    release = ["release", table, "--target", "is_fraud", "--out", "demo/release", "--force"]
    run("duosynth", *release, *arguments)


def test(arguments: list[str]) -> None:
    install_everything()
    # A file stays on one worker, so that its fitted models are made once.
    workers = ["--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile"]
    run("python", "-m", "pytest", *workers, *arguments)


def lint(arguments: list[str]) -> None:
    install_everything()
    run("ruff", "check", *arguments)
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")


def setup(arguments: list[str]) -> None:
    install_everything()


if __name__ == "__main__":
    jobs = {"demo": demo, "test": test, "lint": lint, "setup": setup}
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything is installed
        sys.exit("duosynth needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](sys.argv[2:])
