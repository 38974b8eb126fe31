"""Poisson regression with non-negative weights, from a gradient and a prox written in NumPy."""

import finitesum as fs
import numpy as np

rng = np.random.default_rng(0)
truth = np.array([0.5, 0.0, 0.3, 0.0, 0.8])
X = rng.standard_normal((5000, 5))
counts = rng.poisson(np.exp(X @ truth))


def value(theta, indices):
    """The mean of the terms in `indices`."""
    margins = X[indices] @ theta
    return np.mean(np.exp(margins) - counts[indices] * margins)


def gradient(theta, indices):
    """The gradient of that mean."""
    rows = X[indices]
    return (np.exp(rows @ theta) - counts[indices]) @ rows / len(indices)


def prox(theta, step):
    """The prox of a constraint is the projection on to it, whatever the step."""
    return np.maximum(theta, 0)


objective = fs.SumOfFunctions(len(X), 5, gradient=gradient, value=value, prox=prox)
result = fs.AdaGrad().minimize(objective)

print("true weights  ", truth)
print("fitted weights", result.minimum.round(2))
print(f"objective {result.value:.4f}")
