"""What the preparation steps did."""

import pandas as pd

from duosynth.core.records import Record


class Preparation(Record):
    """Stored in the model file, and copied to the private manifest."""

    def view(self, real: pd.DataFrame) -> pd.DataFrame:
        """Real rows in the output's form (its columns, bins and codes), for comparing the two."""
        return real

    def finish(self, sampled: pd.DataFrame) -> pd.DataFrame:
        """The last change to sampled rows before they are handed over."""
        return sampled
