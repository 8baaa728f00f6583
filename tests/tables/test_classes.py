import pandas as pd
import pytest
from pydantic import ValidationError

from duosynth import DuosynthError, DuosynthWarning
from duosynth.recipe.model import load_recipe
from duosynth.tables.classes import Classes, labelled_rows
from duosynth.tables.io.api import load_table


def classes_of(labels, **options):
    recipe = load_recipe(target=" Y", **options)
    return labelled_rows(load_table(pd.DataFrame({"y": labels, "x": 0}), recipe), recipe)


@pytest.mark.parametrize(
    ("common", "rare", "dtype"),
    [
        ("no", "yes", "str"),
        ("no", "yes", object),
        ("no", "yes", pd.CategoricalDtype(["yes", "no"], ordered=True)),
        (0, 1, "Int8"),
        (0, 1, "int64[pyarrow]"),
        (0.0, 1.0, "float32"),
        (False, True, "boolean"),
        (False, True, object),
    ],
)
def test_labels_come_back_in_their_dtype_and_unlabelled_rows_go(common, rare, dtype):
    labels = pd.Series([common] * 70 + [rare] * 50 + [None] * 3, dtype=dtype, name="y")
    with pytest.warns(DuosynthWarning, match="Left out 3 rows"):
        frame, classes = classes_of(labels)
    classes = Classes.model_validate_json(classes.model_dump_json())
    assert (classes.labels[classes.rare], classes.counts[classes.rare]) == (rare, 50)
    pd.testing.assert_series_equal(classes.decode(classes.encode(frame)), labels[:120])


@pytest.mark.parametrize(
    ("labels", "typed"), [([0.0, 1.0], "1"), (["No", "Yes"], "yes"), ([False, True], "1")]
)
def test_the_positive_class_is_found_as_people_type_it(labels, typed):
    _, classes = classes_of([labels[0]] * 50 + [labels[1]] * 60, positive=typed)
    assert classes.labels[classes.rare] == labels[1]


def test_a_tiny_class_is_refused_unnamed_or_left_out():
    labels = ["a"] * 60 + ["b"] * 20 + ["secret"] * 4
    with pytest.raises(DuosynthError, match="--drop-tiny-classes") as refusal:
        classes_of(labels)
    assert "secret" not in str(refusal.value)
    with pytest.warns(DuosynthWarning) as notices:
        frame, classes = classes_of(labels, drop_tiny_classes=True)
    assert (len(frame), classes.labels) == (80, ("a", "b"))
    assert "'b' has only 20 rows" in str(notices[-1].message)


def test_labels_that_differ_only_in_case_are_pointed_out():
    with pytest.warns(DuosynthWarning, match="differ only in case"):
        classes_of(["no", "yes", "Yes"] * 50)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 60, "only one class"),
        (list(range(101)) * 5, "more than 100"),
        ([0, float("inf")] * 60, "finite numbers"),
        (["2024-01-01", "2024-01-02"] * 60, "--text"),
    ],
)
def test_an_unusable_target_is_refused(labels, message):
    with pytest.raises(DuosynthError, match=message):
        classes_of(labels)


@pytest.mark.parametrize(
    "altered", [{"dtype": "V99"}, {"labels": (1, 1)}, {"rare": 2}, {"counts": (5, -1)}]
)
def test_altered_classes_are_refused(altered):
    with pytest.raises(ValidationError):
        Classes.model_validate({"target": "y", "labels": (0, 1), "counts": (5, 5)} | altered)
