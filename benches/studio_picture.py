"""Makes docs/studio.png: a drawn scene as a poor webcam sees it, and what the preset studio makes of that."""

import cv2
import numpy as np
from common import SCRATCH, SOFTLENS, run
from drawing import shot
from effects import MODEL, PROJECT
from footage import TUNGSTEN, noisy, relit

WIDTH, HEIGHT, FRAMES = 640, 360, 60
STOPS, NOISE_SIGMA = -2.5, 3.5
# Fine noise does not compress, so this camera has only every sixth level.
LEVEL_STEP = 6


def main() -> None:
    scene = relit(shot(WIDTH, HEIGHT, x=0.62, far=True)[0], STOPS, TUNGSTEN)
    frames = [frame // LEVEL_STEP * LEVEL_STEP for frame in noisy([scene] * FRAMES, NOISE_SIGMA)]
    source = SCRATCH / "dim.raw"
    source.write_bytes(b"".join(frame.tobytes() for frame in frames))
    job = f"-i {source} --size {WIDTH}x{HEIGHT} --input-format bgr24 --preset studio --backend cpu -o raw:-"
    output = run([SOFTLENS, *job.split(), "--model", MODEL]).stdout
    after = np.frombuffer(output, np.uint8).reshape(FRAMES, HEIGHT, WIDTH, 3)[-1]
    options = [cv2.IMWRITE_PNG_COMPRESSION, 9, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_ALL_FILTERS]
    cv2.imwrite(str(PROJECT / "docs/studio.png"), np.hstack([frames[-1], after]), options)


if __name__ == "__main__":
    main()
