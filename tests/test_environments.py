"""The library beside PyTorch and on a CPU without AVX. Each runs where its tool is installed."""

import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

FIT = """
import finitesum as fs, numpy as np
rng = np.random.default_rng(0)
X = rng.normal(size=({rows}, 17))
objective = fs.LogisticLoss(X, X[:, 0] + rng.logistic(size=len(X)) > 0, l2=0.1)
for solver in (fs.AdaGrad(batch_size=4, n_iterations=100), fs.SAGA(n_iterations=100), fs.LBFGS()):
    print(*solver.minimize(objective).minimum)
"""
TORCH = "import torch; assert (torch.ones(1000, 1000) @ torch.ones(1000, 1000)).sum() == 1e9\n"


def output(script, *launcher):
    done = subprocess.run(
        [*launcher, sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("order", ["{torch}{fit}{torch}", "{fit}{torch}{fit}"])
def test_threads_work_beside_pytorch(order):
    fit = FIT.format(rows=100_000)
    assert output(order.format(torch=TORCH, fit=fit)) == output(fit) * order.count("{fit}")


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)
def test_a_cpu_without_avx_agrees_to_rounding(monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # it could force AVX on NumPy
    fit = FIT.format(rows=33)
    *emulated, chosen = output(f"{fit}print(fs._core.instruction_set())", "qemu-x86_64", "-cpu", "Nehalem")
    assert chosen == "baseline"
    np.testing.assert_allclose(np.array(emulated, float), np.array(output(fit), float), rtol=0, atol=1e-12)
