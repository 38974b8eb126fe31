"""Fast solvers for sums of functions."""

from finitesum._config import show_config
from finitesum._core import MT19937, DivergenceError, release_spare_memory
from finitesum.history import History, Progress
from finitesum.objectives import (
    CrossEntropyLoss,
    HingeLoss,
    HuberLoss,
    LogisticLoss,
    MeanSquaredError,
    Objective,
    SumOfFunctions,
)
from finitesum.plotting import plot_convergence
from finitesum.result import ConvergenceWarning, Result
from finitesum.saving import load
from finitesum.solvers import LBFGS, SAGA, SGD, AdaGrad, CoordinateDescent, ProximalNewton, Solver
from finitesum.tables import NumericTable

__version__ = "0.1.0"

__all__ = [
    "LBFGS",
    "MT19937",
    "SAGA",
    "SGD",
    "AdaGrad",
    "ConvergenceWarning",
    "CoordinateDescent",
    "CrossEntropyLoss",
    "DivergenceError",
    "HingeLoss",
    "History",
    "HuberLoss",
    "LogisticLoss",
    "MeanSquaredError",
    "NumericTable",
    "Objective",
    "Progress",
    "ProximalNewton",
    "Result",
    "Solver",
    "SumOfFunctions",
    "load",
    "plot_convergence",
    "release_spare_memory",
    "show_config",
]
