"""The sampling design: what weights and clusters do to the information in a set of rows."""

from dataclasses import dataclass

from fourfold._ir.expr import TRUE, Expr, IntoExpr, literal, make_node, when
from fourfold._ir.functions import coalesce, greatest, subtract_with_tolerance, sum_of, to_float
from fourfold._ir.record import NULL_FLOAT, Record
from fourfold._ir.relation import Relation

ZERO, ONE = literal(0.0), literal(1.0)

_PRIOR_ROW_COUNT = 10
_MAX_DEGREES_OF_FREEDOM = 1e7


@dataclass(frozen=True, eq=False)
class Sample:
    """A set of rows. Without weights both sums are one expression, so that the formulas fold to the textbook's."""

    weight_sum: Expr  # of count * weight
    squared_weight_sum: Expr  # of count * weight ** 2

    @staticmethod
    def from_rows(rows: Relation) -> Sample:
        return Sample(rows["weight_sum"], rows["squared_weight_sum"])

    @staticmethod
    def from_columns(table: Relation, name: str) -> Sample:
        return Sample(table[name], table[f"{name}_squared"])

    def to_columns(self, name: str) -> dict[str, Expr]:
        return {name: self.weight_sum, f"{name}_squared": self.squared_weight_sum}

    def __add__(self, other: Sample) -> Sample:
        return Sample(self.weight_sum + other.weight_sum, self.squared_weight_sum + other.squared_weight_sum)

    def sum_rows(self, where: Expr = TRUE) -> Sample:
        return Sample(sum_of(self.weight_sum, where), sum_of(self.squared_weight_sum, where))

    def add_rows(self, row_count: IntoExpr, weight: Expr) -> Sample:
        return self + Sample(row_count * weight, row_count * weight * weight)

    @property
    def row_weight(self) -> Expr:
        """The weight of a typical row."""
        return ONE if self.weight_sum is self.squared_weight_sum else self.squared_weight_sum / self.weight_sum

    @property
    def size(self) -> Expr:
        """Kish's effective sample size."""
        return self.weight_sum / self.row_weight

    @property
    def bessel_factor(self) -> Expr:
        """n / (n - 1), which is null for a single row."""
        return self.size / subtract_with_tolerance(self.size, ONE)

    def estimate_row_weight(self, overall: Sample) -> Expr:
        """Return the weight of a pseudo-observation: `row_weight`, shrunk geometrically toward that of `overall`."""
        if self.row_weight is overall.row_weight:
            return self.row_weight
        exponent = _PRIOR_ROW_COUNT / (_PRIOR_ROW_COUNT + self.size) * (overall.row_weight / self.row_weight).log()
        return coalesce(self.row_weight * make_node("exp", exponent), overall.row_weight).alias("row_weight")


@dataclass(frozen=True, eq=False)
class Concentration:
    """How much more the weight of one actual class is concentrated in clusters than in rows."""

    excess: Expr  # of the sum of the clusters' squared shares over that of the rows; 0 if the class is absent
    variance_bias: Expr  # the share of the variance that centering removes: about 1 / the number of clusters
    cluster_size: Expr  # in rows

    @staticmethod
    def from_sums(sample: Sample, squared_cluster_weight_sum: Expr, relevance: Expr = ONE) -> Concentration:
        squared_total = to_float(sample.weight_sum) ** 2
        excess = (squared_cluster_weight_sum - sample.squared_weight_sum) / squared_total
        excess = when(excess > 1e-12, excess * relevance, 0.0).alias("excess")
        variance_bias = when(excess > 0, excess / (1 - sample.squared_weight_sum / squared_total), 0.0)
        return Concentration(excess, variance_bias, squared_cluster_weight_sum / sample.squared_weight_sum)


@dataclass(frozen=True, eq=False)
class ClusterEffect(Record):
    """The correction of an interval or test for clusters. The defaults are those of independent rows."""

    design_effect: Expr = ONE  # multiplies the variance; null if one cluster holds a whole class
    degrees_of_freedom: Expr = NULL_FLOAT  # of Student's t; null for the normal distribution

    @staticmethod
    def from_variances(cluster_variance: Expr, row_variance: Expr, concentration: Concentration) -> ClusterEffect:
        """With no variance, nothing shows that the rows of a cluster differ, so each cluster counts as one row."""
        bias = concentration.variance_bias.alias("variance_bias")
        retained = when(1 - bias > 1e-9, 1 - bias)
        ratio = when(row_variance > 1e-30, cluster_variance / row_variance / retained, concentration.cluster_size)
        degrees_of_freedom = when(bias > 1 / _MAX_DEGREES_OF_FREEDOM, greatest(retained / bias, 1.0))
        return ClusterEffect(when(~retained.is_null(), greatest(ratio.alias("ratio"), 1.0)), degrees_of_freedom)

    def adjust_critical_value(self, z: Expr) -> Expr:
        """Return the multiple of the unclustered standard error. This is the exact inverse of `adjust_statistic`."""
        a = self.degrees_of_freedom - 0.5
        c = (24 * a + 6) * a
        b = 3 + c - 2 * a * z * z
        y = 2 * c * z * z / (b + make_node("sqrt", b * b + 4 * (1 + 2 * a) * c * z * z))
        t = make_node("sqrt", self.degrees_of_freedom * (make_node("exp", y / a) - 1))
        return (coalesce(t, z) * make_node("sqrt", self.design_effect)).alias("critical_value")

    def adjust_statistic(self, z: Expr) -> Expr:
        """Return the normal deviate that has about the tail probability of Student's t = z / sqrt(design effect)."""
        t = (z / make_node("sqrt", self.design_effect)).alias("t")
        a = self.degrees_of_freedom - 0.5
        y = a * make_node("ln", 1 + t * t / self.degrees_of_freedom)
        deviate = make_node("sqrt", y + y * (y + 3) / (24 * a * a + 2 * a * (y + 3))).alias("deviate")
        return coalesce(when(t < 0, -deviate, deviate), t)
