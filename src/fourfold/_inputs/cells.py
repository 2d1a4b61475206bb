"""The cells of a confusion matrix, and the further variables that a formula over classes may use."""

from fourfold._ir.expr import TRUE, Expr
from fourfold._ir.functions import sum_of, to_float, variable
from fourfold._ir.kernels import CELLS

# Whether a class is included in averages. One that `labels` excludes is still a negative for the others.
IS_LISTED = variable("is_listed", "boolean")

# By power: the sum over the actual rows of a class of weight * distance ** power.
DISTANCES = {1: variable("distance"), 2: variable("squared_distance")}


def compute_distance(actual: Expr, predicted: Expr, power: int) -> Expr:
    return abs(to_float(actual) - to_float(predicted)) ** power


def sum_confusion_cells(actual: Expr, predicted: Expr, weight: Expr, is_included: Expr = TRUE) -> dict[str, Expr]:
    """Return tp, fp, fn and tn from two Boolean columns. A row with a null in either is in no cell."""
    conditions = (actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted)
    return {
        cell.value: sum_of(weight, is_in_cell & is_included) for cell, is_in_cell in zip(CELLS, conditions, strict=True)
    }
