"""All that the estimators take from scikit-learn and its dependencies, private names included."""

# mypy: disable-error-code="import-untyped"
# ruff: noqa: E402

from finitesum._extras import require

require("sklearn")

from joblib import effective_n_jobs
from scipy.sparse import csr_array, csr_matrix, issparse
from scipy.special import expit, log_expit, log_softmax
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path
from sklearn.linear_model._base import SparseCoefMixin
from sklearn.utils import assert_all_finite, check_array, check_random_state, column_or_1d
from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints
from sklearn.utils.extmath import safe_sparse_dot, softmax
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = [
    "UNUSED",
    "BaseEstimator",
    "ClassifierMixin",
    "ConvergenceWarning",
    "Interval",
    "MultiOutputMixin",
    "RegressorMixin",
    "SparseCoefMixin",
    "StrOptions",
    "assert_all_finite",
    "available_if",
    "check_array",
    "check_classification_targets",
    "check_is_fitted",
    "check_random_state",
    "column_or_1d",
    "csr_array",
    "csr_matrix",
    "effective_n_jobs",
    "enet_path",
    "expit",
    "get_config",
    "issparse",
    "log_expit",
    "log_softmax",
    "safe_sparse_dot",
    "softmax",
    "unique_labels",
    "validate_data",
    "validate_parameter_constraints",
]
