"""Each subcommand returns its verb's result, in every output format."""

import csv
import inspect
import io
import json
import re

import duckdb
import polars as pl
import pytest
from sklearn.metrics import f1_score
from support.command import EXAMPLE_CSV, get_error_message, get_json_rows, get_stdout, run_cli, write_file

import fourfold as ff
from fourfold._cli.commands import fourfold

ROWS = pl.read_csv(EXAMPLE_CSV, try_parse_dates=True)
COST = ff.parse_metric("cost", "(5*fn+fp)/n", higher_is_better=False)
CALLS = [
    (
        "evaluate",
        "--by model --by region --totals --ci 0.9",
        {"by": ["model", "region"], "totals": True, "ci": 0.9},
    ),
    (
        "evaluate",
        "--metric fbeta --beta 2 --metric 'cost=(5*fn+fp)/n'",
        {"metrics": [ff.fbeta.using(beta=2), COST]},
    ),
    ("evaluate", "--positive 0 --weight score --count id", {"positive": 0, "weight": "score", "count": "id"}),
    (
        "evaluate",
        "--average macro --label 1 --zero-division 0",
        {"average": "macro", "labels": [1], "zero_division": 0},
    ),
    (
        "evaluate",
        "--predicted score --threshold 0.3 --metric f1 --metric roc_auc",
        {"predicted": "score", "threshold": 0.3, "metrics": ["f1", "roc_auc"]},
    ),
    (
        "evaluate",
        "--time scored_at --every week --rolling 3",
        {"time": "scored_at", "every": "week", "rolling": 3},
    ),
    ("confusion-matrix", "--by model --normalize actual", {"by": "model", "normalize": "actual"}),
    ("report", "--ci 0.95 --missing wrong", {"ci": 0.95, "missing": "wrong"}),
    (
        "curve",
        "--predicted score --threshold 0.2 --thresholds 0.6",
        {"predicted": "score", "thresholds": [0.2, 0.6]},
    ),
    (
        "curve",
        "--predicted score --top 0.05 --metric lift",
        {"predicted": "score", "top": [0.05], "metrics": ["lift"]},
    ),
    (
        "best-threshold",
        "--predicted score --metric 'cost=(5*fn+fp)/n' --lower-is-better --at-least precision=0.6 --at-most fpr=0.5",
        {"predicted": "score", "metric": COST, "at_least": {"precision": 0.6}, "at_most": {"fpr": 0.5}},
    ),
    (
        "best-threshold",
        "--predicted score --metric profit=5*tp-fp --higher-is-better",
        {"predicted": "score", "metric": ff.parse_metric("profit", "5*tp-fp", higher_is_better=True)},
    ),
    ("calibration", "--predicted score --bins 4", {"predicted": "score", "bins": 4}),
    (
        "calibration",
        "--predicted score --bins 0 --bins 0.1 --bins 1",
        {"predicted": "score", "bins": [0, 0.1, 1]},
    ),
    (
        "compare",
        "--model model --id id --baseline champion",
        {"model": "model", "id": "id", "baseline": "champion"},
    ),
    (
        "segments",
        "--feature region --reference region=east --min-rows 5 --metric recall",
        {"features": ["region"], "reference": {"region": "east"}, "min_rows": 5, "metrics": ["recall"]},
    ),
    *(
        (
            verb,
            f"{flags} --ci 0.9 --method classical --cluster id",
            {**options, "ci": 0.9, "method": "classical", "cluster": "id"},
        )
        for verb, flags, options in [
            ("evaluate", "--metric f1", {"metrics": "f1"}),
            ("report", "--metric recall", {"metrics": "recall"}),
            ("calibration", "--predicted score", {"predicted": "score"}),
            ("segments", "--feature model --metric recall", {"features": "model", "metrics": "recall"}),
        ]
    ),
    *(
        (
            "compare",
            f"--model model --id id --id region --baseline champion --metric recall {flags}",
            {"model": "model", "id": ["id", "region"], "baseline": "champion", "metrics": "recall", **options},
        )
        for flags, options in [
            ("--time scored_at --every month", {"time": "scored_at", "every": "month"}),
            ("--method classical --cluster scored_at", {"method": "classical", "cluster": "scored_at"}),
        ]
    ),
    *(
        ("segments", f"--metric accuracy {flags}", {"metrics": "accuracy", **options})
        for flags, options in [
            (
                "--feature id --feature score --bins id=3 --bins score=0.2,0.5 --reference 'score=[0.2, 0.5)'",
                {
                    "features": ["id", "score"],
                    "bins": {"id": 3, "score": [0.2, 0.5]},
                    "reference": {"score": "[0.2, 0.5)"},
                },
            ),
            (
                "--intersection region,id --bins id=500.0",
                {"features": [("region", "id")], "bins": {"id": [500]}},
            ),
            (
                "--feature region --intersection region,actual --reference region,actual=east,1",
                {"features": ["region", ("region", "actual")], "reference": {"region \u00d7 actual": ("east", 1)}},
            ),
            (
                "--intersection region,model --reference region=east --reference model=champion",
                {"features": [("region", "model")], "reference": {"region": "east", "model": "champion"}},
            ),
        ]
    ),
]
VERBS = sorted({verb for verb, _, _ in CALLS})


