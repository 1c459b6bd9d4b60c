"""Background blur beside the usual recipe, and users' kernels beside ffmpeg's program_opencl."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import SCRATCH, SOFTLENS, NotRun, Plane, median_ms, run, table
from drawing import shot
from program import FILE_HEAD, TO_Y4M, against_ffmpeg, clip, usage

PROJECT = Path(__file__).parent.parent
MODEL = os.environ.get("SOFTLENS_MODEL", str(PROJECT / "target/model/selfie_segmentation_landscape.tflite"))


def portrait(width: int, height: int) -> Plane:
    """YUYV of the picture or video that SOFTLENS_PERSON names, or of a drawn head and shoulders."""
    if path := os.environ.get("SOFTLENS_PERSON"):
        scene = cv2.resize(cv2.VideoCapture(path).read()[1], (width, height), interpolation=cv2.INTER_CUBIC)
    else:
        scene = shot(width, height)[0]
    return cv2.cvtColor(scene, cv2.COLOR_BGR2YUV_YUY2)


def usual_recipe(frame: Plane) -> tuple[Callable[[], object], Callable[[], object]]:
    """The whole recipe on one core, with a box blur; and its model alone."""
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise NotRun("no LiteRT") from error
    cv2.setNumThreads(1)
    # Freeing a large block makes glibc keep memory from then on, which halves the recipe's time.
    np.empty(31 << 20, np.uint8)
    model = Interpreter(MODEL, num_threads=1)
    model.allocate_tensors()
    source, result = model.get_input_details()[0]["index"], model.get_output_details()[0]["index"]
    size = frame.shape[1::-1]
    box = (size[1] // 9 | 1,) * 2

    def work() -> Plane:
        rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUY2)
        model.set_tensor(source, cv2.resize(rgb, (256, 144))[None] * np.float32(1 / 255))
        model.invoke()
        mask = cv2.resize(model.get_tensor(result)[0], size)
        return cv2.cvtColor(cv2.blendLinear(rgb, cv2.blur(rgb, box), mask, 1 - mask), cv2.COLOR_RGB2YUV_YUY2)

    return work, model.invoke


def ours(frame: Plane, chain: str, backend: str) -> dict[str, Any]:
    samples = SCRATCH / "portrait.raw"
    samples.write_bytes(frame.tobytes())
    options = f"--size {frame.shape[1]}x{frame.shape[0]} --input-format yuyv422 --threads 1 --duration 300"
    command = [SOFTLENS, "bench", "--json", *options.split(), "--samples", str(samples), "--model", MODEL]
    row: dict[str, Any] = json.loads(run([*command, "-f", chain, "--backend", backend]).stdout)[0]
    return row


def background() -> None:
    def rows() -> Iterator[list[str]]:
        for width, height in ((640, 480), (1280, 720), (1920, 1080), (3840, 2160)):
            frame, size = portrait(width, height), f"{width}x{height}"
            cpu = min((ours(frame, "background=blur", "cpu") for _ in range(3)), key=lambda row: row["ms"])
            try:
                whole, model = (min(median_ms(part, 0.3) for _ in range(3)) for part in usual_recipe(frame))
                peer = [f"{whole:.2f} ({model:.2f})", f"{whole / cpu['ms']:.1f}x"]
            except NotRun as reason:
                peer = [f"not run: {reason}", ""]
            job = f"-i {SCRATCH}/portrait.raw --size {size} --input-format yuyv422 --loop --frames 60"
            memory = usage(f"timed {SOFTLENS} {job} --preset call --model {MODEL} --backend cpu -o null", 1)
            try:
                gpu = ours(frame, "background=blur", "opencl")
                on_device = f"{gpu['ms'] - gpu['model_ms']:.3f} on {gpu['device']}"
            except NotRun as reason:
                on_device = f"not run: {reason}"
            yield [
                size,
                f"{cpu['ms']:.2f} ({cpu['model_ms']:.2f})",
                *peer,
                f"{memory.megabytes:.0f}",
                on_device,
            ]

    head = ["Size", "softlens", "LiteRT and OpenCV", "Lead", "softlens, MB", "OpenCL, less the model"]
    table("Background blur, YUYV to YUYV, one core: ms (of which the model)", head, rows())


def kernels() -> None:
    kernel, source = PROJECT / "kernels/examples/pixelate.cl", clip(frames=60)
    # ffmpeg passes no further arguments, so the parameter becomes a constant.
    text = kernel.read_text().replace(",\n                       int across /* = 40 */", "")
    (SCRATCH / "k.cl").write_text("#define across 40\n" + text)
    graph = f"hwupload,program_opencl={SCRATCH}/k.cl:pixelate,hwdownload,format=yuv420p"
    theirs = [f"-init_hw_device opencl=cl -filter_hw_device cl -i {source} -vf {graph} {TO_Y4M}"]
    rows = (
        against_ffmpeg(
            f"--backend {name}", f"-i {source} -f kernel={SCRATCH}/k.cl --backend {name} -o -", theirs
        )
        for name in ("auto", "opencl")
    )
    table("A user's kernel beside program_opencl: 60 frames of 1080p", FILE_HEAD, rows)
