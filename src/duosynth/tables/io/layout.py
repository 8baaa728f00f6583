"""The form in which a table came, so that synthetic rows can go back in it."""

from dataclasses import dataclass

import pandas as pd
from pydantic import Field

from duosynth.core.records import Record


class Layout(Record):
    """Stored in the model file, so it never holds a cell's value."""

    suffix: str = ".csv"
    """The file extension that writes the input's format."""
    decimals: dict[str, int] = Field(default_factory=dict)
    """Columns that were written with a fixed number of decimals."""

    def public(self) -> "Layout":
        """This layout without anything that was learned from the rows."""
        return Layout(suffix=self.suffix)


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Typed columns, with unique text labels and a default index."""
    layout: Layout
    label_totals: pd.Series | None = None
    """Rows for each label in the whole source, when `frame` is only a sample of it."""