@pytest.mark.parametrize(("verb", "flags", "options"), CALLS, ids=[f"{verb} {flags}" for verb, flags, _ in CALLS])
def test_flags_are_the_options_of_the_verb(verb, flags, options):
    options = {"predicted": "predicted", **options}
    expected = getattr(ff, verb.replace("-", "_"))(ROWS, "actual", options.pop("predicted"), **options)
    expected = expected.with_columns(pl.selectors.temporal().cast(pl.String))
    rows = get_json_rows(verb, EXAMPLE_CSV, flags)
    assert list(rows[0]) == expected.columns
    assert rows == [pytest.approx(row, abs=1e-9) for row in expected.to_dicts()]


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_has_a_flag(verb):
    options = list(inspect.signature(getattr(ff, verb.replace("-", "_"))).parameters)[1:]
    flags = fourfold.commands[verb].params
    assert set(options) <= {name for flag in flags for name in (flag.name, flag.opts[0].removeprefix("--"))}


@pytest.mark.parametrize("name", fourfold.commands)
def test_help_lists_each_flag_and_its_examples_parse(name):
    command, output = fourfold.commands[name], get_stdout(name, flags="--help")
    option_names = {option for flag in command.params for option in flag.opts if option.startswith("--")}
    assert option_names <= set(re.findall(r"--[\w-]+", output.partition("Examples:")[0]))
    assert f"fourfold {name}" in command.epilog
    assert set(re.findall(r"--[\w-]+", command.epilog)) <= option_names


def test_version():
    assert re.fullmatch(r"fourfold \d+\.\d+\.\d+\n", get_stdout("--version"))


def test_json_and_csv_keep_full_precision():
    (csv_row,) = csv.DictReader(io.StringIO(get_stdout("evaluate", EXAMPLE_CSV, "--format csv")))
    expected = pytest.approx(f1_score(ROWS["actual"], ROWS["predicted"]), abs=1e-15)
    assert float(csv_row["f1"]) == get_json_rows("evaluate", EXAMPLE_CSV)[0]["f1"] == expected


def test_json_writes_an_infinite_threshold_as_a_string(tmp_path):
    path = write_file(tmp_path, "actual,predicted\n0,-inf\n1,0.5\n")
    assert [row["threshold"] for row in get_json_rows("curve", path)] == ["-inf", 0.5]


