"""A real scheduler and workers on loopback, in a folder from which the inputs cannot be seen."""

import json
import os
import socket
import subprocess
import sys
from pathlib import PurePath

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

from fslib import MCUVE, NCARegressorCV, RandomFrog


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    started = []

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        environment = os.environ | {"FSLIB_DATA": str(home), "DASK_TEMPORARY_DIRECTORY": str(home)}
        started.append(
            subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL)
        )

    local = ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(home / "scheduler.json")]
    start("scheduler", "--port", "0", *local)
    for _ in range(2):
        start("worker", "--nthreads", "1", "--no-nanny", *local)
    try:
        with Client(scheduler_file=str(home / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for process in started:
            process.kill()
            process.wait()


def results(out):
    files = [*out.glob("runs/*/results.json"), *out.glob("runs/*/*.csv"), out / "summary.csv"]
    return {path.relative_to(out): path.read_bytes() for path in files}


def test_inputs_go_out_and_results_equal_the_local_ones(
    fslib, cluster, write_notebook, tmp_path, monkeypatch, no_kernel
):
    cell = 'display({}, raw=True, metadata={"fslib": {"tables": {"read": open(data).read()}}})'
    path = write_notebook("reads.ipynb", 'data: str = ""  # a table (file)', cell)
    for name in ("my table.csv", "other.csv"):
        (tmp_path / name).write_text(f"the text of {name}")
    # A WindowsPath cannot be unpickled on Linux.
    monkeypatch.setattr(PurePath, "__reduce__", lambda path: pytest.fail(f"{path} was pickled"))
    words = ["sweep", path, "data=my table.csv,other.csv"]
    assert fslib(*words, "--out", "here").returncode == 0
    assert fslib(*words, "--out", "there", "--scheduler", cluster.scheduler.address).returncode == 0
    assert b"the text of my table.csv" in b"".join(results(tmp_path / "there").values())
    assert results(tmp_path / "there") == results(tmp_path / "here")


@pytest.mark.downloads("nmr")
def test_downloaded_data_go_out_too(fslib, cluster, write_notebook):
    path = write_notebook("nmr.ipynb", "", "from fslib.data.files import locate; locate('nmr.rda')")
    document = json.loads(path.read_bytes())
    document["metadata"]["fslib"] = {"data": ["nmr"]}
    path.write_text(json.dumps(document))
    assert fslib("sweep", path, "--scheduler", cluster.scheduler.address).returncode == 0


@pytest.mark.parametrize(
    ("model", "learned"),
    [
        (NCARegressorCV(cv=2, n_jobs=2), "cv_loss_"),
        (RandomFrog(n_iter=200, n_chains=3, n_jobs=2, random_state=0), "probability_"),
        (MCUVE(n_jobs=2, random_state=0), "coef_"),
    ],
    ids=["NCA", "frog", "MC-UVE"],
)
def test_estimators_work_under_joblibs_dask_backend(cluster, model, learned):
    X = np.random.default_rng(0).normal(size=(60, 8))
    y = X[:, 0] + X[:, 1] ** 2
    local = getattr(model.fit(X, y), learned)

    def executed():
        return sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_array_equal(getattr(model.fit(X, y), learned), local)
    assert executed() > before


@pytest.fixture
def start_gated_sweep(command, cluster, toy, gate, tmp_path):
    words = ["seed=3", f"gate={gate.folder}", "--scheduler", cluster.scheduler.address]
    return lambda: subprocess.Popen(command("sweep", toy, *words), cwd=tmp_path)


def test_a_killed_sweep_leaves_no_kernel_on_the_cluster(start_gated_sweep, gate, wait_until):
    with start_gated_sweep() as running:
        wait_until(gate.kernels)
        assert not gate.is_deserted()
        running.kill()
    wait_until(gate.is_deserted)


def test_a_killed_worker_costs_a_retry(start_gated_sweep, gate, wait_until, tmp_path):
    with start_gated_sweep() as running:
        (kernel,) = wait_until(gate.kernels)
        psutil.Process(kernel).parent().kill()
        wait_until(lambda: len(gate.kernels()) == 2)
        gate.open()
    assert running.returncode == 0
    assert pd.read_csv(tmp_path / "sweep/summary.csv")["metric.square"].tolist() == [9]
    wait_until(gate.is_deserted)


def test_an_unreachable_scheduler_is_refused_in_one_line(fslib, toy, tmp_path, monkeypatch):
    monkeypatch.setattr("fslib.workbook.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        refused = fslib("sweep", toy, "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert refused.returncode == 2
    assert refused.stderr.startswith("fslib: No Dask scheduler answers at")
    assert refused.stderr.count("\n") == 1
    assert not (tmp_path / "sweep").exists()
