"""Results survive files and pickling; a bad file gets a ValueError; a failed write harms nothing."""

import dataclasses
import io
import os
import pickle
import shutil
import struct
import subprocess
import sys
import zipfile

import finitesum as fs
import numpy as np
import pytest
import scipy.sparse
from data.saved.write import FOLDER, RUNS, SAVED_ITERATIONS, run
from problems import (
    SOLVERS,
    assert_close,
    assert_identical,
    each_solver,
    fixed_steps,
    make_data,
    make_objective,
)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and limits")
SAMPLE = FOLDER / "adagrad.npz"


@pytest.fixture
def path(tmp_path):
    """A good file, alone in its folder."""
    return shutil.copyfile(SAMPLE, tmp_path / "run.npz")


def assert_same(actual, expected):
    """Equal in every field, and in type, dtype and shape."""
    assert type(actual) is type(expected)
    if dataclasses.is_dataclass(expected):
        for member in dataclasses.fields(expected):
            assert_same(getattr(actual, member.name), getattr(expected, member.name))
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    else:
        assert actual == expected


def assert_untouched(path):
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == SAMPLE.read_bytes()


@each_solver
@pytest.mark.parametrize(
    ("dtype", "steps", "record_every"), [("f4", 0, None), ("f8", 0, 1), ("f8", 250, None), ("f4", 250, 100)]
)
def test_a_result_comes_back_whole(solver, dtype, steps, record_every, path):
    solver = fixed_steps(steps, solver, accuracy_threshold=1e-9)
    result = solver.minimize(make_objective("softmax", dtype=dtype, l2=0.1), record_every=record_every)
    result.save(path)
    assert_same(fs.load(path), result)
    assert_same(pickle.loads(pickle.dumps(result)), result)


@pytest.mark.parametrize("name", RUNS)
def test_solvers_and_states_pickle(name):
    kind, settings, _ = RUNS[name]
    solver, objective = kind(n_iterations=9, seed=fs.MT19937(5), **settings), make_objective()
    result = solver.minimize(objective)
    assert_identical(pickle.loads(pickle.dumps(solver)).minimize(objective), result)
    assert_same(pickle.loads(pickle.dumps(result.state)), result.state)


FINISH = """
import pickle, sys
import finitesum as fs

for path, solver, X, y in pickle.load(sys.stdin.buffer):
    solver.minimize(fs.LogisticLoss(X, y, l2=0.01), resume=fs.load(path)).save(path)
"""


@pytest.mark.parametrize("sparse", [False, True])
def test_a_new_process_finishes_the_run(sparse, tmp_path):
    X, y = make_data("logistic", 200, 19)
    X = scipy.sparse.csr_array(X * (X > 0.5)) if sparse else X
    objective, jobs, unbroken = fs.LogisticLoss(X, y, l2=0.01), [], {}
    averaged = [(solver, {"sampling": "shuffle", "average": True}) for solver in ("adagrad", "sgd")]
    for solver, settings in [(solver, {}) for solver in SOLVERS] + averaged:
        first, rest = (137, 163) if SOLVERS[solver].samples else (2, 3)
        path = tmp_path / f"{len(jobs)}.npz"
        fixed_steps(first, solver, **settings).minimize(objective).save(path)
        jobs.append((path, fixed_steps(rest, solver, **settings), X, y))
        unbroken[path] = fixed_steps(first + rest, solver, **settings).minimize(objective)
    subprocess.run([sys.executable, "-c", FINISH], input=pickle.dumps(jobs), check=True, timeout=60)
    for path, expected in unbroken.items():
        if sparse:
            assert_close(fs.load(path).minimum, expected.minimum)
        else:
            assert_identical(fs.load(path), expected)


@pytest.mark.parametrize("name", RUNS)
def test_saved_files_load_and_resume(name):
    saved, (kind, _, dtype) = fs.load(FOLDER / f"{name}.npz"), RUNS[name]
    assert (type(saved.state), saved.minimum.dtype) == (kind.State, dtype)
    assert (saved.status, saved.state.iteration) == ("max_iterations", SAVED_ITERATIONS)
    if name == "adagrad_auto":  # version 1's automatic rate, whose ranges become scales
        assert saved.value is None
        assert_close(run(name, 0, resume=saved).minimum, saved.minimum)
        assert run(name, 5, resume=saved).value < 1.05 * run(name, 0, resume=saved).value
        assert run(name, 200, resume=saved).value < 1.01 * run(name, 2000).value
    else:
        assert_close(run(name, 5, resume=saved).minimum, run(name, SAVED_ITERATIONS + 5).minimum, dtype)


