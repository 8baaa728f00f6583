"""How a differential-privacy budget is kept across releases."""

from typing import Self

from pydantic import Field, model_validator

from duosynth.core.records import Record


class BudgetOptions(Record):
    """The recipe's `[budget]` section."""

    ledger: str | None = Field(default=None, min_length=1)
    """The file that adds up what each private fit spends."""
    epsilon: float | None = Field(default=None, gt=0)
    """The most that the ledger's ε may add up to."""
    delta: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _limits_have_a_ledger(self) -> Self:
        if self.ledger is None and (self.epsilon or self.delta):
            raise ValueError(
                'a limit needs a ledger, as in ledger = "budget.json". '
                "The ε of one fit is a setting: --set epsilon=1"
            )
        return self
