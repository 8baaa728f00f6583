"""The base of every setting, recipe section and stored description."""

from collections.abc import Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from duosynth.core.errors import SettingError, suggest


class Record(BaseModel):
    """Frozen, typed data that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_user(cls, values: Mapping[str, Any], noun: str) -> Self:
        """Validate what a user typed. `noun` says what one key is, as in "recipe key"."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SettingError(_explain(cls, error.errors()[0], noun)) from None


def _explain(record: type[BaseModel], problem: ErrorDetails, noun: str) -> str:
    path = [str(part) for part in problem["loc"]]
    where = ".".join(path)
    if problem["type"] == "extra_forbidden":
        return f"Unknown {noun} {where!r}. {suggest(path[-1], _keys_at(record, path[:-1]))}"
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"Bad value for {noun} {where!r}: {reason}." if path else f"{reason}."


def _keys_at(record: type[BaseModel], path: list[str]) -> list[str]:
    for part in path:
        if part in record.model_fields:
            record = _record_within(record.model_fields[part].annotation) or record
    return list(record.model_fields)


def _record_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_record_within, get_args(annotation))), None)
