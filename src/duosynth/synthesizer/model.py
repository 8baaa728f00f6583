"""A fitted model: all that sampling needs, and all that the model file holds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd
from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.engines.labelled import LabelledEngine
from duosynth.synthesizer.guarantee import Guarantee
from duosynth.synthesizer.periods import Periods
from duosynth.synthesizer.preparation.record import Preparation
from duosynth.tables.classes import Classes
from duosynth.tables.io.layout import Layout
from duosynth.tables.schema import Schema


class Description(Record):
    """Everything about the table that is not the engine's. It holds no row."""

    columns: tuple[str, ...] = Field(min_length=1)
    """The output's columns in order, the target among them."""
    layout: Layout
    codec: Schema
    classes: Classes
    preparation: Preparation | None = None
    periods: Periods | None = None
    guarantee: Guarantee | None = None

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        made = [column.name for column in self.codec.columns]
        made += [] if self.classes.target is None else [self.classes.target]
        if sorted(made) != sorted(self.columns) or len(set(made)) < len(made):
            raise ValueError("the columns do not agree with the schema")
        return self

    @model_validator(mode="after")
    def _steps_agree(self) -> Self:
        named = [*self.preparation.bins, *self.preparation.keys] if self.preparation else []
        named += [self.periods.column] if self.periods else []
        if not set(named) <= set(self.columns) - {self.classes.target, *self.codec.invented()}:
            raise ValueError("a step names a column that the model does not draw")
        if self.periods and len(self.periods.counts) != len(self.classes.counts):
            raise ValueError("the periods do not agree with the classes")
        return self

    def view(self, real: pd.DataFrame) -> pd.DataFrame:
        """Real rows in the output's form, for comparing the two."""
        return self.preparation.view(real) if self.preparation else real


@dataclass(frozen=True)
class Model:
    description: Description
    engine: LabelledEngine

    def with_codec(self, codec: Schema) -> Self:
        """One that invents other identifiers. Its fields must be the same."""
        return replace(self, description=self.description.model_copy(update={"codec": codec}))

    def details(self) -> dict[str, Any]:
        plan = self.engine.blueprint
        return {
            "engine": plan.name,
            "single": plan.single,
            "settings": plan.settings.model_dump(mode="json"),
            "generators": [member.details() for member in self.engine.members],
        }
