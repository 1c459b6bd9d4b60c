"""Moving clips of a person, ways to spoil them, and softlens and ffmpeg run on them. Frames are I420."""

import csv
import json
import os
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import drawing
import numpy as np
from common import FFMPEG, SCRATCH, SOFTLENS, Plane, run
from effects import MODEL
from program import usage

PERSON = os.environ.get("SOFTLENS_PERSON")
FPS = 30
MOST_FILMED_FRAMES = 60
WARM_UP_FRAMES = 3
GAMMA = 2.2
# A cast is a gain in linear light for blue, green and red.
Cast = tuple[float, float, float]
NEUTRAL, TUNGSTEN, BLUE = (1, 1, 1), (0.55, 0.95, 1.35), (1.35, 0.95, 0.7)


def sway(frame: int) -> float:
    """From side to side once in two seconds, as a share of the frame's width."""
    return 0.012 * float(np.sin(np.pi * frame / FPS))


@cache
def film(path: str) -> list[Plane]:
    """The start of a video, forwards and then backwards, so that it loops without a cut."""
    video = cv2.VideoCapture(path)
    frames: list[Plane] = []
    while len(frames) < MOST_FILMED_FRAMES and video.grab():
        frames.append(video.retrieve()[1])
    if not frames:
        raise SystemExit(f"SOFTLENS_PERSON: cannot read {path}")
    return frames + frames[-2:0:-1]


def person(width: int, height: int, frame: int) -> Plane:
    """BGR of the video that SOFTLENS_PERSON names, or of the drawn figure swaying."""
    if PERSON:
        filmed = film(PERSON)
        return cv2.resize(filmed[frame % len(filmed)], (width, height), interpolation=cv2.INTER_CUBIC)
    return drawing.shot(width, height, 0.5 + sway(frame))[0]


def sitting_back(width: int, height: int, frame: int, x: float) -> Plane:
    """The same person small enough to be zoomed in on. A video is set into the drawn room."""
    if PERSON:
        share = 0.6
        inset = cv2.cvtColor(person(round(share * width), round(share * height), frame), cv2.COLOR_BGR2BGRA)
        return drawing.in_room(inset, width, height, x, 1 - share)[0]
    return drawing.shot(width, height, x, far=True)[0]


def relit(picture: Plane, stops: float, cast: Cast = NEUTRAL) -> Plane:
    """BGR under other light."""
    gains = (2**stops * np.array(cast)) ** (1 / GAMMA)
    return cv2.transform(picture, np.diag(gains))


def noisy(frames: Iterable[Plane], sigma: float) -> Iterator[Plane]:
    cv2.setRNGSeed(1)
    for frame in frames:
        noise = np.empty(frame.size, np.int16)
        cv2.randn(noise, np.zeros(1), np.full(1, sigma, float))
        yield cv2.add(frame, noise.reshape(frame.shape), dtype=cv2.CV_8U)


def i420(picture: Plane) -> Plane:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)


def planes(frame: Plane) -> list[Plane]:
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    return [frame[:height], *frame[height:].reshape(2, height // 2, width // 2)]


@dataclass(frozen=True, order=True)
class Timing:
    """The mean is what counts, since a frame's work depends on what has moved."""

    mean_ms: float
    median_ms: float

    def __str__(self) -> str:
        return f"{self.mean_ms:.2f} ({self.median_ms:.2f})"


class Clip:
    """Frames in memory, and in a Y4M file that lasts as long as they do."""

    def __init__(self, frames: Iterable[Plane]) -> None:
        self.frames = list(frames)
        self.height, self.width = planes(self.frames[0])[0].shape
        self.size = f"{self.width}x{self.height}"
        self.path = SCRATCH / f"clip-{id(self)}.y4m"
        with self.path.open("wb") as file:
            # OpenCV's conversions are BT.601 at every size.
            file.write(f"YUV4MPEG2 W{self.width} H{self.height} F{FPS}:1 C420jpeg XYUV=601\n".encode())
            for frame in self.frames:
                file.writelines([b"FRAME\n", frame.data])

    def __del__(self) -> None:
        self.path.unlink(missing_ok=True)

    def softlens(self, options: str) -> bytes:
        job = f"-i {self.path} --threads 1 --backend cpu {options}"
        return run([SOFTLENS, *job.split(), "--model", MODEL]).stdout

    def through_softlens(self, options: str) -> Plane:
        output = np.frombuffer(self.softlens(f"{options} -o raw:-"), np.uint8)
        return output.reshape(len(self.frames), -1, self.width)

    def softlens_timing(self, options: str) -> Timing:
        report, log = SCRATCH / "report.json", SCRATCH / "frames.csv"

        def once() -> Timing:
            self.softlens(f"{options} -o null --report {report} --frame-log {log}")
            times = [float(row["filter_ms"]) for row in csv.DictReader(log.read_text().splitlines())]
            median = json.loads(report.read_text())["latency_ms"]["filter"]["p50"]
            return Timing(statistics.mean(times[WARM_UP_FRAMES:]), median)

        return min(once() for _ in range(2))

    def ffmpeg(self, graph: str) -> Sequence[str]:
        return [*FFMPEG, *f"-filter_threads 1 -threads 1 -i {self.path} -vf {graph} -threads 1".split()]

    def through_ffmpeg(self, graph: str) -> Plane:
        output = run([*self.ffmpeg(graph), "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"]).stdout
        return np.frombuffer(output, np.uint8).reshape(-1, *self.frames[0].shape)

    def ffmpeg_ms(self, graph: str, idle: str = "null", rounds: int = 2) -> float:
        """A frame's time in the graph, less that in an idle one."""
        lines = (f"timed {' '.join(self.ffmpeg(chain))} -f null -" for chain in (graph, idle))
        busy_seconds, idle_seconds = (usage(line, rounds).seconds for line in lines)
        return (busy_seconds - idle_seconds) * 1e3 / len(self.frames)
