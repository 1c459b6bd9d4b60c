"""Makes docs/panel.png: the panel, with a drawn person whom a second softlens offers as a PipeWire camera.

Run it under tests/with-pipewire.
"""

import os
import time

import cv2
from common import FFMPEG, SCRATCH, SOFTLENS, run
from drawing import shot
from effects import MODEL, PROJECT
from session import background, focus_window, screen

SIZE = "1260x628"
# For the view to settle, and the hint of the keys to go.
SETTLING_SECONDS = 6


def main() -> None:
    scene = SCRATCH / "scene.png"
    cv2.imwrite(str(scene), shot(1280, 720, x=0.55, far=True)[0])
    camera = f"-i {scene} --loop -f none -o pipewire --socket {SCRATCH}/camera.sock"
    service = f"--daemon -i pipewire -o null --preset studio --model {MODEL}"
    with screen(SIZE), background([SOFTLENS, *camera.split()]), background([SOFTLENS, *service.split()]):
        time.sleep(1)
        with background([SOFTLENS, "panel"]):
            focus_window()
            run(["xdotool", "mousemove", "480", "20"])
            time.sleep(SETTLING_SECONDS)
            grab = f"-f x11grab -draw_mouse 0 -video_size {SIZE} -i {os.environ['DISPLAY']}"
            grab += " -frames 1 -pix_fmt rgb24 -pred mixed"
            run([*FFMPEG, *grab.split(), str(PROJECT / "docs/panel.png")])


if __name__ == "__main__":
    main()
