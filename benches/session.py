"""Programs in the background, a virtual screen, and a run's CPU time."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from common import SOFTLENS, run

Process = subprocess.Popen[bytes]


@contextmanager
def background(command: Sequence[str], stdout: int = subprocess.DEVNULL) -> Iterator[Process]:
    with subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL, env=os.environ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def screen(size: str = "1920x1080") -> Iterator[None]:
    """Programs that are started meanwhile show their windows on it."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", f"{size}x24"]
    with background(command, subprocess.PIPE) as server:
        assert server.stdout is not None
        os.environ["DISPLAY"] = f":{server.stdout.readline().decode().strip()}"
        os.environ.pop("WAYLAND_DISPLAY", None)
        yield


def focus_window() -> str:
    """Waits for softlens's window, moves it to the top left corner, and gives its id."""
    window = (
        run(["xdotool", "search", "--sync", "--onlyvisible", "--name", "softlens"]).stdout.decode().strip()
    )
    run(["xdotool", "windowmove", window, "0", "0", "windowfocus", window])
    return window


def cpu_seconds(process: Process) -> float:
    """Of all its threads. This is the clock that clock_getcpuclockid gives on Linux."""
    return time.clock_gettime(~process.pid << 3 | 2)


def percent_of_core(process: Process, seconds: float) -> float:
    before = cpu_seconds(process)
    time.sleep(seconds)
    return (cpu_seconds(process) - before) / seconds * 100


def status(socket: Path) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads(
        run([SOFTLENS, "ctl", "--socket", str(socket), "status", "--json"]).stdout
    )
    return answer
