"""The whole program beside ffmpeg and OpenCV: wall time, memory, latency and CPU."""

import json
import os
import shlex
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import jpeg_planes
import numpy as np
from common import FFMPEG, SCRATCH, SOFTLENS, median_ms, picture, run, table
from session import background, screen

FRAMES = 200
TO_Y4M = "-f yuv4mpegpipe -"
# ffmpeg has several ways to gray, and the best of them counts.
GRAY_BLUR = [
    "gblur=sigma=2:planes=1,lutyuv=u=128:v=128",
    "gblur=sigma=2:planes=1,hue=s=0",
    "extractplanes=y,gblur=sigma=2,format=yuv420p",
]


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def usage(line: str, rounds: int = 3) -> Usage:
    """The best of some runs of a shell line, in which `timed` stands before the program that counts."""
    figures = SCRATCH / "usage"

    def once() -> Usage:
        start = time.perf_counter()
        run(
            [
                "bash",
                "-o",
                "pipefail",
                "-c",
                f"timed() {{ /usr/bin/time -f '%U %S %M' -o {figures} \"$@\"; }}; ({line}) >/dev/null",
            ]
        )
        seconds = time.perf_counter() - start
        user, system, kilobytes = map(float, figures.read_text().split()[-3:])
        return Usage(seconds, user + system, kilobytes / 1024)

    return min(once() for _ in range(rounds))


@cache
def clip(size: str = "1920x1080", frames: int = FRAMES) -> Path:
    path = SCRATCH / f"{size}-{frames}.y4m"
    run(
        [
            *FFMPEG,
            "-f",
            "lavfi",
            "-i",
            f"testsrc2={size}:r=30",
            "-frames",
            str(frames),
            "-pix_fmt",
            "yuv420p",
            str(path),
        ]
    )
    return path


