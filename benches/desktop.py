"""What the panel, the hotkeys and PipeWire cost."""

import sys
import time
from collections.abc import Iterator
from functools import partial

from common import SCRATCH, SOFTLENS, median_ms, run, table
from effects import MODEL, PROJECT
from session import background, focus_window, percent_of_core, screen, status

SOCKET = SCRATCH / "desktop.sock"
LIVE = [SOFTLENS, "-i", "pattern", "--socket", str(SOCKET), "--model", MODEL]
CTL = [SOFTLENS, "ctl", "--socket", str(SOCKET)]
SECONDS = 5
# The hint of the keys has gone by then.
HINT_SECONDS = 5
SLIDER_STEPS = 300


def panel_rows() -> Iterator[list[str]]:
    with screen():
        with background([*LIVE, "-o", "window"]) as own:
            focus_window()
            time.sleep(HINT_SECONDS)
            yield [
                "A run with its window, controls hidden, % of a core",
                f"{percent_of_core(own, SECONDS):.1f}",
            ]
            run(["xdotool", "key", "c"])
            yield ["The same with the controls open", f"{percent_of_core(own, SECONDS):.1f}"]
        with background([*LIVE, "-o", "null", "--output-format", "yuyv422"]) as service:
            time.sleep(1)
            yield ["A service alone", f"{percent_of_core(service, SECONDS):.1f}"]
            with background([SOFTLENS, "panel", "--socket", str(SOCKET)]) as panel:
                time.sleep(HINT_SECONDS)
                yield ["The same with `softlens panel` attached", f"{percent_of_core(service, SECONDS):.1f}"]
                yield ["That panel", f"{percent_of_core(panel, SECONDS):.1f}"]


def hotkey_rows() -> Iterator[list[str]]:
    with background([*LIVE, "-o", "null", "--preset", "studio"]):
        time.sleep(1)
        for command in ("tune light=1.1", "toggle mirror", "next", "toggle pause"):
            yield [f"`ctl {command}`, ms", f"{median_ms(partial(run, [*CTL, *command.split()]), 0.3):.1f}"]
        run([*CTL, "resume"])
        run([*CTL, "preset", "studio"])
        for name, least, step in (("background", 10, 0.5), ("zoom", 1, 0.005)):
            before = status(SOCKET)["frames"]["dropped"]
            for index in range(SLIDER_STEPS):
                run([*CTL, "tune", f"{name}={least + index * step}"])
                time.sleep(1 / 60)
            dropped = status(SOCKET)["frames"]["dropped"] - before
            yield [f"Frames dropped in {SLIDER_STEPS} steps of `{name}` under `studio`", str(dropped)]


def pipewire_rows() -> None:
    """Prints them. It runs beside a private PipeWire."""
    reader_socket = SCRATCH / "reader.sock"
    with background([*LIVE, "-o", "pipewire"]):
        time.sleep(1)
        with background(
            [SOFTLENS, "-i", "pipewire:softlens", "-f", "none", "-o", "null", "--socket", str(reader_socket)]
        ):
            time.sleep(SECONDS)
            times = status(reader_socket)["latency_ms"]["driver"]
            written = status(SOCKET)["latency_ms"]["output"]
    print(f"Writing a frame to PipeWire, ms (p99)\t{written['p50']:.2f} ({written['p99']:.2f})")
    print(f"From that write's start into a reader's memory\t{times['p50']:.2f} ({times['p99']:.2f})")


def costs() -> None:
    def rows() -> Iterator[list[str]]:
        yield from panel_rows()
        yield from hotkey_rows()
        printed = run([str(PROJECT / "tests/with-pipewire"), "--", sys.executable, __file__]).stdout
        yield from (line.split("\t") for line in printed.decode().splitlines())

    table("The desktop, at 720p and 30 fps", ["Figure", "softlens"], rows())


if __name__ == "__main__":
    pipewire_rows()
