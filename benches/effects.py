"""Users' kernels beside ffmpeg's program_opencl."""

import os
from pathlib import Path

from common import SCRATCH, table
from program import FILE_HEAD, TO_Y4M, against_ffmpeg, clip

PROJECT = Path(__file__).parent.parent
MODEL = os.environ.get("SOFTLENS_MODEL", str(PROJECT / "target/model/selfie_segmentation_landscape.tflite"))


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
