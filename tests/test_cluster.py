import os
import socket
import subprocess
import sys

import pytest

from drysim import InputError, cluster


def test_one_worker_hands_over_each_result_before_it_starts_the_next_job():
    started = []
    with cluster.executor(1) as pool:
        results = cluster.as_finished(pool, lambda n: started.append(n) or 1 / n, [2, 0])
        assert (next(results), started) == ((0, 0.5), [2])
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_without_dask_the_default_is_this_process_and_more_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with cluster.executor() as pool:
        assert pool.submit(os.getpid).result() == os.getpid()
    for asked in ({"workers": 2}, {"scheduler": "tcp://127.0.0.1:0"}):
        with pytest.raises(InputError, match=r"install .dask"), cluster.executor(**asked):
            pass


@pytest.mark.parametrize(
    ("asked", "words"), [((0, None), "from 1 to 256"), ((2, "tcp://127.0.0.1:0"), "not both")]
)
def test_senseless_requests(asked, words):
    with pytest.raises(InputError, match=words), cluster.executor(*asked):
        pass


def test_a_scheduler_that_is_not_there(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", " "):
            with pytest.raises(InputError, match="Cannot reach"), cluster.executor(None, address):
                pass


UNGUARDED_SCRIPT = """
import os, dask, psutil
from drysim import cluster

print("started")
dask.config.set({"distributed.scheduler.allowed-failures": 0})
environment = dict(os.environ)
with cluster.executor(2) as pool:
    family = [psutil.Process(), *psutil.Process().children()]
    ports = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
    # The scheduler, two workers and their two nannies; no web page.
    assert [port.ip for port in ports] == ["127.0.0.1"] * 5, ports
    found = cluster.as_finished(pool, lambda n: 1 / n, [4, 0], on_error=lambda e: type(e))
    assert dict(found) == {0: 0.25, 1: ZeroDivisionError}
    found = cluster.as_finished(pool, os._exit, [1], on_error=lambda e: type(e))
    assert dict(found) == {0: cluster.ClusterError}
    assert pool.submit(os.getpid).result() != os.getpid()
assert dict(os.environ) == environment
"""


def test_local_workers_are_quiet_private_and_need_no_main_guard(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")
