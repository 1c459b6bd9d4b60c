"""What all parts of the benchmark share: pictures, timing and tables."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[Any]

BIN = Path(os.environ.get("SOFTLENS_BIN", Path(__file__).parent.parent / "target/release"))
SOFTLENS = str(BIN / "softlens")
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
_scratch = tempfile.TemporaryDirectory(prefix="softlens-bench-")
SCRATCH = Path(_scratch.name)
# OpenCV must open the same OpenCL loader as softlens, or it may miss the GPU and fall back to the CPU.
os.environ.setdefault("OPENCV_OPENCL_RUNTIME", "libOpenCL.so.1")
os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU:")
# Keeps the user's own config out of the figures.
os.environ["XDG_CONFIG_HOME"] = str(SCRATCH)


class NotRun(Exception):
    """This machine lacks the peer, or the peer cannot do the case."""


@dataclass(frozen=True)
class Case:
    width: int
    height: int
    sigma: float
    format: str = "yuv420p"
    gray: bool = True
    threads: int = 1

    @property
    def size(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def chain(self) -> str:
        return f"{'gray,' if self.gray else ''}blur={self.sigma:g}"

    def planes(self) -> list[tuple[Plane, float, float]]:
        """What a peer has to blur, with each plane's sigmas. Peers get YUV already in planes."""
        luma = picture(self.width, self.height)
        if self.format in ("rgb24", "bgr24", "rgba", "bgra"):
            channels = 3 if self.format.endswith("24") else 4
            return [(np.dstack([luma] * channels), self.sigma, self.sigma)]
        planes = [(luma, self.sigma, self.sigma)]
        if not self.gray and self.format != "gray":
            across = 1 if self.format == "yuv444p" else 2
            down = 2 if self.format in ("yuv420p", "nv12") else 1
            planes += [(luma[::down, ::across].copy(), self.sigma / across, self.sigma / down)] * 2
        return planes

    def frame(self) -> bytes:
        """The same samples as one raw frame of the format."""
        colour = Case(self.width, self.height, self.sigma, self.format, gray=False)
        first, *chroma = (plane for plane, _, _ in colour.planes())
        if self.format == "yuyv422":
            return np.dstack([first, chroma[0].repeat(2, axis=1)]).tobytes()
        if self.format == "uyvy422":
            return np.dstack([chroma[0].repeat(2, axis=1), first]).tobytes()
        if self.format == "nv12":
            chroma = [np.dstack(chroma)]
        return b"".join(plane.tobytes() for plane in [first, *chroma])

    def luma_of(self, frame: bytes) -> Plane:
        """The first component of a raw frame of the format."""
        step = {"yuyv422": 2, "uyvy422": 2, "rgb24": 3, "bgr24": 3, "rgba": 4, "bgra": 4}.get(self.format, 1)
        samples = np.frombuffer(frame, np.uint8)[int(self.format == "uyvy422") :: step]
        return samples[: self.width * self.height].reshape(self.height, self.width)


@cache
def picture(width: int, height: int) -> Plane:
    """Smooth shapes with grain on the left; on the right, checks, which provoke a blur's worst error."""
    random = np.random.default_rng(1)
    shapes = cv2.resize(random.uniform(30, 225, (9, 16)), (width, height), interpolation=cv2.INTER_CUBIC)
    samples = shapes + random.normal(0, 8, (height, width))
    y, x = np.indices((height, width))
    side = np.where(y < height // 2, 8, 64)
    samples = np.where(x > width * 2 // 3, (x // side + y // side) % 2 * 255, samples)
    return np.asarray(samples.clip(0, 255), np.uint8)


@cache
def exact(width: int, height: int, sigma: float) -> Plane:
    """The picture's Gaussian blur in float64, with clamped edges."""
    reach = int(np.ceil(7 * sigma))
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    taps /= taps.sum()
    return cv2.sepFilter2D(
        picture(width, height).astype(np.float64), -1, taps, taps, borderType=cv2.BORDER_REPLICATE
    )


def median_ms(work: Callable[[], object], seconds: float = 0.06) -> float:
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def run(command: Sequence[str], stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    if shutil.which(command[0]) is None:
        raise NotRun(f"no {Path(command[0]).name}")
    # An OpenCL loader in this process cuts its list of drivers short in the real environment.
    done = subprocess.run(command, input=stdin, capture_output=True, check=False, env=os.environ)
    if done.returncode != 0:
        raise NotRun(done.stderr.decode(errors="replace").strip().splitlines()[-1][:80])
    return done


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