def test_the_saved_files_fill_every_member_of_every_state():
    states = [fs.load(FOLDER / f"{name}.npz").state for name in RUNS]
    for kind in {row.kind for row in SOLVERS.values()}:
        unused = {member.name for member in dataclasses.fields(kind.State)}
        unused -= {"next_test", "engine", "local_rate"}  # the last needs Dask
        for state in states:
            if type(state) is kind.State:
                unused -= {name for name, value in vars(state).items() if np.any(value)}
        assert not unused, kind


def test_numpy_reads_the_file_without_pickle(path):
    result = run("sgd")
    result.save(path)
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    assert (arrays["finitesum_format"], arrays["solver"]) == (2, "SGD")
    assert_same(arrays["state.velocity"], result.state.velocity)


def test_importing_finitesum_leaves_out_what_few_runs_need():
    script = "import sys, numpy; old = set(sys.modules); import finitesum; print(*set(sys.modules) - old)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "finitesum" in imported
    assert not {"zipfile", "matplotlib", "tqdm", "scipy"} & set(imported)


@pytest.mark.parametrize("name", ["checkpoint", "r" * 255], ids=["no suffix", "longest"])
def test_the_path_is_used_as_given(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("sgd").save(name)
    assert os.listdir() == [name]
    assert_same(fs.load(name), run("sgd"))


@posix_only
def test_saving_keeps_a_link_and_the_permissions(path):
    path.chmod(0o640)
    (link := path.with_name("latest")).symlink_to(path)
    run("sgd").save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
    assert_same(fs.load(path), run("sgd"))


@pytest.mark.parametrize("step", ["numpy.savez", "os.fsync", "os.replace"])
@pytest.mark.parametrize("kind", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file(step, kind, path, monkeypatch):
    def fail(*arguments, **keywords):
        raise kind("failed")

    monkeypatch.setattr(step, fail)
    with pytest.raises(kind, match="failed"):
        run("sgd").save(path)
    assert_untouched(path)


OUT_OF_ROOM = """
import resource, sys
import finitesum as fs

resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
fs.load(sys.argv[1]).save(sys.argv[1])
"""


@posix_only
def test_running_out_of_room_leaves_the_old_file(path):
    child = subprocess.run([sys.executable, "-Bc", OUT_OF_ROOM, path], capture_output=True, text=True)
    assert "File too large" in child.stderr
    assert_untouched(path)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (None, "result.state must be the State of a solver"),
        (fs.SGD.State(velocity=[object()]), "state.velocity cannot have dtype object"),
        (fs.SGD.State(iteration=-1), "state.iteration must be from 0"),
    ],
)
def test_what_would_not_load_is_not_saved(state, message, path):
    with pytest.raises((TypeError, ValueError), match=message):
        dataclasses.replace(run("sgd"), state=state).save(path)
    assert_untouched(path)


def test_a_bad_path_is_named(tmp_path):
    for action in (run("sgd").save, fs.load):
        with pytest.raises(FileNotFoundError, match=r"absent.run\.npz"):
            action(tmp_path / "absent" / "run.npz")
        with pytest.raises(TypeError, match="PathLike"):
            action(io.BytesIO())
    with pytest.raises(ValueError, match="path must name a regular file"):
        run("sgd").save(tmp_path)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def npy_with_header(shape="(4,)", descr="'<f4'"):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(16)


def rewrite(path, changes, compression=zipfile.ZIP_STORED):
    """Set members to values or raw bytes, or drop them by None. The contents and checksums are made right."""
    with np.load(path) as file:
        members = {name: file[name] for name in file if name != "contents"} | changes
    members.setdefault("contents", [name for name, value in members.items() if value is not None])
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, value in members.items():
            if value is not None:
                archive.writestr(f"{name}.npy", value if isinstance(value, bytes) else npy(value))


