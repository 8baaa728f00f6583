"""Engines by name. An engine's module is imported only when it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from duosynth.core.errors import SettingError, require_extra, suggest
from duosynth.core.records import Record
from duosynth.engines.base import Engine
from duosynth.tables.matrix import Field


@dataclass(frozen=True)
class Entry:
    module: str
    class_name: str
    extra: str | None = None
    needs: tuple[str, ...] = ()
    sharp: bool = False
    """It gains if categories that share a level are alike, and keeps which of two is greater."""


ENGINES = {
    "trees": Entry("trees.engine", "TreesEngine", sharp=True),
    "tgan": Entry("gan.tgan", "TganEngine", "gan", ("torch",)),
    "wtgan": Entry("gan.wtgan", "WtganEngine", "gan", ("torch",)),
    "ctgan": Entry("gan.ctgan", "CtganEngine", "gan", ("torch",)),
    "kde-shift": Entry("kde.engine", "KdeShiftEngine"),
    "dp": Entry("dp.engine", "DpEngine"),  # only fitting needs the extra
}
PER_CLASS_NAMES = {"duo-gan": "tgan", "dw-gan": "wtgan"}


@dataclass(frozen=True)
class Blueprint:
    """An engine and its checked settings, ready to be built for any fields."""

    name: str
    engine_type: type[Engine[Any]]
    settings: Record
    single: bool

    def build(self, fields: tuple[Field, ...]) -> Engine[Any]:
        return self.engine_type(fields, self.settings)


def draws_sharply(name: str) -> bool:
    """Known without the engine's extra, which `inspect` does not need."""
    return name in ENGINES and ENGINES[name].sharp


def blueprint(name: str, settings: Mapping[str, Any], *, single: bool = False) -> Blueprint:
    if single and name in PER_CLASS_NAMES:
        base = PER_CLASS_NAMES[name]
        raise SettingError(f"{name!r} is {base!r} per class. For --single, use --engine {base}.")
    name = PER_CLASS_NAMES.get(name, name)
    if name not in ENGINES:
        choices = [*ENGINES, *PER_CLASS_NAMES]
        raise SettingError(f"There is no engine {name!r}. {suggest(name, choices)}")
    entry = ENGINES[name]
    if entry.extra:
        require_extra(entry.extra, f"The {name!r} engine", *entry.needs)
    engine_type = getattr(import_module(f"duosynth.engines.{entry.module}"), entry.class_name)
    checked = engine_type.settings_type.from_user(settings, f"{name} setting")
    return Blueprint(name, engine_type, checked, single)
