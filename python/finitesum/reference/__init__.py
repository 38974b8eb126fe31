"""The solvers in plain NumPy: to read, to test against and to time.

Each takes the options of the native solver, and the arrays of its `State`, and stops as it does under
`stop_on="batch"`. A threshold of 0 turns that test off, and an automatic rate has none. Data are dense, and
rows are never drawn by importance, so under uneven weights or lengths an automatic rate follows the native
path only with another `sampling`. Stochastic L-BFGS needs a given step.

Nothing here uses the native core, and nothing checks its input.
"""

from .adagrad import adagrad
from .coordinate_descent import coordinate_descent
from .lbfgs import lbfgs, stochastic_lbfgs
from .objectives import CrossEntropyLoss, HingeLoss, HuberLoss, LogisticLoss, MeanSquaredError
from .proximal_newton import proximal_newton
from .runs import Result
from .saga import saga
from .sampling import uniform_batches
from .sgd import sgd

__all__ = [
    "CrossEntropyLoss",
    "HingeLoss",
    "HuberLoss",
    "LogisticLoss",
    "MeanSquaredError",
    "Result",
    "adagrad",
    "coordinate_descent",
    "lbfgs",
    "proximal_newton",
    "saga",
    "sgd",
    "stochastic_lbfgs",
    "uniform_batches",
]