def assert_refused(path, message):
    with pytest.raises(ValueError, match=rf"cannot load '.*run\.npz': .*{message}"):
        fs.load(path)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("finitesum_format", None, "not a finitesum result"),
        ("finitesum_format", 3, "version 3.*upgrade finitesum"),
        ("finitesum_format", 0, "version 0"),
        ("finitesum_format", "1", "finitesum_format cannot have dtype"),
        ("contents", None, "contents is missing"),
        ("contents", [["solver"]], "contents is not a list of names"),
        ("contents", ["solver"], "members and its contents differ"),
        ("solver", "Adam", "solver must be one of .* not 'Adam'"),
        ("solver", "SAGA", "unknown members"),
        ("state.novelty", 1, "unknown members.*state.novelty.*newer"),
        ("status", None, "status is missing"),
        ("status", "done", "status must be one of"),
        ("n_iterations", 1.5, "n_iterations cannot have dtype float64"),
        ("residual", [1.0, 2.0], r"residual cannot have .* shape \(2,\)"),
        ("state.iteration", -1, "state.iteration must be from 0"),
        ("state.engine", np.zeros(625), "state.engine cannot have dtype float64"),
        ("state.engine", np.zeros(3, np.uint32), "not the state of an MT19937"),
        ("state.engine", np.full(625, 625, np.uint32), "not the state of an MT19937"),
        ("history.value", None, "history.value is missing"),
        ("history.value", [1.0], "history are not flat and of one length"),
        ("minimum", 1.0, "minimum is not a flat array"),
        ("minimum", ["a"], "minimum cannot have dtype"),
        ("minimum", [{}], "'minimum' is damaged.*dtype object"),
        ("minimum", b"", "'minimum' is damaged"),
        ("minimum", npy_with_header(f"({10**15},)"), "declares shape.*but has 16 bytes"),
        ("minimum", npy_with_header(f"({2**62 + 1}, 4)"), "declares shape.*but has 16 bytes"),
        ("minimum", npy_with_header("(-2, -2)"), "'minimum' is damaged"),
        ("minimum", npy_with_header("((4,"), "'minimum' is damaged"),
        ("minimum", npy_with_header(descr="',f4'"), "'minimum' is damaged"),
        ("contents", npy_with_header(f"({10**15},)", "'<U0'")[:-16], "dtype <U0"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_bad_member_is_named(name, value, message, path):
    rewrite(path, {name: value})
    assert_refused(path, message)


def test_a_compressed_file_is_not_unpacked(path):
    rewrite(path, {}, zipfile.ZIP_DEFLATED)
    assert_refused(path, "compressed")


@pytest.mark.parametrize(
    "data", [b"", b"1,2\n", pickle.dumps({}), npy([1.0])], ids=lambda data: repr(data[:6])
)
def test_a_foreign_file_is_refused(data, path):
    path.write_bytes(data)
    assert_refused(path, r"not an \.npz file")


def test_a_truncated_file_is_refused(path):
    for size in range(path.stat().st_size - 1, 0, -97):
        os.truncate(path, size)
        assert_refused(path, "truncated")


def test_a_huge_size_in_the_directory_is_refused(path):
    data = bytearray(path.read_bytes())
    struct.pack_into("<II", data, data.rindex(b"PK\1\2") + 20, 2**32 - 2, 2**32 - 2)
    path.write_bytes(data)
    assert_refused(path, "declares more bytes than it has")


def test_a_member_lost_from_the_directory_is_noticed(path):
    data = bytearray(path.read_bytes())
    entry = data.rindex(b"PK\1\2", 0, lost := data.rindex(b"PK\1\2", 0, data.rindex(b"state.engine.npy")))
    struct.pack_into("<H", data, entry + 32, data.index(b"PK\1\2", lost + 1) - lost)  # its comment's length
    path.write_bytes(data)
    assert_refused(path, "differ in.*state.engine")


@pytest.mark.parametrize(
    ("record", "offset", "patch"),
    [
        pytest.param(b"PK\1\2", 6, b"\xff", id="unknown zip version"),
        pytest.param(b"PK\1\2", 8, b"\1", id="marked as encrypted"),
        pytest.param(b"PK\3\4", 28, b"\xff\xff", id="data past the end"),
        pytest.param(b"PK\5\6", 16, b"\xff\xff\xff\x7f", id="data before the start"),
    ],
)
def test_every_error_of_zipfile_becomes_a_value_error(record, offset, patch, path):
    """Fuzzing found these: zipfile raises NotImplementedError, RuntimeError, EOFError and OSError."""
    data = path.read_bytes()
    place = data.rindex(record) + offset
    path.write_bytes(data[:place] + patch + data[place + len(patch) :])
    assert_refused(path, "(damaged|truncated)")


def test_a_flipped_bit_never_gives_another_result(path):
    original, expected, rng, refused = path.read_bytes(), fs.load(path), np.random.default_rng(0), 0
    for bit in rng.integers(8 * len(original), size=300):
        data = bytearray(original)
        data[bit // 8] ^= 1 << bit % 8
        path.write_bytes(data)
        try:
            loaded = fs.load(path)
        except ValueError:
            refused += 1
        else:
            assert_same(loaded, expected)  # the bit was in a date or the like
    assert refused > 200


def test_an_absent_member_gets_its_default(path):
    rewrite(path, {"state.next_test": None})
    assert fs.load(path).state.next_test == 0


def test_a_file_from_a_big_endian_machine_loads(path):
    with np.load(path) as file:
        swapped = {name: array.astype(array.dtype.newbyteorder(">")) for name, array in file.items()}
    rewrite(path, swapped)
    assert_same(fs.load(path), fs.load(SAMPLE))
