"""The whole audit on awkward tables, and its refusals."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from hypothesis import given, settings
from hypothesis import strategies as st

from duosynth import DuosynthError, release
from duosynth.evaluation.audit import audit
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.results import Evaluation
from duosynth.recipe.model import load_recipe

TRAIN, HOLDOUT, FRESH = mixed_table(300, 0), mixed_table(130, 1), mixed_table(300, 2)


def recipe(target="is_fraud", **options):
    quick = {"classifiers": "lightgbm", "lightgbm": {"n_estimators": 5}}
    return load_recipe({"audit": quick}, target=target, **options)


def audited(synthetic=FRESH, train=TRAIN, holdout=HOLDOUT, seed=0, **options):
    found = audit(synthetic, train, holdout, recipe(**options), seed)
    assert Evaluation.model_validate_json(json.dumps(found.model_dump(), allow_nan=False)) == found
    return found


def changed(change):
    return [change(frame) for frame in (FRESH, TRAIN, HOLDOUT)]


def test_a_seed_gives_the_same_result_on_any_number_of_threads(monkeypatch):
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("DUOSYNTH_THREADS", threads)
        results.append(audited(audit={"classifiers": "quick"}))
    assert results[0] == results[1]
    assert results[0].privacy != audited(seed=1).privacy


def test_order_and_dtypes_do_not_change_the_result():
    retyped = FRESH.astype({"age": float, "channel": "category", "is_fraud": str, "verified": int})
    assert audited(retyped[retyped.columns[::-1]]) == audited()


def test_any_column_name_works():
    names = ['a "b": [c], {d} <e>', "", "日本語", 7, "count", "index", "is_fraud"]
    frames = changed(lambda frame: frame.set_axis(names, axis=1))
    found = audited(*frames, audit={"classifiers": "quick"})
    assert [one.column for one in found.fidelity.histograms] == [str(n) for n in names[:-1]]


def test_constant_and_empty_columns_are_not_applicable():
    found = audited(*changed(lambda frame: frame.assign(same=3, word="x", nothing=np.nan)))
    for column in found.fidelity.resemblance[0].columns[-3:]:
        assert column.ks.synthetic is column.tv.synthetic is None
    assert [one.real for one in found.fidelity.label_correlations[-3:]] == [None] * 3


def test_a_category_missing_on_either_side_is_scored():
    found = audited(FRESH.replace({"channel": {"atm": "kiosk"}}))
    channel = next(c for c in found.fidelity.resemblance[0].columns if c.column == "channel")
    assert channel.tv.synthetic >= (TRAIN["channel"] == "atm").mean() - 1e-6


def test_no_rare_category_or_lone_extreme_reaches_the_results():
    train = TRAIN.copy()
    train.loc[:3, "channel"], train.loc[0, "amount"] = "embassy", 987_654.25
    text = audited(train, train).model_dump_json()
    assert "online" in text
    assert not any(secret in text for secret in ("embassy", "987654.2", "987,654"))


def test_many_classes():
    frames = changed(lambda frame: frame.drop(columns="is_fraud"))
    found = audited(*frames, target="channel", positive="Online")
    assert found.rare_label == "online"
    assert [c.label for c in found.utility[0].scores[0].classes] == ["atm", "online", "store"]


def test_no_target():
    found = audited(TRAIN, target=None)
    assert (found.privacy.verdict, found.utility) == ("fail", ())
    assert {check.scope for check in found.privacy.checks} == {"all"}


def test_a_table_with_nothing_to_attack_does_not_pass():
    assert audited(*changed(lambda frame: frame[["is_fraud"]])).privacy.verdict == "inconclusive"


def test_a_wide_table_says_which_attacks_sampled_its_columns():
    rng = np.random.default_rng(0)
    train, holdout = (
        pd.DataFrame(rng.normal(size=(n, 140)).round(3)).assign(is_fraud=np.arange(n) % 4 == 0)
        for n in (24, 11)
    )
    found = audited(train, train, holdout)
    assert found.privacy.verdict == "fail"
    assert "128 of the 140 columns" in found.notes[0]


_CELLS = [
    lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-20, 40),
    lambda rng, n: rng.choice([0, 1.5, np.inf, -np.inf, np.nan], n),
    lambda rng, n: pd.array(rng.choice([1, 2, None], n), "Int64"),
    lambda rng, n: rng.choice(["a", "b", None], n),
    lambda rng, n: np.full(n, np.nan),
    lambda rng, n: pd.to_datetime(rng.integers(10**9, size=n), unit="s", utc=True),
    lambda rng, n: [f"key-{k:09d}" for k in rng.integers(10**9, size=n)],
]


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from(_CELLS), min_size=1, max_size=4),
    st.tuples(st.integers(1, 90), st.integers(6, 70), st.integers(1, 30)),
    st.integers(0, 2**32),
)
def test_tiny_tables_of_any_kind_get_a_verdict_and_never_a_pass(makers, sizes, seed):
    rng = np.random.default_rng(seed)
    frames = [
        pd.DataFrame({f"c{i}": make(rng, n) for i, make in enumerate(makers)}).assign(
            is_fraud=np.arange(n) % 8 == 5
        )
        for n in sizes
    ]
    assert audited(*frames).privacy.verdict != "pass"


@pytest.mark.parametrize(
    ("tables", "options", "words"),
    [
        ({"synthetic": FRESH[:0]}, {}, "synthetic table has no rows"),
        ({"synthetic": FRESH.drop(columns="age")}, {}, "synthetic table lacks .* 'age'"),
        ({"holdout": HOLDOUT.drop(columns="is_fraud")}, {}, "holdout has no column 'is_fraud'"),
        ({"synthetic": FRESH.assign(amount="secret")}, {}, "'amount' holds numbers"),
        ({"synthetic": FRESH.assign(is_fraud="secret")}, {}, "Spell the labels alike"),
        ({"train": TRAIN.assign(is_fraud=0)}, {}, "target needs 2 to 100"),
        ({}, {"target": "amount"}, "target needs 2 to 100"),
        ({}, {"time": "agee"}, "Did you mean 'age'"),
        ({}, {"audit": {"amount": "channel"}}, "column of numbers"),
        ({}, {"audit": {"sensitive": "wage"}}, "no column 'wage' for audit.sensitive"),
        ({}, {"audit": {"classifiers": "svm"}}, "'quick', 'all'"),
        ({}, {"limits": {"membership": 0.6}}, "limits.membership"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tables, options, words):
    frames = {"synthetic": FRESH, "train": TRAIN, "holdout": HOLDOUT} | tables
    with pytest.raises(DuosynthError, match=words) as refusal:
        encode_tables(**frames, recipe=recipe(**options))
    assert "secret" not in str(refusal.value)


def flags(rows, seed):
    cells = np.random.default_rng(seed).integers(0, 2, (rows, 25))
    return pd.DataFrame(cells, columns=[*(f"flag_{n}" for n in range(24)), "is_fraud"])


@pytest.mark.parametrize("share", [0.2, 0.9, 1])
def test_declaring_codes_a_category_hides_no_noisy_copy(share):
    train, rng = flags(600, 0), np.random.default_rng(2)
    noise = rng.normal(0, 0.01, train.shape) * (rng.random(train.shape) < share)
    noisy = (train + noise).assign(is_fraud=train["is_fraud"])
    columns = {name: {"kind": "category"} for name in train.columns[:-1]}
    assert audited(noisy, train, flags(300, 1), columns=columns).privacy.verdict == "fail"
    honest = encode_tables(flags(600, 3), train, flags(300, 1), recipe(columns=columns))
    assert {feature.kind for feature in honest.features} == {"category"}


def test_a_few_cells_in_the_real_spelling_do_not_settle_the_doubt():
    respelled = FRESH["channel"].where(FRESH.index < 10, FRESH["channel"] + "_x")
    found = audited(FRESH.assign(channel=respelled)).privacy
    assert any("real values of column 'channel'" in reason for reason in found.reasons)


def test_a_sensitive_target_is_attacked_through_a_single_column():
    found = audited(
        *changed(lambda f: f[["amount", "is_fraud"]]), audit={"sensitive": ["is_fraud"]}
    )
    check = next(c for c in found.privacy.checks if (c.name, c.scope) == ("inference", "all"))
    assert check.status != "not applicable"


@pytest.mark.parametrize("spelling", ["%b-%y", "%m/%Y", "%B %Y", "%Y-%m market", "%Y-%m-%d 20%d"])
def test_months_in_text_are_split_in_the_order_of_time(spelling):
    months = pd.date_range("2024-07", periods=12, freq="MS").strftime(spelling)
    frames = changed(lambda frame: frame.assign(month=np.resize(months, len(frame))))
    times = encode_tables(*frames, recipe(time="month")).train.times
    assert times[:12].tolist() == list(range(12))


def test_a_key_that_only_the_holdout_has_is_refused():
    with pytest.raises(DuosynthError, match="no column 'customer'"):
        audited(holdout=HOLDOUT.assign(customer=1), audit={"key": "customer"})


@pytest.mark.parametrize(
    ("form", "newcomers", "status"),
    [("p{}@bank.test", 0, "fail"), ("p{}@bank.test", 10, "fail"), ("{}", 0, "inconclusive")],
)
def test_customers_in_both_real_tables_excuse_only_what_can_be_guessed(form, newcomers, status):
    def keyed(frame, customers):
        return frame.assign(customer_id=[form.format(n % customers) for n in range(len(frame))])

    checks = audited(
        keyed(FRESH, 50), keyed(TRAIN, 50), keyed(HOLDOUT, 50 + newcomers)
    ).privacy.checks
    assert next(c for c in checks if (c.name, c.scope) == ("identifiers", "all")).status == status


def test_the_detector_sees_strange_values_among_very_many_categories():
    def towns(seed, strange):
        rng = np.random.default_rng(seed)
        codes = np.where(
            rng.random(2000) < strange, rng.integers(300, 330, 2000), rng.integers(0, 300, 2000)
        )
        return mixed_table(2000, seed).assign(town=[f"town {code}" for code in codes])

    found = audited(towns(0, 0.6), towns(1, 0), towns(2, 0)).fidelity.resemblance[0].detector
    assert found.auc.value > 0.7 and found.control.value < 0.55


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"amount": "channel"}, "a column of numbers"),
        ({"groups": "age>old"}, "compared with a number"),
        ({"groups": "channel>atm"}, "have no order"),
        ({"sensitive": "email"}, "not an identifier"),
        ({"prevalence_by": "email"}, "not an identifier"),
    ],
)
def test_a_column_of_the_wrong_kind_spends_no_budget(tmp_path, options, words):
    pytest.importorskip("opendp")
    real = TRAIN.assign(email=[f"u{n}@example.com" for n in TRAIN.index])
    asked = {"audit": options, "budget": {"ledger": str(tmp_path / "ledger")}}
    with pytest.raises(DuosynthError, match=words):
        release(real, target="is_fraud", engine="dp", out=tmp_path / "out", recipe=asked)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "prepare"),
    [
        ({"amount": "channel"}, {"label_encode": "channel"}),
        ({"sensitive": "code", "prevalence_by": "code"}, {"bins": {"code": {"quantiles": 5}}}),
    ],
)
def test_a_recoded_column_is_judged_by_what_it_becomes(tmp_path, options, prepare):
    real = TRAIN[["age", "channel", "is_fraud"]].assign(code=100_000 + TRAIN.index)
    asked = {"audit": options | {"classifiers": "decision-tree"}, "prepare": prepare}
    assert release(real, target="is_fraud", out=tmp_path / "out", seed=0, recipe=asked).share
