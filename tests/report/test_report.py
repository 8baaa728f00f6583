import base64
import hashlib
import html
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, require_program

from duosynth import DuosynthError, evaluate
from duosynth.report.figures import new_figure, title
from duosynth.report.svg import embed

QUICK = {"audit": {"classifiers": "decision-tree", "attack_rows": 100}}
MARKUP = "<script>alert(1)</script>"
FORMULA = r"$\broken{$ 金額"
LONG_NAMES = [f"customer_transaction_amount_last_{days}_days" for days in (7, 30)]
LONE_CATEGORY, LONE_AMOUNT = "only-ada-lovelace", 7654321.09


def awkward_table(rows, seed):
    frame = mixed_table(rows, seed).rename(columns={"age": MARKUP, "amount": FORMULA})
    frame["channel"] = frame["channel"].replace({"store": '"><img src=x>', "atm": "$a^$"})
    frame["is_fraud"] = frame["is_fraud"].map({0: "ok", 1: "<u>fraud"})
    return frame.assign(constant=1, **{"{{ 7*191 }}": frame["tenure"] > 20})


def page_of(report, folder):
    report.to_html(folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def chart_texts(page):
    images = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", page)
    charts = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
    return [text.text for chart in charts for text in chart.findall(".//{*}text")]


@pytest.fixture(scope="module")
def tables():
    synthetic, train, holdout = (awkward_table(500, seed) for seed in range(3))
    train.loc[0, ["channel", FORMULA]] = [LONE_CATEGORY, LONE_AMOUNT]
    return synthetic, train, holdout


@pytest.fixture(scope="module")
def report(tables):
    recipe = {"audit": {**QUICK["audit"], "groups": ["tenure>25"], "amount": FORMULA}}
    return evaluate(*tables, target="is_fraud", seed=0, recipe=recipe)


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    return page_of(report, tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def wordy():
    """Sixteen classes, long names and values, and a column that the generator left constant."""

    def table(seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.integers(10**10, 9 * 10**10, (158, 2)), columns=LONG_NAMES)
        frame["shop"] = rng.choice(["日本航空株式会社国際線予約センター東京本店営業部", "b"], 158)
        return frame.assign(kind=[f"kind of claim {row // 10:02}" for row in range(158)])

    synthetic = table(0).assign(shop="b")
    return evaluate(synthetic, table(1), table(2), target="kind", seed=0, recipe=QUICK)


def test_long_names_and_ranges_can_be_told_apart(wordy, tmp_path):
    page = page_of(wordy, tmp_path)
    assert all(f">{name}<" in page for name in wordy.to_dict()["fidelity"]["histograms"][0]["bins"])
    assert len({text for text in chart_texts(page) if text.startswith("customer")}) == 2


def test_of_many_classes_the_rare_one_has_its_precision_shown(wordy, tmp_path):
    table = re.search("<th>Precision</th>.*?</table>", page_of(wordy, tmp_path), re.S)[0]
    assert wordy.to_dict()["rare_label"] in table


def test_a_lost_correlation_is_not_drawn_as_no_difference(wordy, tmp_path):
    page = page_of(wordy, tmp_path)
    maps = re.search('alt="Correlation heat[^>]*base64,([^"]+)', page)[1]
    assert b"fill: #d0d0d0" in base64.b64decode(maps)
    assert "<b>not applicable" not in page


def test_the_first_screen_gives_the_verdict_the_tests_the_limits_and_the_hash(report, page, tables):
    first = html.unescape(re.search('<section class="summary">.*?</section>', page, re.S)[0])
    found = report.to_dict()
    assert f'id="verdict">{report.verdict}<' in first
    assert found["privacy"]["reasons"][0] in first
    assert all(check["question"] in first for check in found["privacy"]["checks"])
    assert "What this does not prove" in first
    as_csv = tables[0].to_csv(index=False, lineterminator="\n")
    assert hashlib.sha256(as_csv.encode()).hexdigest() in first


def test_the_page_shows_the_measured_figures_and_the_analysts_charts(report, page):
    for score in report.to_dict()["utility"][0]["scores"]:
        assert f"{score['pr_auc']['value']:.3f}" in page
    for chart in (
        "Membership attack",
        "Precision-recall",
        "Correlation heat",
    ):
        assert f'alt="{chart}' in page
    assert re.search(r'<h4>channel</h4><table class="bars">.*?Rare: &lt;u&gt;fraud', page, re.S)
    assert "tenure&gt;25" in page
    assert re.search(r">constant</th>\s*<td[^>]*><small>not applicable", page)


def test_names_and_values_stay_text(page):
    assert not re.search("<script|<img src=x|<u>", page)
    assert html.escape(MARKUP) in page
    assert "{{ 7*191 }}" in page
    assert "&gt;&lt;img src=x&gt;" in page
    assert FORMULA in chart_texts(page)


def test_no_lone_value_is_shown(report, page):
    everything = page + " ".join(chart_texts(page)) + json.dumps(report.to_dict())
    assert LONE_CATEGORY not in everything
    assert not re.search(r"7,?654,?321|7\.654?\d*(e|M)", re.sub(r'base64,[^"]+', "", everything))


def test_a_notebook_gets_the_page_in_a_sandboxed_frame(report, page):
    frame = re.fullmatch('<iframe sandbox [^>]*srcdoc="([^"]*)"></iframe>', report._repr_html_())
    assert html.unescape(frame[1]) == page


@pytest.mark.parametrize("text", ['\x00</text>$\\$ id="a" 名', "\ud800\uffff&#0;"])
def test_a_chart_of_any_text_is_valid_repeatable_and_changes_no_setting(text):
    def chart():
        figure, (axes,) = new_figure()
        axes.set(xticks=[], yticks=[])
        axes.plot([0, 1], marker="o")
        title(axes, f"a{text}")
        return embed(figure, text)

    before = dict.copy(matplotlib.rcParams)
    drawn = chart()
    assert drawn == chart()
    assert chart_texts(drawn)[0].startswith("a")
    assert dict.copy(matplotlib.rcParams) == before


def test_a_wide_table_gets_a_page_of_bounded_size_that_shows_its_worst_column(tmp_path):
    rng = np.random.default_rng(0)
    synthetic, train, holdout = (
        pd.DataFrame(rng.integers(0, 3, (60, 36))).add_prefix("c") for _ in range(3)
    )
    synthetic["c34"] = 0
    wide = evaluate(synthetic, train, holdout, seed=0, recipe=QUICK)
    page = page_of(wide, tmp_path)
    assert len(wide.to_dict()["fidelity"]["histograms"]) == 36
    assert page.count("<h4>") == 32
    assert "<h4>c34</h4>" in page


def test_an_audit_without_a_target_says_what_it_left_out(tmp_path):
    tables = [mixed_table(100, seed)[["age", "is_fraud"]] for seed in range(3)]
    blind, full = (evaluate(*tables, target=name, recipe=QUICK) for name in (None, "is_fraud"))
    assert "no rare class was audited" in str(blind)
    assert "no rare class was audited" in page_of(blind, tmp_path)
    assert "no rare class was audited" not in str(full)


def test_the_command_fails_a_copy_of_the_training_table(cli, tmp_path):
    columns = ["age", "amount", "is_fraud"]
    mixed_table(400, 1)[columns].to_csv("train.csv", index=False)
    mixed_table(200, 2)[columns].to_parquet("holdout.parquet")
    arguments = ["evaluate", "train.csv", "--train", "train.csv", "--holdout", "holdout.parquet"]
    arguments += ["--target", "is_fraud", "--out", "out", "--classifiers", "decision-tree"]
    result = cli(*arguments)
    assert (result.returncode, "Do not share" in result.stdout) == (3, True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"report.html", "report.json"}
    found = json.loads((tmp_path / "out/report.json").read_text(encoding="utf-8"))
    assert found["verdict"] == "fail"
    digest = hashlib.sha256((tmp_path / "train.csv").read_bytes()).hexdigest()
    assert found["subject"]["sha256"] == digest
    again = cli(*arguments)
    assert (again.returncode, "--force" in again.stderr) == (2, True)


def test_strict_fails_what_is_inconclusive_and_says_why(report, tables):
    strict = evaluate(*tables, target="is_fraud", seed=0, strict=True, recipe=QUICK)
    assert (report.verdict, strict.verdict) == ("inconclusive", "fail")
    assert strict.to_dict()["verdict"] == "fail"
    assert "strict mode" in str(strict)


@pytest.mark.parametrize("step", [{"label_encode": "channel"}, {"bins": {"tenure": {"width": 5}}}])
def test_a_recipe_that_recodes_columns_is_refused(tables, step):
    with pytest.raises(DuosynthError, match="Use `release`"):
        evaluate(*tables, target="is_fraud", recipe={"prepare": step})


def test_a_missing_table_is_a_users_error(tables):
    with pytest.raises(DuosynthError, match=r"absent\.csv"):
        evaluate("absent.csv", *tables[1:], target="is_fraud")


_PROBE = """<iframe src="report.html" width="1280" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, images = [...page.images];
  document.querySelector("pre").textContent = JSON.stringify({
    verdict: page.getElementById("verdict").innerText.toLowerCase(),
    summaryEnds: page.querySelector(".sides").getBoundingClientRect().bottom,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    evenPanels: [...page.querySelectorAll(".bars thead tr")].every(row => {
      const widths = [...row.querySelectorAll("th")].map(cell => cell.offsetWidth);
      return Math.max(...widths) - Math.min(...widths) < 3;
    }),
    charts: images.filter(image => image.naturalWidth > 0).length,
    scripts: page.scripts.length,
    outside: page.querySelectorAll("[src]:not([src^='data:']), [href]:not([href^='#'])").length,
  });
};</script>"""


@pytest.mark.parametrize("which", ["report", "wordy"])
def test_chromium_shows_every_chart_and_the_summary_on_one_screen(which, request, tmp_path):
    report = request.getfixturevalue(which)
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    browser = require_program(next(filter(None, found), None), "Chromium")
    page = page_of(report, tmp_path)
    (tmp_path / "probe.html").write_text(_PROBE)
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--no-first-run",
        "--disable-sync",
        "--dump-dom",
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]
    profile, probe = f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()
    shown = subprocess.run([browser, *flags, profile, probe], capture_output=True, timeout=180)
    seen = json.loads(re.search(b"<pre>(.*)</pre>", shown.stdout)[1])
    assert seen.pop("summaryEnds") < 900
    assert seen == {
        "verdict": report.verdict,
        "overflows": False,
        "evenPanels": True,
        "charts": page.count("<img "),
        "scripts": 0,
        "outside": 0,
    }


def test_the_letter_case_of_names_does_not_change_the_findings():
    made, train, holdout = (mixed_table(200, seed) for seed in range(3))
    plain, upper = (
        evaluate(rows, train=train, holdout=holdout, target="is_fraud", recipe=QUICK, seed=0)
        for rows in (made, made.rename(columns=str.upper))
    )
    assert plain.to_dict()["privacy"] == upper.to_dict()["privacy"]
