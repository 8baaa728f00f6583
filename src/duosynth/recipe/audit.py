"""What the audit measures, and the limits that decide its verdict."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from duosynth.core.records import Record

Classifier = Literal["lightgbm", "xgboost", "adaboost", "decision-tree", "mlp"]
CLASSIFIERS: tuple[Classifier, ...] = get_args(Classifier)
MAX_ATTACK_ROWS = 50_000
_SETS = {"quick": CLASSIFIERS[:2], "all": CLASSIFIERS}

Names = Annotated[tuple[str, ...], BeforeValidator(lambda x: (x,) if isinstance(x, str) else x)]
"""A list, of which a single entry may be written without brackets."""


class LightGBMOptions(Record):
    """The recipe's `[audit.lightgbm]` section, in LightGBM's own names."""

    n_estimators: int = Field(default=100, ge=1, le=10_000)
    learning_rate: float = Field(default=0.1, gt=0, le=1)
    num_leaves: int = Field(default=31, ge=2, le=4096)
    max_depth: int = Field(default=-1, ge=-1, le=1000)
    min_child_samples: int = Field(default=20, ge=1, le=10**6)
    max_bin: int = Field(default=255, ge=2, le=4096)
    data_sample_strategy: Literal["bagging", "goss"] = "bagging"
    enable_bundle: bool = True


class AuditOptions(Record):
    """The recipe's `[audit]` section."""

    classifiers: tuple[Classifier, ...] = Field(default=_SETS["quick"], min_length=1)
    amount: str | None = None
    key: str | Literal[False] | None = None
    groups: Names = ()
    prevalence_by: Names = ()
    sensitive: Names = ()
    late_share: float = Field(default=0.25, gt=0, lt=1)
    attack_rows: int = Field(default=2500, ge=100, le=MAX_ATTACK_ROWS)
    lightgbm: LightGBMOptions = Field(default_factory=LightGBMOptions)

    @field_validator("classifiers", mode="before")
    @classmethod
    def _named_set(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if value not in _SETS and value not in CLASSIFIERS:
            raise ValueError(f"use 'quick', 'all' or a list from {', '.join(CLASSIFIERS)}")
        return _SETS.get(value, (value,))


class Limits(Record):
    """The recipe's `[limits]` section. Each holds for all rows and for the rare class."""

    membership: float = Field(default=0.10, ge=0, le=0.5)
    singling_out: float = Field(default=0.10, ge=0, le=1)
    linkability: float = Field(default=0.10, ge=0, le=1)
    inference: float = Field(default=0.10, ge=0, le=1)
    copies: float = Field(default=0.01, ge=0, le=1)
    near_copies: float = Field(default=0.02, ge=0, le=1)
    identifiers: float = Field(default=0.01, ge=0, le=1)
