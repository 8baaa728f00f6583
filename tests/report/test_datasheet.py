from helpers import mixed_table

from duosynth import release


def test_no_rule_is_promised_for_a_column_that_holds_codes(tmp_path):
    real = mixed_table(400, rate=0.3)[["age", "tenure", "is_fraud"]]
    real["extra"] = real.index % 7
    real["total"] = real["age"] + real["extra"]
    recipe = {
        "audit": {"classifiers": "decision-tree", "attack_rows": 100},
        "prepare": {"label_encode": ["extra"]},
    }
    made = release(real, target="is_fraud", out=tmp_path, seed=0, recipe=recipe)
    lines = (made.share / "datasheet.md").read_text(encoding="utf-8").splitlines()
    (rules,) = (line for line in lines if "These rules hold" in line)
    assert "tenure" in rules and "extra" not in rules
