"""Wrote the files in this folder. They stand for users' old files, so it only adds missing ones."""

from pathlib import Path

import finitesum as fs
import numpy as np

FOLDER = Path(__file__).parent

# The solver, its settings and the dtype. Together the runs fill every member of every state.
RUNS = {
    "adagrad": (
        fs.AdaGrad,
        {"batch_size": 4, "learning_rate": 0.01, "sampling": "shuffle", "average": True},
        np.float32,
    ),
    "adagrad_auto": (fs.AdaGrad, {"batch_size": 4, "learning_rate": "auto"}, np.float64),
    "sgd": (
        fs.SGD,
        {"batch_size": 4, "learning_rate": 0.05, "momentum": 0.5, "sampling": "shuffle", "average": True},
        np.float64,
    ),
    "saga": (fs.SAGA, {"learning_rate": 0.05}, np.float32),
    "lbfgs": (fs.LBFGS, {}, np.float64),
    "lbfgs_short_memory": (fs.LBFGS, {"memory": 3}, np.float64),
    "proximal_newton": (fs.ProximalNewton, {}, np.float64),
    "stochastic_lbfgs": (fs.LBFGS, {"batch_size": 8, "pair_interval": 2, "step_length": 0.05}, np.float64),
    "coordinate_descent": (fs.CoordinateDescent, {"selection": "random"}, np.float64),
    # Those above are of format version 1, and these of version 2.
    "adagrad_online": (fs.AdaGrad, {"batch_size": 4, "half_life": 50}, np.float64),
    "adagrad_custom": (fs.AdaGrad, {"batch_size": 4}, np.float64),
    "sgd_scaled": (fs.SGD, {"batch_size": 4, "momentum": 0.5}, np.float32),
    "saga_scaled": (fs.SAGA, {}, np.float64),
    "stochastic_lbfgs_automatic": (fs.LBFGS, {"batch_size": 8, "pair_interval": 2}, np.float64),
}
SAVED_ITERATIONS = 7


def run(name, n_iterations=SAVED_ITERATIONS, **keywords):
    kind, settings, dtype = RUNS[name]
    X = np.cos(np.arange(90.0) ** 2).reshape(30, 3) + np.sin(np.arange(30.0))[:, None]
    if name.startswith(("lbfgs", "proximal_newton")):  # they would solve least squares at once
        objective = fs.LogisticLoss(X, X @ [1, -2, 0.5] > 0, l2=1e-6, dtype=dtype)
    else:
        objective = fs.MeanSquaredError(X, 1 + X @ [1, -2, 0.5], l2=0.1, dtype=dtype)
    if name.endswith("custom"):
        objective, keywords = fs.SumOfFunctions(30, 4, objective.gradient), keywords or {"start": np.ones(4)}
    return kind(n_iterations=n_iterations, accuracy_threshold=1e-30, **settings).minimize(
        objective, **keywords
    )


if __name__ == "__main__":
    for name in RUNS:
        if not (path := FOLDER / f"{name}.npz").exists():
            run(name, **({"record_every": 3} if name in ("adagrad", "adagrad_online") else {})).save(path)
