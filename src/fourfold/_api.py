"""The public names that need no engine to import."""

from fourfold._errors import InputError as InputError
from fourfold._ir.expr import Expr as Expr
from fourfold._ir.expr import when as when
from fourfold._ir.functions import greatest as greatest
from fourfold._ir.functions import least as least
from fourfold._metrics.base import Metric as Metric
from fourfold._metrics.base import counts as counts
from fourfold._metrics.builtin.labels import *  # noqa: F403
from fourfold._metrics.builtin.ordinal import *  # noqa: F403
from fourfold._metrics.builtin.scores import *  # noqa: F403
from fourfold._metrics.catalog import catalog as catalog
from fourfold._metrics.definition import metric as metric
from fourfold._metrics.definition import parse_metric as parse_metric
from fourfold._metrics.label_metric import LabelMetric as LabelMetric
from fourfold._verbs.best_threshold import best_threshold as best_threshold
from fourfold._verbs.calibration import calibration as calibration
from fourfold._verbs.compare import compare as compare
from fourfold._verbs.confusion_matrix import confusion_matrix as confusion_matrix
from fourfold._verbs.curve import curve as curve
from fourfold._verbs.evaluate import evaluate as evaluate
from fourfold._verbs.report import report as report
from fourfold._verbs.segments import segments as segments