def test_infinite_best_threshold_in_every_format(tmp_path):
    path = write_file(tmp_path, "actual,score\n0,.9\n0,.8\n0,.7\n1,.3\n0,.2\n0,.1\n")
    flags = "--score score --metric cost=fn+10*fp --lower-is-better"
    (row,) = get_json_rows("best-threshold", path, flags)
    assert (row["threshold"], row["cost"]) == ("inf", 1)
    assert get_stdout("best-threshold", path, f"{flags} --format csv").splitlines()[1].startswith("inf,0,0,1,5,")
    for output_format in ("table", "markdown"):
        output = get_stdout("best-threshold", path, f"{flags} --format {output_format}")
        assert output.splitlines()[2].strip("| ").startswith("inf ")
        assert "At threshold inf" in output
    get_stdout("best-threshold", path, f"{flags} --output {tmp_path}/best.parquet")
    assert pl.read_parquet(tmp_path / "best.parquet")["threshold"].to_list() == [float("inf")]


def test_class_probabilities_and_values_take_the_type_of_their_column(tmp_path):
    path = write_file(tmp_path, "id,v,actual,p1,p2\n1,1,1,0.8,0.2\n2,1,2,0.6,0.4\n1,2,1,0.9,0.1\n2,2,2,0.3,0.7\n")
    classes = "--predicted 1=p1 --predicted 2=p2 --metric accuracy"
    assert get_json_rows("evaluate", path, classes)[0]["accuracy"] == 0.75
    scores = "--predicted p2 --threshold 0.5 --positive 2 --metric accuracy"
    assert get_json_rows("compare", path, f"{scores} --model v --id id --baseline 1")[0]["difference"] == 0.5
    assert {row["rest"] for row in get_json_rows("segments", path, f"{scores} --feature v --reference v=1")} == {0.5}


@pytest.mark.parametrize(
    ("verb", "flags", "predicted", "options"),
    [
        ("segments", "--predicted 1=p1 --predicted 2=p2 --feature v", {1: "p1", 2: "p2"}, {"features": "v"}),
        (
            "compare",
            "--predicted 1=p1 --predicted 2=p2 --model v --id id --baseline 1",
            {1: "p1", 2: "p2"},
            {"model": "v", "id": "id", "baseline": 1},
        ),
        (
            "compare",
            "--predicted 01:1=p1 --predicted 01:2=p2 --predicted new:1=q1 --predicted new:2=q2",
            {"01": {1: "p1", 2: "p2"}, "new": {1: "q1", 2: "q2"}},
            {},
        ),
    ],
)
def test_class_probabilities_in_compare_and_segments(tmp_path, verb, flags, predicted, options):
    rows = "1,1,1,.8,.2,.1,.9\n2,1,2,.6,.4,.3,.7\n1,2,1,.9,.1,.5,.5\n2,2,2,.3,.7,.8,.2\n"
    path = write_file(tmp_path, f"id,v,actual,p1,p2,q1,q2\n{rows}")
    expected = getattr(ff, verb)(pl.read_csv(path), "actual", predicted, metrics="log_loss", **options)
    assert get_json_rows(verb, path, f"{flags} --metric log_loss") == list(map(pytest.approx, expected.to_dicts()))


@pytest.mark.parametrize("ids", [("007", "7"), ("1.10", "1.1"), ("9007199254740992", "9007199254740993")])
def test_cluster_ids_are_not_merged(tmp_path, ids):
    def get_rows(first, second):
        rows = f"{first},1,1\n{first},1,1\n{second},1,0\n{second},1,0\n" + "".join(f"{i},1,1\n" for i in range(20, 50))
        path = write_file(tmp_path, f"customer,actual,predicted\n{rows}")
        return get_json_rows("evaluate", path, "--metric recall --ci 0.95 --cluster customer")

    assert get_rows(*ids) == [pytest.approx(*get_rows(1, 2))] != get_rows(1, 1)


