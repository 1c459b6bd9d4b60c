"""What users live with: the whole live program at 30 fps, from a camera's frames to a virtual camera's."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import jpeg_planes
import numpy as np
import recipes
from common import SCRATCH, SOFTLENS, NotRun, Plane, table
from effects import MODEL
from footage import FPS, noisy, person
from session import background, cpu_seconds, status

FRAMES = 60
WEBCAM_SIGMA = 2
JPEG_OPTIONS = [
    cv2.IMWRITE_JPEG_QUALITY,
    85,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422,
]
WARM_UP_SECONDS, SECONDS = 2, 4


@dataclass(frozen=True)
class Cost:
    """Of one frame. The CPU time is that of all threads, and the latency is a median."""

    cpu_ms: float
    latency_ms: float

    def __str__(self) -> str:
        return f"{self.cpu_ms:.1f} ({self.latency_ms:.1f})"


class Camera:
    """The frames that a webcam would send."""

    def __init__(self, width: int, height: int, encoding: str) -> None:
        self.width, self.height, self.encoding = width, height, encoding
        pictures = noisy((person(width, height, n) for n in range(FRAMES)), WEBCAM_SIGMA)
        self.frames = [self.encode(picture) for picture in pictures]
        self.path = SCRATCH / "camera.raw"
        self.path.write_bytes(b"".join(self.frames))

    def encode(self, picture: Plane) -> bytes:
        if self.encoding == "mjpeg":
            return cv2.imencode(".jpg", picture, JPEG_OPTIONS)[1].tobytes()
        return cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_YUY2).tobytes()

    def decoder(self) -> Callable[[bytes], list[Plane]]:
        if self.encoding == "mjpeg":
            return jpeg_planes.decoder(self.width, self.height)

        def unpack(frame: bytes) -> list[Plane]:
            luma, chroma = cv2.split(np.frombuffer(frame, np.uint8).reshape(self.height, self.width, 2))
            return [luma, *cv2.split(chroma.reshape(self.height, -1, 2))]

        return unpack


def softlens(camera: Camera, options: str) -> Cost:
    socket = SCRATCH / "call.sock"
    source = f"-i {camera.path} --input-format {camera.encoding} --loop --realtime"
    if camera.encoding != "mjpeg":
        source += f" --size {camera.width}x{camera.height}"
    job = f"{source} {options} -o null --output-format yuyv422 --model {MODEL} --socket {socket}"
    with background([SOFTLENS, *job.split()]) as process:
        time.sleep(WARM_UP_SECONDS)
        frames_before, cpu_before = status(socket)["frames"]["delivered"], cpu_seconds(process)
        time.sleep(SECONDS)
        cpu_ms, after = (cpu_seconds(process) - cpu_before) * 1e3, status(socket)
    return Cost(cpu_ms / (after["frames"]["delivered"] - frames_before), after["latency_ms"]["total"]["p50"])


def peer(camera: Camera) -> Cost:
    """The room's blur on one thread, which costs it least. Its frames are in memory already."""
    cv2.setNumThreads(1)
    recipes.keep_freed_memory()
    decode, hide = camera.decoder(), recipes.background(recipes.blurred)
    cpu_times, latencies = [], []
    start = time.perf_counter()
    for index in range((WARM_UP_SECONDS + SECONDS) * FPS):
        time.sleep(max(0, start + index / FPS - time.perf_counter()))
        began, cpu_before = time.perf_counter(), time.process_time()
        luma, *chroma = hide(decode(camera.frames[index % FRAMES]))
        cv2.merge([luma, cv2.merge(chroma).reshape(luma.shape)])
        cpu_times.append(time.process_time() - cpu_before)
        latencies.append(time.perf_counter() - began)
    warm = slice(WARM_UP_SECONDS * FPS, None)
    return Cost(statistics.mean(cpu_times[warm]) * 1e3, statistics.median(latencies[warm]) * 1e3)


def row(camera: Camera) -> list[str]:
    call, one_thread, studio = (
        softlens(camera, options)
        for options in ("--preset call", "--preset call --backend cpu --threads 1", "--preset studio")
    )
    try:
        theirs = peer(camera)
        against = [str(theirs), f"{theirs.cpu_ms / call.cpu_ms:.1f}x"]
    except NotRun as reason:
        against = [f"not run: {reason}", "none"]
    return [f"{camera.height}p {camera.encoding}", str(call), str(one_thread), str(studio), *against]


def live() -> None:
    def rows() -> Iterator[list[str]]:
        for width, height in ((1280, 720), (1920, 1080)):
            for encoding in ("mjpeg", "yuyv422"):
                yield row(Camera(width, height, encoding))

    head = ["Camera", "`call`", "`call`, one thread", "`studio`", "LiteRT and OpenCV, blur", "Lead of `call`"]
    table("A live call: CPU time of a frame in ms (latency)", head, rows())
