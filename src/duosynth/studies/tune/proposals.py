"""Optuna as a pure function: the next settings to try, given those tried so far.

No study is kept. It is rebuilt from saved results each time, so a killed search resumes with the
very proposals that it would have made, and nothing is ever pickled.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from duosynth.engines.search import Choice, Dimension, Layers, Range

if TYPE_CHECKING:
    from optuna import Trial

Space = Mapping[str, Dimension]
Values = dict[str, Any]

_RANDOM_TRIALS = 7


def propose(
    space: Space, history: Sequence[tuple[Values, float]], count: int, seed: int
) -> list[Values]:
    """`history` holds earlier values with their scores, of which higher is better."""
    import optuna  # an extra, which the noise sweep does without

    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=_RANDOM_TRIALS)
    with _quietly(optuna.logging):
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for values, score in history:
            study.enqueue_trial(_flattened(space, values))
            trial = study.ask()
            _suggest(trial, space)
            study.tell(trial, score)
        return [_suggest(study.ask(), space) for _ in range(count)]


def _suggest(trial: "Trial", space: Space) -> Values:
    return {name: _value(trial, name, dimension) for name, dimension in space.items()}


def _value(trial: "Trial", name: str, dimension: Dimension) -> Any:
    match dimension:
        case Choice(options):
            return options[trial.suggest_categorical(name, range(len(options)))]
        case Layers(depth, width):
            layers = _value(trial, name, depth)
            return [_value(trial, f"{name}.{layer}", width) for layer in range(layers)]
        case Range(int(low), int(high), log):
            return trial.suggest_int(name, low, high, log=log)
        case _:
            return trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)


def _flattened(space: Space, values: Values) -> Values:
    """The values as `_suggest` names them."""
    flat = {}
    for name, dimension in space.items():
        flat[name] = value = values[name]
        if isinstance(dimension, Choice):
            flat[name] = dimension.options.index(value)
        elif isinstance(dimension, Layers):
            flat |= {name: len(value)} | {f"{name}.{i}": width for i, width in enumerate(value)}
    return flat


@contextmanager
def _quietly(log: Any) -> Iterator[None]:
    """Optuna announces every new study on standard error, and has only a global switch."""
    level = log.get_verbosity()
    log.set_verbosity(max(level, logging.WARNING))
    try:
        yield
    finally:
        log.set_verbosity(level)