@pytest.mark.parametrize("verb", ["evaluate", "html"])
def test_empty_cluster_is_rejected(tmp_path, verb):
    path = write_file(tmp_path, "customer,actual,predicted\na,1,1\n,0,1\n")
    assert "cluster column 'customer' contains a null" in get_error_message(verb, path, "--ci 0.9 --cluster customer")


def test_feature_names_with_commas_and_bins_with_decimal_commas(tmp_path):
    path = write_file(tmp_path, "a,b;a;b;actual;predicted\nx;1,50;yes;1;1\nYes;10,00;no;1;0\n")
    flags = """--feature a,b --feature b --intersection '"a,b",a' --bins a=5.0 --metric recall --format json"""
    result = run_cli("segments", path, flags)
    segments = {row["segment"] for row in json.loads(result.stdout)}
    assert segments == {"x", "Yes", "yes", "no", "x \u00d7 [-inf, 5)", "Yes \u00d7 [5, inf)"}
    assert "look alike" not in result.stderr


def test_positive_on_booleans(tmp_path):
    path = write_file(tmp_path, "actual,predicted\ntrue,true\nfalse,true\nfalse,false\n")
    recalls = [get_json_rows("evaluate", path, f"--positive {value}")[0]["recall"] for value in ("False", "0", "true")]
    assert recalls == [0.5, 0.5, 1]


def test_stored_counts_give_the_same_metrics_as_rows(tmp_path):
    for name in ("counts.csv", "counts.parquet", "counts.json"):
        get_stdout("confusion-matrix", EXAMPLE_CSV, f"--by model --by region --output {tmp_path / name}")
        assert get_json_rows("evaluate", tmp_path / name, "--by model --count count") == get_json_rows(
            "evaluate", EXAMPLE_CSV, "--by model"
        )


@pytest.mark.parametrize(
    ("verb", "flags"),
    [
        ("evaluate", "--by model --positive 0 --ci 0.9 --method classical --cluster id"),
        ("compare", "--model model --id id --id region --baseline champion --time scored_at --every month"),
        ("segments", "--intersection region,actual --reference region,actual=east,1 --feature id --bins id=3"),
    ],
)
def test_dialect_prints_sql_that_runs(verb, flags):
    flags += " --metric accuracy"
    sql = get_stdout(verb, "predictions", f"{flags} --dialect duckdb")
    with duckdb.connect() as con:
        con.execute(f"CREATE TABLE predictions AS FROM '{EXAMPLE_CSV}'")
        rows = con.sql(sql).pl().with_columns(pl.selectors.temporal().cast(pl.Date).cast(pl.String)).to_dicts()
    assert rows == [pytest.approx(row) for row in get_json_rows(verb, EXAMPLE_CSV, flags)]


def test_dialect_parses_a_quoted_label_as_text():
    expected = ff.evaluate(ff.sql_table("t", dialect="postgres"), "actual", "predicted", positive="1")
    assert get_stdout("evaluate", "t", "--dialect postgres --positive \"'1'\"").strip() == expected.strip()


def test_install_stores_macros(tmp_path):
    path = tmp_path / "warehouse.duckdb"
    get_stdout("install", path, "--metric 'misses=2*fn'")
    with duckdb.connect(path, read_only=True) as con:
        query = "SELECT ff.recall(a, p), ff.misses(a, p) FROM VALUES (1, 1), (1, 0) t(a, p)"
        assert con.sql(query).fetchall() == [(0.5, 2)]
    assert "not a DuckDB database" in get_error_message("install", write_file(tmp_path, "a,b\n1,2\n"))


def test_metrics_lists_the_catalog():
    assert get_json_rows("metrics") == ff.catalog().to_dicts()
    for output_format in ("table", "csv", "markdown"):
        assert "tp / (tp + fp)" in get_stdout("metrics", flags=f"--format {output_format}")


