"""A real scheduler and real worker processes, on loopback."""

import os
import signal
import socket
import threading
import time
from collections import Counter

import numpy as np
import pytest
import tifffile

from dcod_app.cli.main import main
from dcod_core import Recipe
from dcod_core.batch import Batch, batch
from dcod_core.batch.cluster import ClusterError, connect, run_on_cluster
from dcod_core.files.results import read_result
from dcod_core.files.sources import Reading
from dcod_core.files.stated import StatedOptics
from dcod_core.remake import are_identical, remake
from tests.core.files.samples import BACKPROP, FLAGS, OPTICS, hologram_counts

distributed = pytest.importorskip("distributed")

READING = Reading(optics=StatedOptics.of(OPTICS))
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    scratch = str(tmp_path_factory.mktemp("dask"))
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, local_directory=scratch, **LOOPBACK
    ) as cluster:
        yield cluster


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for seed in range(12):
        tifffile.imwrite(tmp_path / f"in/{seed}.tif", hologram_counts(seed))
    return tmp_path / "in"


def test_every_result_comes_exactly_once_though_a_worker_is_killed(cluster, folder, tmp_path, monkeypatch):
    writes, write_result = Counter(), batch.write_result

    def counted(result, path, **options):
        writes[path.name] += 1
        return write_result(result, path, **options)

    monkeypatch.setattr(batch, "write_result", counted)
    outcomes = []
    with connect(cluster.scheduler_address) as client:
        _, pid = client.run(os.getpid).popitem()
        # From a timer, since fetching a result from the frozen worker blocks the loop.
        killer = threading.Timer(1, os.kill, (pid, signal.SIGKILL))
        for _, outcome in run_on_cluster(Batch(folder, tmp_path / "out", READING, BACKPROP), client):
            if outcome and not outcomes:
                os.kill(pid, signal.SIGSTOP)  # so that it holds tasks when it dies
                killer.start()
            outcomes += filter(None, [outcome])
        killer.join()
    assert [outcome.state for outcome in outcomes] == ["made"] * 12
    assert writes == {f"{seed}.ome.tif": 1 for seed in range(12)}
    for outcome in outcomes:
        result = read_result(outcome.path)
        assert result.inputs[0].capture.path == str(folder / f"{outcome.job.name}.tif")
        assert are_identical(remake(result), result)


def test_the_command_resumes_on_a_cluster_and_reports_a_failure_there(cluster, folder, tmp_path, capsys):
    command = ["batch", str(folder), "--out", str(tmp_path / "out"), "--method", "backprop", *FLAGS]
    assert main(command) == 0
    (tmp_path / "out/3.ome.tif").unlink()
    (folder / "bad.tif").write_text("not a picture")
    assert main([*command, "--scheduler", cluster.scheduler_address]) == 1
    assert "1 made, 11 already there, 1 failed" in capsys.readouterr().err


def test_an_error_on_a_worker_fails_only_its_own_file(cluster, tmp_path):
    np.save(tmp_path / "blank.npy", np.full((2, 64, 80), 100))
    unfocused = Batch(
        tmp_path / "blank.npy",
        tmp_path / "out",
        Reading(optics=StatedOptics.of(OPTICS.refocused(None))),
        BACKPROP,
    )
    with connect(cluster.scheduler_address) as client:
        outcomes = [outcome for _, outcome in run_on_cluster(unfocused, client) if outcome]
    assert [(outcome.state, "focus" in outcome.messages[0]) for outcome in outcomes] == [("failed", True)] * 2


def test_a_time_series_is_shared_out_in_runs_that_start_warm(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("dcod_core.batch.cluster.SERIES_LENGTH", 2)
    np.save(tmp_path / "a.npy", [hologram_counts() + number for number in range(4)])
    with connect(cluster.scheduler_address) as client:
        list(
            run_on_cluster(Batch(tmp_path / "a.npy", tmp_path / "out", READING, Recipe(iterations=8)), client)
        )
    results = [read_result(path) for path in sorted((tmp_path / "out").iterdir())]
    assert [result.started_from for result in results] == [None, results[0].origin, None, results[2].origin]


def test_a_scheduler_that_is_not_there_or_goes_away_is_named(folder, tmp_path):
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="No Dask scheduler answers"):
            connect(f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    deadline = time.monotonic() + 120
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty,
        connect(empty.scheduler_address) as client,
        pytest.raises(ClusterError, match="scheduler has gone"),
    ):
        for _ in run_on_cluster(Batch(folder, tmp_path / "out", READING, BACKPROP), client):
            empty.close()
            assert time.monotonic() < deadline
