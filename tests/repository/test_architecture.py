"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fourfold as ff

PACKAGE = Path(ff.__file__).parent
ENGINES = {"duckdb", "polars", "pyspark", "pandas", "pyarrow", "sqlglot", "numpy"}


def test_no_python_runs_in_the_data_path():
    callbacks = {"map_batches", "map_elements", "map_groups", "create_function", "udf", "to_numpy"}
    for path in PACKAGE.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        assert not callbacks & {node.attr for node in nodes if isinstance(node, ast.Attribute)}, path


def test_naming_metrics_and_verbs_loads_no_engine():
    script = "import sys, fourfold as ff; ff.f1, ff.evaluate, ff.fbeta.using(beta=2); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not ENGINES & set(loaded.split())


def test_help_shows_no_internal_type():
    verbs = [each for name in ff.__all__ if hasattr(each := getattr(ff, name), "__wrapped__")]
    assert len(verbs) == 8
    for verb in verbs:
        shown = str(inspect.signature(verb))
        assert shown.count("DataFrame") == 2
        assert not re.search(r"\b(Data|Plan|Names|Predicted|Metrics|ZeroDivision)\b", shown), shown


def test_help_describes_a_metric_and_not_its_class():
    text = pydoc.plain(pydoc.render_doc(ff.fbeta))
    assert all(part in text for part in (ff.fbeta.description, "positive:", "beta: By default 1.0"))
    assert "from_counts" not in text


def test_plot_needs_no_import_of_its_own():
    subprocess.run([sys.executable, "-c", "import fourfold as ff; ff.plot.metrics"], check=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("pr_auc", "average_precision"), ("AUC", "roc_auc"), ("matthews_corrcoef", "mcc"), ("f1_score", "f1")],
)
def test_an_unknown_metric_gets_its_name_here(name, expected):
    with pytest.raises(ff.InputError, match=f"Did you mean '{expected}'"):
        ff.evaluate(ff.sql_table("t", dialect="duckdb"), "actual", "predicted", metrics=[name])
    with pytest.raises(AttributeError, match=f"Did you mean '{expected}'"):
        getattr(ff, name)