@pytest.mark.parametrize(
    ("verb", "flags", "cause"),
    [
        ("evaluate", "--metric f2", "Did you mean 'f1'|no metric 'f2'"),
        ("evaluate", "--metric 'x=tp+'", "tp\\+"),
        ("evaluate", "--by regoin", "Did you mean 'region'"),
        ("evaluate", "--predicted score", "--threshold"),
        ("evaluate", "--actual region --predicted region", "--positive"),
        ("evaluate", "--positive spam", "spam"),
        ("evaluate", "--ci 95", "ci"),
        ("evaluate", "--beta 2", "fbeta"),
        ("evaluate", "--predicted 1=score --predicted id", "CLASS=COLUMN"),
        ("evaluate", "--time region --every week", "expected a date"),
        ("evaluate", "--time-zone Mars/Olympus", "Mars/Olympus"),
        ("evaluate", "--dialect cobol", "cobol"),
        ("evaluate", "--dialect postgres --time-zone Asia/Tokyo", "session's zone"),
        ("evaluate", "--table t", "DuckDB database"),
        ("evaluate", "--dialect postgres --null NA", "only to files"),
        ("best-threshold", "--metric 'cost=5*fn+fp'", "--higher-is-better or --lower-is-better"),
        ("segments", "--feature region --metric x=tp --higher-is-better --lower-is-better", "mutually exclusive"),
        ("best-threshold", "--metric x=tp --higher-is-better --lower-is-better", "mutually exclusive"),
        ("best-threshold", "--metric fpr --higher-is-better", "built-in metric"),
        ("compare", "", r"--predicted \w+ --predicted \w+"),
        ("evaluate", "--metric roc_auc --predicted score --average macro", r"--predicted \w+=\w+ --predicted"),
        ("curve", "--predicted region", "expected a number"),
        ("compare", "--model model --id id --baseline nobody", "nobody"),
        ("compare", "--model model", "--model, --id and --baseline"),
        ("compare", "--model model --id region --baseline champion", "Repeat --id"),
        ("compare", "--predicted 0=id --predicted 1=score", "MODEL:CLASS=COLUMN"),
        ("compare", "--predicted id --predicted score --time scored_at", "--time scored_at --every week"),
        ("evaluate", "--rolling 2", "--time and --every"),
        ("best-threshold", "--score score --metric prevalence", "--higher-is-better or --lower-is-better"),
        ("segments", "", "--feature or --intersection"),
        ("segments", "--feature region --bins region=3", "expected a number"),
        ("segments", "--feature id --bins id=25 --bins id=45", "--bins contains 'id' twice"),
        ("segments", "--intersection region,model --reference region,model=east", "one value for each"),
    ],
)
def test_bad_input_prints_one_line(verb, flags, cause):
    (line,) = get_error_message(verb, EXAMPLE_CSV, flags).splitlines()
    assert re.search(cause, line)


def test_continuous_feature_suggests_the_bins_flag(tmp_path):
    path = write_file(tmp_path, "loan amount,actual,predicted\n" + "".join(f"{i}.5,1,1\n" for i in range(1001)))
    message = get_error_message("segments", path, "--feature 'loan amount' --metric recall")
    assert "Pass --bins 'loan amount=5' to cut" in message
    path.write_text(path.read_text().replace(".5", ".50"))
    assert "pass --bins" in run_cli("segments", path, "--feature 'loan amount' --metric recall --format csv").stderr


