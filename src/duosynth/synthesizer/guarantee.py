"""The differential-privacy statement that a private model carries."""

from duosynth.core.records import Record


class Guarantee(Record):
    epsilon: float
    delta: float

    def sentences(self) -> list[str]:
        """The statement in plain words, for the report and the datasheet."""
        return [f"Differentially private with ε = {self.epsilon:g} and δ = {self.delta:g}."]
