"""Wrote estimators_VERSION.pickle, each with a release of that format. It takes the version."""

import pickle
import sys
from pathlib import Path

import numpy as np
from finitesum.estimators import AdaGradClassifier, AdaGradRegressor

rng = np.random.default_rng(0)
X = (rng.normal(size=(200, 3)) + np.array([5, 0, 0])) * [1, 100, 1] * (rng.random((200, 3)) < [1, 1, 0.3])
z = X @ [1, -0.02, 2] - 5 + rng.normal(size=200) / 3
classes = np.digitize(z, [-1, 1])
cases = [
    (AdaGradClassifier(), classes),
    (AdaGradClassifier("hinge"), classes),
    (AdaGradClassifier(fit_intercept=False), z > 0),
    (AdaGradRegressor("huber", alpha=1e-3, l1_ratio=0.5), z),
    (AdaGradRegressor(learning_rate=0.05), z),
]
saved = [(model.set_params(random_state=0).fit(X, y), X, y, model.predict(X)) for model, y in cases]
with open(Path(__file__).with_name(f"estimators_{sys.argv[1]}.pickle"), "xb") as file:
    pickle.dump(saved, file)
