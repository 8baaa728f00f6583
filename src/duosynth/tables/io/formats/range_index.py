"""A named index of evenly spaced integers, which pandas saves in Parquet as a note alone."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from duosynth.tables.io.names import folded


@dataclass(frozen=True)
class RangeIndex:
    name: str
    values: range

    @classmethod
    def noted_in(cls, schema: pa.Schema) -> Self | None:
        """None if it has no name, or a column's, as after `set_index(drop=False)`."""
        match (schema.pandas_metadata or {}).get("index_columns"):
            case [{"name": name, "start": int(start), "stop": int(stop), "step": int(step)}]:
                if step and name is not None and folded(str(name)) not in map(folded, schema.names):
                    return cls(str(name), range(start, stop, step))
        return None

    def added_to(self, schema: pa.Schema) -> pa.Schema:
        """The schema as it would be had pandas saved the index as a column."""
        note = {"pandas": json.dumps({"index_columns": [self.name]})}
        return schema.append(pa.field(self.name, pa.int64())).with_metadata(note)

    def column(self, first_row: int, rows: int) -> pa.Array:
        part = self.values[first_row : first_row + rows]
        return pa.array(np.arange(rows, dtype=np.int64) * part.step + part.start)
