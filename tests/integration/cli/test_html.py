"""The HTML report: correct values, no input rows, escaped labels, and rendering in an offline browser."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import duckdb
import numpy as np
import polars as pl
import pytest
from support.command import EXAMPLE_CSV, get_error_message, get_json_rows, get_stdout, write_file

pytest.importorskip("vl_convert")

MARKUP = "</svg><script>document.title='ran'</script><img src=x>$body"


class Page(HTMLParser):
    def __init__(self, source, flags=""):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.html = get_stdout("html", source, flags)
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)

    def contains(self, substring):
        return any(substring in text for text in self.texts)


@pytest.fixture(scope="module")
def full_page():
    return Page(EXAMPLE_CSV, "--by model --time scored_at")


def test_values_match_evaluate(full_page):
    for row in get_json_rows("evaluate", EXAMPLE_CSV, "--by model --ci 0.95"):
        assert "{mcc:.4f} [{mcc_low:.4f}, {mcc_high:.4f}]".format(**row) in full_page.texts
    assert {"Confusion matrix", "ROC curve", "Calibration", "Trend by week"} <= set(full_page.texts)


def test_method_and_cluster_apply_to_scores_and_ranking(tmp_path):
    path = write_file(tmp_path, pl.read_csv(EXAMPLE_CSV).head(300).write_csv())
    flags = "--ci 0.9 --method classical --cluster scored_at --score score --metric f1 --metric ks"
    page = Page(path, flags)
    (row,) = get_json_rows("evaluate", path, f"{flags} --metric average_precision")
    for name in ("f1", "ks", "average_precision"):
        assert f"{row[name]:.4f} [{row[f'{name}_low']:.4f}, {row[f'{name}_high']:.4f}]" in page.texts
    assert page.contains("90% classical confidence intervals, clustered by 'scored_at'")


def test_labels_are_escaped_and_there_is_no_script_or_external_resource(tmp_path):
    data = pl.DataFrame({MARKUP: [MARKUP, "b"], "actual": [MARKUP, "b"], "predicted": ["b", "b"]})
    page = Page(write_file(tmp_path, data.write_csv(), "<i>.csv"), f'--by "{MARKUP}" --metric f1')
    assert MARKUP in page.texts
    assert "<i>.csv" in page.texts
    assert not page.tags & {"script", "img", "link", "i"}
    assert not page.attributes & {"src", "href", "xlink:href"}


def test_size_is_independent_of_row_count(tmp_path):
    score, noise = np.random.default_rng(0).random((2, 20_000))
    data = pl.DataFrame({"id": range(7_000_000, 7_020_000), "score": score, "actual": noise < score})
    page = Page(write_file(tmp_path, data.write_csv()), "--predicted score --metric f1")
    assert len(page.html) < 300_000
    assert page.contains("of 20,000 thresholds")
    assert page.contains("0.5 and above")
    assert not any(re.fullmatch(r"7,?0\d\d,?\d{3}", text) for text in page.texts)


def test_several_classes_are_averaged_and_listed(tmp_path):
    table = "actual,cat,dog,fox\ncat,.7,.2,.1\ndog,.1,.8,.1\nfox,.5,.1,.4\n"
    page = Page(write_file(tmp_path, table), "--predicted cat=cat --predicted dog=dog --predicted fox=fox --metric f1")
    assert page.contains("macro averages")
    assert {"support", "ROC curve", "Calibration"} <= set(page.texts)


def test_scores_that_are_not_probabilities_have_no_calibration(tmp_path):
    page = Page(write_file(tmp_path, "actual,predicted,score\n1,1,4.5\n0,0,-2\n"), "--metric f1")
    assert "ROC curve" in page.texts
    assert page.contains("no calibration")


def test_invalid_score_column_is_an_error_only_if_explicit(tmp_path):
    path = write_file(tmp_path, "actual,predicted,score\n1,1,high\n0,0,low\n")
    assert Page(path, "--metric f1").contains("no curves")
    assert "'high'" in get_error_message("html", path, "--score score")
    pl.read_csv(path).write_parquet(tmp_path / "typed.parquet")
    assert Page(tmp_path / "typed.parquet", "--metric f1").contains("no curves")


MEASUREMENT_SCRIPT = """<script>
document.title = JSON.stringify({
  requests: performance.getEntriesByType("resource").length,
  overflows: document.documentElement.scrollWidth > innerWidth,
  charts: [...document.querySelectorAll("svg")].map(svg => ({
    width: svg.getBoundingClientRect().width,
    marks: [...svg.querySelectorAll(".role-mark path, .role-mark line")]
      .filter(mark => mark.getBBox().width > 0).length,
  })),
});
</script>"""


def test_renders_in_an_offline_browser(full_page, tmp_path):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("FOURFOLD_REQUIRE_ALL"):
        pytest.skip("chromium is not installed")
    # The content security policy blocks every script, including MEASUREMENT_SCRIPT.
    path = write_file(tmp_path, re.sub("<meta http-equiv[^>]*>", "", full_page.html) + MEASUREMENT_SCRIPT, "page.html")
    switches = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags = [f"--{switch}" for switch in switches.split()]
    flags += ["--disable-component-update", "--window-size=1280,900", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    dom = subprocess.run(
        [browser or "chromium", *flags, path.as_uri()], capture_output=True, check=True, timeout=120
    ).stdout
    measurements = json.loads(unescape(re.search("<title>(.*?)</title>", dom.decode())[1]))
    assert (measurements["requests"], measurements["overflows"], len(measurements["charts"])) == (0, False, 6)
    assert all(chart["width"] > 200 and chart["marks"] > 1 for chart in measurements["charts"])


def test_keys_may_have_any_type(tmp_path):
    keys = "uuid() AS id, TIME '09:30' AS slot, INTERVAL 2 DAY AS age, [1, 2] AS tags"
    duckdb.sql(f"SELECT 1 AS actual, 1 AS predicted, {keys}").write_parquet(str(tmp_path / "p.parquet"))
    assert Page(tmp_path / "p.parquet", "--by id --by slot --by age --by tags --metric f1").contains("09:30:00")


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
@pytest.mark.parametrize("flag", ["--by", "--time"])
def test_a_time_may_be_infinite(tmp_path, kind, flag):
    days = f"unnest(['-infinity', '2024-01-01', 'infinity'])::{kind} AS day"
    duckdb.sql(f"SELECT 1 AS actual, 1 AS predicted, {days}").write_parquet(str(tmp_path / "p.parquet"))
    assert Page(tmp_path / "p.parquet", f"{flag} day --metric accuracy").contains(
        "infinity" if flag == "--by" else "are not drawn"
    )


def test_score_metrics_read_the_score_column(tmp_path):
    path = write_file(tmp_path, "actual,predicted,score\n1,1,0.9\n1,0,0.4\n0,0,0.3\n0,1,0.2\n")
    cells = [text.partition(" [")[0] for text in Page(path, "--metric roc_auc --metric accuracy").texts if " [" in text]
    assert cells[:2] == ["1.0000", "0.5000"]


def test_invalid_predictions_keep_the_problem_binary(tmp_path):
    page = Page(write_file(tmp_path, "actual,predicted\n1,1\n0,0\n0,?\n0,?\n"), "--invalid wrong --metric accuracy")
    assert page.contains("0.5000 [")
    assert not page.contains("macro")
    assert "-1" not in page.texts
