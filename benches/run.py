"""softlens beside its peers, in one run. Name parts to run only those."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path

import call
import cv2
import desktop
import effects
import program
import recordings
import stage
import studio

PARTS: dict[str, Callable[[], None]] = {
    "call": call.live,
    "cpu": stage.cpu,
    "cpu-short": lambda: stage.cpu(short=True),
    "gpu": stage.gpu,
    "others": stage.slow,
    "files": program.files,
    "live": program.live,
    "desktop": desktop.costs,
    "features": recordings.features,
    "matte": studio.matte,
    "denoise": studio.denoise,
    "light": studio.light,
    "follow": studio.follow,
    "kernels": effects.kernels,
    "probe": recordings.probe,
    "recording": recordings.recording_cost,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parts = parser.parse_args().parts or [part for part in PARTS if part != "cpu-short"]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    print(f"{''.join(processor)}, {os.cpu_count()} cores; OpenCV {cv2.__version__}")
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()
