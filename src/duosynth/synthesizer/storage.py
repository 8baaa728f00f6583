"""The model file: a model as versioned data, and back."""

from pathlib import Path

from pydantic import ValidationError

from duosynth.core.archive import State, ensure, read_archive, write_archive
from duosynth.core.errors import ModelFileError
from duosynth.core.files import new_file
from duosynth.engines.labelled import labelled_engine
from duosynth.engines.registry import blueprint
from duosynth.synthesizer.model import Description, Model

FORMAT_VERSION = 20
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def save_model(model: Model, path: Path, *, force: bool) -> None:
    plan = model.engine.blueprint
    # Defaults are written out too, so that a later version's defaults cannot change this model.
    data = {
        "format": "duosynth-model",
        "format_version": FORMAT_VERSION,
        "engine": plan.name,
        "single": plan.single,
        "settings": plan.settings.model_dump(mode="json"),
        "table": model.description.model_dump(mode="json"),
    }
    with new_file(path, force=force) as staged:
        write_archive(State(data, parts={"engine": model.engine.state()}), staged)


def load_model(path: Path) -> Model:
    try:
        return _build(read_archive(path), path)
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from None
    except _DAMAGE as error:
        plain = isinstance(error, ValueError) and not isinstance(error, ValidationError)
        reason = str(error) if plain else "its description is not valid"
        raise ModelFileError(
            f"Refused {path}: {reason}. Copy it again from its source, or fit the model again."
        ) from error


def _build(state: State, path: Path) -> Model:
    data = state.data
    ensure(data.get("format") == "duosynth-model", "it is not a model file")
    if data["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise ModelFileError(
            f"{path} has format version {data['format_version']!r}, and this duosynth reads "
            f"up to version {FORMAT_VERSION}. Upgrade duosynth."
        )
    description = Description.model_validate(data["table"])
    plan = blueprint(data["engine"], data["settings"], single=data["single"])
    engine = labelled_engine(plan, description.codec.fields(), len(description.classes.counts))
    return Model(description, engine.restore(state.parts["engine"]))