@cache
def webcam_jpeg(width: int, height: int) -> bytes:
    """As webcams send it: 4:2:2, with a restart marker after each row of blocks."""
    luma = cv2.GaussianBlur(picture(width, height), (3, 3), 0.7)
    options = [cv2.IMWRITE_JPEG_QUALITY, 85, cv2.IMWRITE_JPEG_RST_INTERVAL, width // 16]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
    return cv2.imencode(".jpg", np.dstack([luma, luma, luma // 2 + 60]), options)[1].tobytes()


def mjpeg_clip(width: int, height: int) -> Path:
    path = SCRATCH / f"{height}.mjpeg"
    path.write_bytes(webcam_jpeg(width, height) * FRAMES)
    return path


def against_ffmpeg(
    name: str, ours: str, theirs: Sequence[str], before: str = "", after: str = ""
) -> list[str]:
    own = usage(f"{before} timed {SOFTLENS} {ours} {after}")
    best = min(usage(f"{before} timed {shlex.join(FFMPEG)} {line} {after}") for line in theirs)
    times = [f"{own.seconds:.3f}", f"{best.seconds:.3f}", f"{best.seconds / own.seconds:.1f}x"]
    return [name, *times, f"{own.megabytes:.0f}", f"{best.megabytes:.0f}"]


FILE_HEAD = ["Job", "softlens, s", "ffmpeg, s", "Lead", "softlens, MB", "ffmpeg, MB"]


def files() -> None:
    def rows() -> Iterator[list[str]]:
        for chain, graphs in [("gray,blur=2", GRAY_BLUR), ("blur=10", ["gblur=sigma=10"])]:
            sources = [
                ("Y4M file", clip()),
                ("Y4M file, 640x360", clip("640x360", 2000)),
                ("MJPEG file", mjpeg_clip(1920, 1080)),
            ]
            for name, path in sources:
                theirs = [f"-i {path} -vf {graph} {TO_Y4M}" for graph in graphs]
                yield against_ffmpeg(f"{name}, {chain}", f"-i {path} -f {chain} -o -", theirs)
            theirs = [f"-i - -vf {graph} {TO_Y4M}" for graph in graphs]
            yield against_ffmpeg(
                f"Pipe to pipe, {chain}", f"-i - -f {chain} -o -", theirs, f"cat {clip()} |", "| cat"
            )

    table(f"Whole program, {FRAMES} frames of 1080p (2000 of 360p) to /dev/null or a pipe", FILE_HEAD, rows())


def mjpeg_latency(width: int, height: int, gray: bool) -> list[str]:
    """Both get a frame every 33 ms, as from a camera."""
    report, chain = SCRATCH / "report.json", "gray,blur=2" if gray else "blur=2"
    command = [
        SOFTLENS,
        "-i",
        str(mjpeg_clip(width, height)),
        "-f",
        chain,
        "--backend",
        "cpu",
        "--threads",
        "2",
    ]
    run([*command, "--realtime", "--frames", "60", "-o", "null", "--report", str(report)])
    stages = json.loads(report.read_text())["latency_ms"]
    ours = stages["decode"]["p50"] + stages["filter"]["p50"]
    cv2.setNumThreads(2)
    jpeg, decode, times = webcam_jpeg(width, height), jpeg_planes.decoder(width, height), []
    for _ in range(60):
        time.sleep(1 / 30)
        start = time.perf_counter()
        # It blurs the same samples as we do: luma alone, or luma and chroma at half the width.
        luma, *chroma = (
            [cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)] if gray else decode(jpeg)
        )
        assert luma is not None
        cv2.GaussianBlur(luma, (13, 13), 2, borderType=cv2.BORDER_REPLICATE)
        for plane in chroma:
            assert plane is not None
            cv2.GaussianBlur(plane, (7, 13), 1, sigmaY=2, borderType=cv2.BORDER_REPLICATE)
        times.append((time.perf_counter() - start) * 1e3)
    theirs = statistics.median(times)
    return [f"MJPEG {height}p to {chain}, ms", f"{ours:.2f}", f"OpenCV {theirs:.2f}", f"{theirs / ours:.1f}x"]


def window_cpu(size: str) -> list[str]:
    path = clip(size, 120)
    with screen():
        ours = usage(f"timed {SOFTLENS} -i {path} --frames 120", 1)
        play = f"ffplay -v error -autoexit -an -vf {GRAY_BLUR[0]} {path}"
        theirs = min(
            usage(f"export {way}; timed {play}", 1).cpu_seconds
            for way in ("SDL_RENDER_DRIVER=", "SDL_RENDER_DRIVER=software SDL_FRAMEBUFFER_ACCELERATION=0")
        )
    return [
        f"Window at {size}, 30 fps, % of a core",
        f"{ours.cpu_seconds * 25:.1f}",
        f"ffplay {theirs * 25:.1f}",
        f"{theirs / ours.cpu_seconds:.1f}x",
    ]


def first_frame(source: str) -> list[str]:
    ours = median_ms(lambda: run([SOFTLENS, "-i", source, "--frames", "1", "-o", "-"]), 0.3)
    return [f"Start, first frame of {os.path.basename(source)} and exit, ms", f"{ours:.1f}", "", ""]


def chain_changes() -> Iterator[list[str]]:
    socket = ["--socket", str(SCRATCH / "bench.sock")]
    with background([SOFTLENS, "-i", "pattern", "--size", "1920x1080", "-o", "null", *socket]):
        time.sleep(1)
        for chain in ("blur=2", "blur=100"):
            ours = median_ms(partial(run, [SOFTLENS, "ctl", *socket, "set", chain]), 0.3)
            yield [f"`ctl set {chain}` at 1080p, ms", f"{ours:.1f}", "", ""]


def live() -> None:
    def rows() -> Iterator[list[str]]:
        yield from (
            mjpeg_latency(*size, gray) for size in ((1280, 720), (1920, 1080)) for gray in (True, False)
        )
        yield from map(window_cpu, ("1280x720", "1920x1080"))
        yield from map(first_frame, ("pattern", str(clip())))
        yield from chain_changes()

    table("Live, on two cores", ["Figure", "softlens", "Peer", "Lead"], rows())
