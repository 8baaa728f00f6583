"""A file that adds up the budget of repeated private fits."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from duosynth.core.errors import OutputError, SettingError, notify
from duosynth.core.files import new_file, user_path
from duosynth.core.records import Record
from duosynth.recipe.budget import BudgetOptions

_LOCK_SECONDS = 60


class Entry(Record):
    time: datetime
    epsilon: float = Field(gt=0)
    delta: float = Field(ge=0)


class Ledger(Record):
    format: Literal["duosynth-ledger"]
    format_version: Literal[1]
    entries: tuple[Entry, ...]

    def total(self, name: str) -> Decimal:
        """In decimals, so that three fits at 0.1 fit in a limit of 0.3."""
        return sum((_decimal(getattr(entry, name)) for entry in self.entries), Decimal(0))


def check_room(options: BudgetOptions, epsilon: float, delta: float) -> None:
    """Refuse now what `charge` would refuse, before a large table is read."""
    if options.ledger is not None:
        _extended(_path(options.ledger), options, epsilon, delta)


def charge(options: BudgetOptions, epsilon: float, delta: float) -> None:
    """Record a fit that is about to start. It is never refunded: a failure is an outcome too."""
    if options.ledger is None:
        return
    path = _path(options.ledger)
    try:
        with FileLock(f"{path}.lock", timeout=_LOCK_SECONDS):
            ledger = _extended(path, options, epsilon, delta)
            with new_file(path, force=True) as staged:
                staged.write_text(ledger.model_dump_json(indent=1) + "\n", encoding="utf-8")
    except Timeout:
        raise OutputError(f"Another run has locked the ledger {path}. Try again.") from None
    except OSError as error:
        raise OutputError(
            f"Cannot write the ledger {path}: {error.strerror}. Choose another place."
        ) from None
    fits = len(ledger.entries)
    notify(
        f"The ledger {path} {'is new, and holds 1 fit' if fits == 1 else f'holds {fits} fits'}: "
        f"ε = {float(ledger.total('epsilon')):g} and δ = {float(ledger.total('delta')):g} in all."
    )


def _extended(path: Path, options: BudgetOptions, epsilon: float, delta: float) -> Ledger:
    ledger = _read(path)
    for name, symbol, cost in (("epsilon", "ε", epsilon), ("delta", "δ", delta)):
        limit, spent = getattr(options, name), ledger.total(name)
        if limit is not None and spent + _decimal(cost) > _decimal(limit):
            left = float(_decimal(limit) - spent)
            fix = f"Use --set {name}={left:g} or less" if left > 0 else "Sample an earlier model"
            raise SettingError(
                f"The ledger {path} has spent {symbol} = {float(spent):g} of its limit of "
                f"{limit:g}, and this fit needs {cost:g}. {fix}, or have budget.{name} raised."
            )
    entry = Entry(time=datetime.now(UTC).replace(microsecond=0), epsilon=epsilon, delta=delta)
    return ledger.model_copy(update={"entries": (*ledger.entries, entry)})


def _read(path: Path) -> Ledger:
    try:
        return Ledger.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Ledger(format="duosynth-ledger", format_version=1, entries=())
    except OSError as error:
        raise SettingError(
            f"Cannot read the ledger {path}: {error.strerror}. Check budget.ledger."
        ) from None
    except ValidationError:
        raise SettingError(
            f"{path} is not a ledger that this duosynth can read, so what was spent is unknown. "
            "Restore it from a copy, or check budget.ledger."
        ) from None


def _path(ledger: str) -> Path:
    """With links followed, so that every name for one ledger shares its lock and its entries."""
    return user_path(ledger).resolve()


def _decimal(value: float) -> Decimal:
    return Decimal(repr(value))
