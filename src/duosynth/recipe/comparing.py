"""What `duosynth compare` runs."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveInt

from duosynth.core.records import Record

Experiment = Literal["pca", "mixing", "rebalancing"]


def _as_list(value: Any) -> Any:
    """Text is split at its commas, but not at those of a list such as `layers=[64,64]`."""
    if isinstance(value, str):
        return [part.strip() for part in re.split(r",(?![^\[{]*[\]}])", value) if part.strip()]
    return [value] if isinstance(value, int) else value


_Listed = BeforeValidator(_as_list)


class CompareOptions(Record):
    """The recipe's `[compare]` section."""

    engines: Annotated[tuple[str, ...], _Listed] = ()
    """Each is NAME[:single][:KEY=VALUE]..."""
    epochs: Annotated[tuple[PositiveInt, ...], _Listed] = ()
    experiments: Annotated[tuple[Experiment, ...], _Listed] = ()
