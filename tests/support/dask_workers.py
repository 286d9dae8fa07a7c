"""A Dask scheduler with workers on loopback, and killing one of them while it solves."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil


@contextmanager
def own_cluster(folder, workers=2):
    """A scheduler and workers on loopback, started as a user would; yields address and workers."""

    def start(name, *words):
        (folder / name).mkdir(parents=True)
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *local]
        log = stack.enter_context((folder / f"{name}.log").open("w"))
        process = subprocess.Popen(command, cwd=folder / name, stdout=log, stderr=log)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        file = folder / "scheduler.json"
        scheduler = start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        options = ["--scheduler-file", file, "--nthreads", "1", "--no-nanny"]
        processes = [
            start(f"worker-{n}", "worker", *options, "--local-directory", folder / f"worker-{n}")
            for n in range(workers)
        ]
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None, "the scheduler did not start"
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"], processes


def kill_while_solving(*workers, timeout=120):
    """SIGKILL the first of `workers` that is seen running OpenFOAM; return that OpenFOAM."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        for worker in workers:
            with suppress(psutil.Error):
                for child in psutil.Process(worker.pid).children():
                    if "-case" in child.cmdline() and child.name().startswith("buoyant"):
                        worker.kill()
                        return child
        time.sleep(0.02)
    raise TimeoutError("no worker started OpenFOAM")


def lives_on(process, seconds=5):
    deadline = time.monotonic() + seconds
    try:
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return True
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass
    return False
