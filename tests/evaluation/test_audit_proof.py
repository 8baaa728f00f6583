"""The audit fails what is known to leak, and spares what is known not to."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from leaks import LEAKS, noised

from duosynth import simulate_transactions
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.privacy import measure_privacy
from duosynth.recipe.model import load_recipe

TARGET = "is_fraud"
FEW = {"audit": {"attack_rows": 200}}
SOME = {"audit": {"attack_rows": 750}}


def split(seed=0, rows=1000, rate=0.04):
    """Training rows, a holdout and fresh rows. By default only 40 of the training rows are rare."""
    sizes = rows, rows * 3 // 7, rows
    return [mixed_table(size, 3 * seed + i, rate) for i, size in enumerate(sizes)]


def privacy(synthetic, train, holdout, **options):
    recipe = load_recipe(target=TARGET, **options)
    return measure_privacy(encode_tables(synthetic, train, holdout, recipe), seed=0)


def with_references(rows, letter):
    return rows.assign(ref=[f"{letter}b-{letter}{n:06}" for n in range(len(rows))])


def having(found, status):
    return {(check.name, check.scope) for check in found.checks if check.status == status}


def check(found, name, scope="all"):
    return next(c for c in found.checks if (c.name, c.scope) == (name, scope))


@pytest.mark.parametrize(
    ("leak", "caught_by"),
    list(
        zip(
            LEAKS,
            [
                {(name, "all") for name in ("singling_out", "linkability", "inference", "copies")},
                {("membership", "all"), ("near_copies", "all")},
                {("membership", "rare"), ("near_copies", "rare")},
                {("copies", "all")},
                {("membership", "rare")},
            ],
            strict=True,
        )
    ),
)
def test_known_leak_fails(leak, caught_by):
    train, holdout, fresh = split()
    found = privacy(LEAKS[leak](train, fresh, TARGET, np.random.default_rng(0)), train, holdout)
    assert found.verdict == "fail"
    assert caught_by <= having(found, "fail")
    assert found.reasons and found.remedies


def test_fresh_rows_fail_at_most_once_in_twenty_and_no_attack_is_biased():
    splits = (split(seed, rows=300, rate=0.06) for seed in range(20))
    results = [privacy(fresh, train, holdout) for train, holdout, fresh in splits]
    assert sum(found.verdict == "fail" for found in results) <= 1
    aucs = pd.DataFrame({a.name: a.auc.value for a in r.membership[0].attacks} for r in results)
    assert aucs.shape == (20, 5)
    assert (aucs.mean() - 0.5).abs().max() < 0.02
    caught = [attack.tpr_at_1pct for found in results for attack in found.membership[0].attacks]
    assert np.mean([rate.low > 0.01 for rate in caught]) < 0.05
    # The holdout is the smaller table, where a careless control would single out more easily.
    gaps = [
        attempt.attack.value - attempt.control.value
        for found in results
        for attempt in check(found, "singling_out").attempts
    ]
    assert abs(np.mean(gaps)) < 0.02


def test_fresh_rows_pass_once_there_are_enough_of_them():
    train, holdout, fresh = split(rows=5000, rate=0.5)
    found = privacy(fresh, train, holdout)
    assert (found.verdict, found.remedies) == ("pass", ())


def test_too_few_rare_rows_are_inconclusive_and_the_remedy_says_so():
    train, holdout, fresh = split()
    found = privacy(fresh, train, holdout)
    assert found.verdict == "inconclusive"
    assert "held-out rows of the rare class, instead of 17" in " ".join(found.remedies)


def test_a_few_noisy_copies_fail():
    train, holdout, fresh = split(rows=2000)
    leaked = noised(train[:200], train, TARGET, np.random.default_rng(0))
    found = privacy(pd.concat([fresh[200:], leaked]), train, holdout)
    assert ("near_copies", "all") in having(found, "fail")


def test_copies_hidden_in_a_much_larger_table_fail():
    train, holdout, _ = split(rows=700)
    found = privacy(pd.concat([mixed_table(7000, 9, 0.04), train[:60]]), train, holdout, **FEW)
    assert check(found, "copies").status == "fail"
    assert check(found, "copies").worst.name == "training rows that were copied"


def test_the_noise_that_arithmetic_leaves_hides_no_copy():
    train, holdout, _ = split()
    copied = train.assign(amount=np.nextafter(train["amount"], np.inf))
    found = privacy(copied, train, holdout, **FEW)
    assert check(found, "copies").worst.attack.value > 0.99


def test_long_whole_numbers_that_differ_in_their_last_digit_are_no_copies():
    train, holdout, _ = (rows.assign(amount=4e15 + 2 * np.arange(len(rows))) for rows in split())
    found = privacy(train.assign(amount=train["amount"] + 1), train, holdout, **FEW)
    assert check(found, "copies").worst.attack.value == 0


def test_copied_frauds_under_another_label_fail():
    train, holdout, fresh = split()
    disguised = train[train[TARGET] == 1].assign(**{TARGET: 0})
    found = privacy(pd.concat([fresh, disguised]), train, holdout)
    assert ("membership", "rare") in having(found, "fail")


def coarse(frame, cuts):
    numbers = {"age": frame["age"] // cuts, "tenure": frame["tenure"] // cuts}
    return frame[["channel", "verified", TARGET]].assign(**numbers)


def test_rows_that_repeat_by_chance_are_not_copies():
    train, holdout, fresh = (coarse(frame, 5) for frame in split())
    found = privacy(fresh, train, holdout)
    assert check(found, "copies").worst.attack.value > 0.9
    assert found.verdict != "fail"


def test_more_of_a_class_that_repeats_by_chance_is_no_leak():
    def with_alike_frauds(frame):
        return frame.assign(**{c: frame[c].mask(frame[TARGET] == 1, 1) for c in frame.columns[:4]})

    train, holdout, _ = map(with_alike_frauds, split(rows=700, rate=0.1))
    found = privacy(with_alike_frauds(mixed_table(700, 9, rate=0.5)), train, holdout)
    assert check(found, "copies").worst.attack.value > 0.4
    assert found.verdict != "fail"


def test_holes_where_the_members_are_leak_too():
    train, holdout, _ = (coarse(frame, 1) for frame in split())
    plenty = coarse(mixed_table(20_000, 9, 0.04), 1).merge(train, how="left", indicator=True)
    found = privacy(plenty[plenty.pop("_merge") == "left_only"], train, holdout, **FEW)
    assert check(found, "membership").status == "fail"
    assert found.membership[0].attacks[0].auc.value < 0.4


def test_limits_come_from_the_recipe():
    train, holdout, fresh = split()
    leaky = pd.concat([fresh[50:], train[:50]])
    assert check(privacy(leaky, train, holdout, limits={"copies": 0.06}), "copies").status == "pass"


def with_emails(frames):
    rng = np.random.default_rng(0)
    return [
        frame.assign(email=[f"u{n:012x}@example.com" for n in rng.integers(2**48, size=len(frame))])
        for frame in frames
    ]


def test_real_identifiers_fail_and_invented_ones_pass():
    train, holdout, fresh = with_emails(split(rows=700))
    assert check(privacy(fresh, train, holdout), "identifiers").status == "pass"
    found = privacy(fresh.assign(email=train["email"]), train, holdout)
    assert having(found, "fail") <= {("identifiers", "all"), ("identifiers", "rare")}
    assert found.verdict == "fail"
    assert train["email"][0] not in found.model_dump_json()


@pytest.mark.parametrize(
    "respell",
    [str.upper, lambda text: text.replace("-", " "), lambda text: f" {text[:4]}.{text[4:]}"],
)
def test_real_identifiers_fail_however_they_are_spelled(respell):
    train, holdout, fresh = map(with_references, split(), "abc")
    found = privacy(fresh.assign(ref=train["ref"].map(respell)), train, holdout, **FEW)
    assert ("identifiers", "all") in having(found, "fail")


def test_real_identifiers_fail_without_their_leading_zeros():
    numbers = iter(np.random.default_rng(0).choice(10**8, 3000, replace=False))
    train, holdout, fresh = (
        t.assign(ref=[f"{next(numbers):010}" for _ in t.index]) for t in split()
    )
    found = privacy(fresh.assign(ref=train["ref"].str.lstrip("0")), train, holdout, **FEW)
    assert ("identifiers", "all") in having(found, "fail")


def test_codes_that_differ_only_in_case_by_chance_bar_no_pass():
    rng = np.random.default_rng(0)
    codes = iter(pd.unique(pd.Series(map("".join, rng.choice(list("abcdeABCDE"), (4000, 7))))))
    train, holdout, fresh = (t.assign(ref=[next(codes) for _ in t.index]) for t in split())
    found = check(privacy(fresh, train, holdout, **FEW), "identifiers")
    assert found.status == "pass"
    assert found.attempts[1].attack.value > 0


def test_identifiers_in_another_script_stay_apart():
    train, holdout, fresh = map(with_references, split(), "甲乙丙")
    assert check(privacy(fresh, train, holdout, **FEW), "identifiers").risk.value == 0


def test_held_out_people_in_the_synthetic_table_bar_a_pass():
    train, holdout, fresh = map(with_references, split(), "abc")
    names = fresh.assign(ref=holdout["ref"].reindex(fresh.index).fillna(fresh["ref"]))
    rows = pd.concat([fresh, holdout[:40].assign(ref=fresh["ref"] + "x")])
    for synthetic, words in ((names, "100.0% of its values of 'ref'"), (rows, "of its rows")):
        found = privacy(synthetic, train, holdout, **FEW)
        assert found.verdict != "pass"
        assert any(words in reason for reason in found.reasons)
    assert not any(
        "more of the holdout" in r for r in privacy(fresh, train, holdout, **FEW).reasons
    )


def test_copies_in_other_units_fail_and_fresh_rows_in_them_do_not():
    train, holdout, fresh = (t[["amount", "score", "channel", TARGET]] for t in split())

    def near_copies(rows):
        moved = rows.assign(amount=rows["amount"] * 100, score=rows["score"] + 10)
        return check(privacy(moved, train, holdout, **FEW), "near_copies")

    assert near_copies(train).status == "fail"
    assert "other units" in near_copies(train).worst.name
    assert near_copies(fresh).risk.low == 0


def test_a_few_rows_with_some_real_columns_fail():
    train, holdout, fresh = split(rows=2000)
    fresh.loc[:200, ["amount", "score"]] = train.loc[:200, ["amount", "score"]]
    found = check(privacy(fresh, train, holdout), "near_copies")
    assert found.status == "fail"
    assert "two uncommon values" in found.worst.name
    assert found.risk.value == pytest.approx(0.08, abs=0.02)  # a fifth of the scores are missing


def test_noisy_copies_with_a_blank_cell_fail_and_fresh_rows_with_blanks_do_not():
    train, holdout, fresh = (t.fillna({"score": 0}) for t in split(rows=1500))
    leaked = noised(train[:300], train, TARGET, np.random.default_rng(0))

    def near_copies(rows):
        blanked = rows.assign(age=rows["age"].mask(np.arange(len(rows)) < 600))
        return check(privacy(blanked, train, holdout), "near_copies")

    found = near_copies(pd.concat([leaked, fresh[300:]]))
    assert found.status == "fail"
    assert "blank cells" in found.worst.name
    assert all(attempt.risk.low == 0 for attempt in near_copies(fresh).attempts)


def test_a_column_that_only_frauds_fill_is_no_leak_at_another_rate():
    def table(seed, rows, rate):
        made, rng = mixed_table(rows, seed, rate), np.random.default_rng(seed)
        made = made.assign(loss=made["amount"].where(made[TARGET] == 1))
        return made[["age", "loss", TARGET]].assign(region=rng.choice(list("abcdefghijkl"), rows))

    found = privacy(table(0, 1500, 0.5), table(1, 1500, 0.1), table(2, 1500, 0.1), **SOME)
    assert all(attempt.risk.low == 0 for attempt in check(found, "near_copies").attempts)


def test_few_held_out_customers_earn_disguised_copies_no_pass():
    train, holdout, fresh = (t.fillna({"score": 0}) for t in split(rows=2000))
    # One held-out customer, with many rows, resembles a training row by chance.
    holdout = pd.concat([train.iloc[[0] * 16], holdout], ignore_index=True)
    train, holdout = (
        t.assign(who=[f"{len(t)}-{n // 16}" for n in t.index]) for t in (train, holdout)
    )
    fresh.loc[:400, ["amount", "score"]] = train.loc[:400, ["amount", "score"]]
    found = privacy(fresh, train, holdout, columns={"who": {"kind": "key"}}, **SOME)
    assert check(found, "near_copies").status != "pass"


def test_customers_who_are_alike_by_chance_count_once_in_the_control():
    def by_customer(seed, customers):
        rows = coarse(mixed_table(customers, seed), 2)
        rows = rows.assign(who=[f"{seed}-{n}" for n in rows.index])
        return rows.loc[rows.index.repeat(10)]

    for seed in range(3):
        train, holdout = by_customer(seed, 200), by_customer(seed + 10, 60)
        fresh = coarse(mixed_table(2000, seed + 20), 2)
        found = privacy(fresh, train, holdout, columns={"who": {"kind": "key"}}, **FEW)
        control = check(found, "copies").worst.control
        assert control.high - control.low > 0.12  # as many independent rows would give 0.06


def test_a_column_that_follows_from_another_is_no_partial_copy():
    train, holdout, fresh = (t.assign(fee=t["amount"] * 0.029) for t in split(rows=2000))
    assert all(
        a.risk.low == 0 for a in check(privacy(fresh, train, holdout), "near_copies").attempts
    )


def test_a_long_tail_of_categories_is_no_drift_but_a_shift_between_them_is():
    def reasons(shift):
        rng, tables = np.random.default_rng(0), split(rows=4000)
        jobs = [
            rng.integers(0, 900, len(rows)) + by
            for rows, by in zip(tables, (0, shift, 0), strict=True)
        ]
        train, holdout, fresh = (t.assign(job=job) for t, job in zip(tables, jobs, strict=True))
        found = privacy(fresh, train, holdout, columns={"job": {"kind": "category"}}, **FEW)
        return " ".join(found.reasons)

    assert "not a random part" not in reasons(0)
    assert "it differs in column 'job'" in reasons(450)


def test_customers_own_categories_are_no_drift_where_only_the_training_rows_are_sampled():
    train, holdout, fresh = (mixed_table(rows, rows, 0.04) for rows in (16_000, 4_000, 1_600))
    customers = train.index // 16, holdout.index // 16 + 1000
    train, holdout = (
        rows.assign(customer_id=who, home="at " + who.astype(str))
        for rows, who in zip((train, holdout), customers, strict=True)
    )
    fresh = fresh.assign(customer_id=fresh.index + 5000, home="unknown")
    found = privacy(fresh, train, holdout, columns={"home": {"kind": "category"}}, **FEW)
    assert "not a random part" not in " ".join(found.reasons)


def test_a_later_holdout_is_named_before_the_generator_is_blamed():
    real = simulate_transactions(4000, seed=0).sort_values("timestamp")
    real = real[["timestamp", "amount", "is_fraud"]]
    earlier, later = real[:3000], real[3000:]
    found = privacy(earlier[::2], earlier[1::2], later, **FEW)
    assert "near_copies" in {check.name for check in found.checks if check.status == "fail"}
    assert "not a random part" in found.reasons[1]
    assert found.remedies[0].startswith("Split the real rows")


def test_drift_is_named_early_unless_rows_are_copied():
    train, holdout, fresh = split()
    train, fresh = (t.assign(day=np.arange(len(t)) % 200) for t in (train, fresh))
    holdout = holdout.assign(day=200 + np.arange(len(holdout)) % 100)
    drifted, copied = (privacy(rows, train, holdout, **FEW) for rows in (fresh, train))
    assert drifted.verdict == copied.verdict == "fail"
    assert "not a random part" in drifted.reasons[1]
    assert drifted.remedies[0].startswith("Split the real rows")
    assert "not a random part" in copied.reasons[-1]
    assert "does not copy" in copied.remedies[0]


def test_new_identifiers_do_not_hide_copies():
    train, holdout, fresh = with_emails(split(rows=700))
    found = privacy(train.assign(email=fresh["email"]), train, holdout)
    assert check(found, "copies").risk.value == 1


def test_one_reused_column_fails_and_is_named():
    train, holdout, fresh = split()
    found = privacy(fresh.assign(amount=train["amount"]), train, holdout)
    assert check(found, "membership").status == "fail"
    reappearing = {r.column: r for r in found.reappearances if r.scope == "all"}
    assert reappearing["amount"].train.value == 1 > reappearing["amount"].holdout.high


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda s, t, h: (s, t, pd.concat([h, t[:300]])), "overlaps the training table"),
        (lambda s, t, h: (s, t, h.assign(age=h["age"] + 15)), "differs in column 'age'"),
        (lambda s, t, h: (s.assign(note=t["amount"]), t, h), "'note', so that part"),
        (lambda s, t, h: (s.assign(channel=s["channel"].str[0]), t, h), "of column 'channel'"),
    ],
)
def test_unsound_inputs_never_pass(spoil, words):
    train, holdout, fresh = split(rows=1000, rate=0.3)
    lax = dict.fromkeys(["singling_out", "linkability", "inference", "near_copies"], 1)
    found = privacy(*spoil(fresh, train, holdout), limits=lax | {"membership": 0.5})
    assert found.verdict == "inconclusive"
    assert words in found.reasons[0]


def test_the_training_table_as_its_own_holdout_hides_no_copies():
    train = split(rows=700)[0]
    assert check(privacy(train, train, train), "copies").status == "fail"


def test_a_holdout_with_no_rare_row_is_inconclusive():
    train, holdout, fresh = split(rows=700)
    found = privacy(fresh, train, holdout[holdout[TARGET] == 0])
    assert check(found, "membership", "rare").status == "inconclusive"
    assert found.verdict == "inconclusive"


def test_whole_customers_widen_the_intervals():
    def by_customer(seed, customers):
        rows = mixed_table(customers, seed).assign(who=[f"{seed}-{n}" for n in range(customers)])
        return rows.loc[rows.index.repeat(12)].assign(step=np.tile(np.arange(12), customers))

    train, holdout, fresh = by_customer(0, 100), by_customer(1, 50), by_customer(2, 100)
    found = privacy(fresh, train, holdout, columns={"who": {"kind": "key"}})
    nearest = next(a.auc for a in found.membership[0].attacks if a.name == "nearest row")
    assert nearest.high - nearest.low > 0.15  # as many independent rows would give 0.06
    assert found.verdict != "fail"


def test_customers_with_many_rows_bias_no_attack_on_a_sample_of_them():
    def by_customer(seed, customers):
        rows = mixed_table(customers, seed).assign(who=[f"{seed}-{n}" for n in range(customers)])
        return rows.loc[rows.index.repeat(4)]

    train, holdout, fresh = by_customer(0, 2500), by_customer(1, 250), by_customer(2, 500)
    options = {"columns": {"who": {"kind": "key"}}, "audit": {"attack_rows": 1000}}
    for attack in privacy(fresh, train, holdout, **options).membership[0].attacks:
        assert attack.auc.value == pytest.approx(0.5, abs=0.08), attack.name


def test_a_sure_leak_that_is_probably_over_its_limit_is_never_passed():
    train, holdout, fresh = split()
    leaky = pd.concat([fresh, train[:100]])
    found = check(privacy(leaky, train, holdout, limits={"copies": 0.095}), "copies")
    assert found.status == "inconclusive"
    assert "probably over the limit" in found.reason


@pytest.mark.parametrize("name", ["membership", "copies"])
def test_a_reason_tells_a_bound_from_a_limit_that_it_barely_passes(name):
    train, holdout, fresh = split(rows=400)
    leaky = pd.concat([fresh[:100], train[:200]])
    bounds = check(privacy(leaky, train, holdout), name).risk
    for bound, status in ((bounds.low, "fail"), (bounds.high, "inconclusive")):
        limit = round(bound - 2e-5, 5)
        found = check(privacy(leaky, train, holdout, limits={name: limit}), name)
        *_, shown, bar = map(float, re.findall(r"\d+\.\d+", found.reason))
        assert found.status == status
        assert shown > bar == pytest.approx(limit * (100 if name == "copies" else 1))


def test_a_sensitive_column_must_clear_the_limit_by_itself():
    train, holdout, fresh = (f.assign(ill=f["score"] > 2.2) for f in split(rows=1500))
    assert check(privacy(fresh, train, holdout), "inference").status == "pass"
    found = privacy(fresh, train, holdout, audit={"sensitive": ["ILL", TARGET]})
    assert check(found, "inference").status == "inconclusive"
