"""Fit data that only the workers of a Dask cluster ever hold."""

import dask.array as da
import finitesum as fs
import finitesum.dask as fd
import numpy as np
from distributed import Client, LocalCluster
from finitesum.estimators import LogisticRegression


def main() -> None:
    rng = da.random.default_rng(0)
    X = rng.normal(size=(200_000, 20), chunks=(25_000, 20))
    y = X @ np.linspace(-1, 1, 20) + rng.logistic(size=200_000, chunks=25_000) > 0

    objective = fd.LogisticLoss(X, y, l2=1e-4)
    for solver in fs.LBFGS(), fd.AdaGrad(n_iterations=5):
        result = solver.minimize(objective)
        print(f"{result}: objective {objective.value(result.minimum):.6f}")

    model = LogisticRegression().fit(X, y)
    print(f"accuracy {model.score(X, y):.3f}; predictions are lazy: {model.predict(X)}")


if __name__ == "__main__":
    workers = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with workers, Client(workers):
        main()
