"""The differential-privacy statement that a private model carries."""

from typing import Literal

from pydantic import Field

from duosynth.core.records import Record


class Spending(Record):
    """What one purpose cost a row of the largest class."""

    purpose: str
    share: float = Field(ge=0, le=1)
    """Of the whole zero-concentrated budget."""
    rho: float = Field(ge=0)
    delta: float = Field(ge=0, le=1)


class Unsupported(Record):
    """A column that the budget could not learn, or could learn only in part."""

    column: str
    outcome: str
    remedy: str

    def sentence(self) -> str:
        return f"The budget could not support {self.column!r}: {self.outcome}. {self.remedy}."


class Guarantee(Record):
    """All of it is public, or computed from noisy answers: it may be shared."""

    epsilon: float = Field(gt=0)
    delta: float = Field(gt=0, lt=1)
    rho: float = Field(gt=0)
    """The zero-concentrated budget that, with half of δ, implies ε."""
    neighbours: Literal["add or remove one row"] = "add or remove one row"
    public: tuple[str, ...]
    spending: tuple[Spending, ...]
    unsupported: tuple[Unsupported, ...] = ()

    def sentences(self) -> list[str]:
        """The statement in plain words, for the report and the datasheet."""
        shares = ", ".join(f"{item.purpose} {item.share:.1%}" for item in self.spending)
        return [
            f"The model, and every row drawn from it, is differentially private with "
            f"ε = {self.epsilon:g} and δ = {self.delta:g}.",
            "Neighbouring tables differ by adding or removing one row. A person with several rows "
            "is protected less, and the ε and δ of separate fits to the same rows add up.",
            f"Taken as public, and so not protected: {'; '.join(self.public)}.",
            f"Where the budget went (zero-concentrated, ρ = {self.rho:.4g}): {shares}. These are "
            "the shares for the largest class; each class has the same total.",
            *(column.sentence() for column in self.unsupported),
        ]