class TestTables:
    def test_intervals_share_a_cell_with_their_estimates(self):
        (row,) = get_json_rows("evaluate", EXAMPLE_CSV, "--metric f1 --ci 0.95")
        expected = "{f1:.4f} [{f1_low:.4f}, {f1_high:.4f}]".format(**row)
        assert expected in get_stdout("evaluate", EXAMPLE_CSV, "--metric f1 --ci 0.95")

    def test_missing_interval_is_explained(self, tmp_path):
        path = write_file(tmp_path, "customer,actual,predicted\na,1,1\na,1,0\n")
        output = get_stdout("evaluate", path, "--metric recall --metric fpr --ci 0.95 --cluster customer")
        assert re.findall(r"(\w+) has no interval", output) == ["recall"]

    def test_a_null_is_explained(self, tmp_path):
        output = get_stdout("evaluate", write_file(tmp_path, "actual,predicted\n1,0\n0,0\n"))
        assert re.search(r"precision is null .*tp / \(tp \+ fp\)", output)

    @pytest.mark.parametrize(
        ("formula", "notation"), [("ln(fp)", "ln(fp) is"), ("nullif(tp, 1)", "case(tp = 1, null, tp)")]
    )
    def test_null_of_a_user_formula_is_explained(self, tmp_path, formula, notation):
        output = get_stdout("evaluate", write_file(tmp_path, "actual,predicted\n1,1\n"), f"--metric 'x={formula}'")
        assert f"x is null where {notation}" in output

    def test_the_confusion_matrix_is_a_grid(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\ncat,cat\ncat,cat\ncat,dog\n猫,dog\n")
        assert get_stdout("confusion-matrix", path).splitlines() == [
            "actual \\ predicted  cat  dog  猫",
            "------------------  ---  ---  --",
            "cat                   2    1   0",
            "dog                   0    0   0",
            "猫                    0    1   0",
        ]

    def test_empty_result(self, tmp_path):
        path = write_file(tmp_path, "g,actual,predicted\n")
        for output_format in ("table", "markdown"):
            lines = get_stdout("evaluate", path, f"--by g --metric f1 --format {output_format}").splitlines()
            assert re.findall(r"\w+", lines[0])[0::3] == ["g", "f1"]
            assert lines[-1] == "There are no rows to score."

    def test_rollup_row_is_distinguished_from_a_null_key(self, tmp_path):
        path = write_file(tmp_path, "g,actual,a,b\nx,1,1,1\n,1,0,1\n")
        for models, model_count in (("--predicted a", 1), ("--predicted a --predicted b", 2)):
            lines = get_stdout("evaluate", path, f"--by g --totals --metric accuracy {models}").splitlines()[2:]
            assert sorted(line.split()[0] for line in lines) == sorted(["x", "null", "(all)"] * model_count)

    def test_truncated_table_has_a_note(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n" + "".join(f"{i % 2},{i}\n" for i in range(10_001)))
        assert "first 10,000 of 10,001 rows" in get_stdout("curve", path, "--predicted predicted")
        assert get_stdout("curve", path, "--predicted predicted --format csv").count("\n") == 10_002


class TestEscaping:
    LABELS = ("=1+1", "@SUM(A1)", "-1", "\x1b[31mred", "a|b\nc", "<b>*x*</b>")

    @pytest.fixture
    def path(self, tmp_path):
        lines = (json.dumps({"actual": label, "predicted": label}) for label in self.LABELS)
        return write_file(tmp_path, "\n".join(lines), "p.jsonl")

    def test_json(self, path):
        assert {row["actual"] for row in get_json_rows("confusion-matrix", path)} == set(self.LABELS)

    def test_csv(self, path):
        rows = csv.DictReader(io.StringIO(get_stdout("confusion-matrix", path, "--format csv")))
        assert {row["actual"] for row in rows} == {"'=1+1", "'@SUM(A1)", *self.LABELS[2:]}

    def test_terminal(self, path):
        output = get_stdout("report", path)
        assert "\x1b" not in output
        assert r"\x1b[31mred" in output
        assert r"a|b\nc" in output

    def test_markdown(self, path):
        lines = get_stdout("confusion-matrix", path, "--format markdown").splitlines()
        assert [len(re.findall(r"(?<!\\)\|", line)) for line in lines] == [4] * (2 + len(self.LABELS))
        assert any(r"\<b\>\*x\*\</b\>" in line for line in lines)


class TestOutput:
    def test_replaces_a_file_atomically_and_keeps_its_mode(self, tmp_path):
        target = write_file(tmp_path, "old", "out.json")
        target.chmod(0o600)
        assert get_stdout("evaluate", EXAMPLE_CSV, f"--output {target}") == ""
        assert json.loads(target.read_text()) == get_json_rows("evaluate", EXAMPLE_CSV)
        assert target.stat().st_mode & 0o777 == 0o600
        assert list(tmp_path.iterdir()) == [target]

    def test_an_error_leaves_the_old_file(self, tmp_path):
        target = write_file(tmp_path, "old", "out.csv")
        get_error_message("evaluate", EXAMPLE_CSV, f"--predicted score --output {target}")
        assert target.read_text() == "old"
        assert list(tmp_path.iterdir()) == [target]

    @pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
    def test_never_overwrites_the_input(self, tmp_path, link):
        path = write_file(tmp_path, EXAMPLE_CSV.read_bytes())
        getattr(tmp_path / "link", link)(path)
        for source, target in ((path, path), (path, tmp_path / "link"), (tmp_path / "*.csv", path)):
            assert "is the input" in get_error_message("evaluate", source, f"--output {target}")
        assert path.read_bytes() == EXAMPLE_CSV.read_bytes()

    def test_missing_directory_is_rejected(self, tmp_path):
        assert "existing directory" in get_error_message("evaluate", EXAMPLE_CSV, f"--output {tmp_path}/no/out.csv")


class TestCheck:
    TABLE = "region,actual,predicted\n" + "east,1,1\n" * 4 + "east,1,0\n" + "west,1,1\nwest,1,0\n"

    def run_check(self, directory, table, flags):
        result = run_cli("check", write_file(directory, table), flags)
        return result.exit_code, result.stderr

    def test_value_equal_to_the_limit_passes(self, tmp_path):
        assert self.run_check(tmp_path, self.TABLE, "--by region --min recall=0.5 --max fnr=0.5")[0] == 0

    def test_failure_names_the_group_and_the_difference(self, tmp_path):
        exit_code, stderr = self.run_check(tmp_path, self.TABLE, "--by region --min recall=0.8")
        assert exit_code == 1
        assert stderr == "fourfold: Failed: region=west: recall is 0.5, which is 0.3 below the minimum of 0.8.\n"

    @pytest.mark.parametrize(
        ("table", "flags", "cause"),
        [
            (TABLE, "--max fpr=1", "fpr is null"),
            (TABLE, "--min recall=0.9 --min recall=0.1", "minimum of 0.9"),
            (TABLE, "--min recall=0.7 --ci 0.95", "recall_low"),
            (TABLE, "--min recall=0.3 --ci 0.95 --method classical --cluster region", "recall_low"),
            (TABLE, "--metric 'cost=5*fn' --max cost=9", "1 above"),
            ("region,actual,predicted\n", "--max fp=0", "no rows"),
            ("region,actual,predicted\n", "--by region --max fp=0", "no rows"),
            (
                "region,actual,predicted\neast,,1\n",
                "--by region --max fp=0",
                "region=east: there are no rows",
            ),
            ("actual,predicted\n1,1\n1,\n", "--min recall=0.9", "recall is 0.5"),
            ("actual,predicted\ncat,\ndog,\n", "--min accuracy=0.1", "accuracy is 0"),
            ("actual,predicted\n1,0.9\n0,0.1\n1,\n", "--min roc_auc=0.9", "roc_auc|no prediction"),
        ],
    )
    def test_fails_unless_the_limit_is_demonstrably_met(self, tmp_path, table, flags, cause):
        exit_code, stderr = self.run_check(tmp_path, table, flags)
        assert exit_code == 1
        assert re.search(cause, stderr)

    @pytest.mark.parametrize("flags", ["", "--min f1", "--min f1=nan", "--min f2=0.5"])
    def test_invalid_limit_is_rejected(self, tmp_path, flags):
        assert self.run_check(tmp_path, self.TABLE, flags)[0] == 2
