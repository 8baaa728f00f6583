"""What a user may set on the `trees` engine."""

from pydantic import Field

from duosynth.core.records import Record
from duosynth.tables.protection import CROWD


class TreesSettings(Record):
    leaf_rows: int = Field(default=20, ge=CROWD, le=10**6)
    """The fewest rows behind a leaf at a fork: more is safer and less lifelike."""
    learning_rate: float = Field(default=0.3, gt=0, le=1)
    rounds: int = Field(default=50, ge=0, le=5_000)
    """The most trees at one fork."""
    max_rows: int = Field(default=150_000, ge=100)
    """A larger class is sampled down to this."""
    critic: bool = True
    """Redraw rows that look unreal, or too much like another class's."""
