"""Logistic regression with AdaGrad on the raw Wisconsin breast cancer data that ships with scikit-learn."""

import finitesum as fs
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
objective = fs.LogisticLoss(X_train, y_train, l2=1e-3)

# AdaGrad comes near the minimum quickly, and LBFGS goes all the way. Neither needs scaled columns.
for solver in (fs.AdaGrad(), fs.LBFGS()):
    result = solver.minimize(objective)
    coef, intercept = objective.split(result.minimum)
    accuracy = np.mean((X_test @ coef + intercept > 0) == y_test)
    print(result)
    print(f"  training objective {result.value:.4f}, held-out accuracy {accuracy:.1%}")
