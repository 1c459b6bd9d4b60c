"""What one would write with LiteRT and OpenCV, at its fastest: on YUV planes, with no full-size RGB."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from common import NotRun, Plane
from effects import MODEL
from footage import WARM_UP_FRAMES, Clip, Timing, planes

# Takes each frame's planes in turn, and may remember earlier ones.
Recipe = Callable[[list[Plane]], list[Plane]]

FACE_MODEL = str(Path(MODEL).with_name("face_detection_short_range.tflite"))
FACE_SIDE = 128
# The face model has two anchors in each cell of a 16x16 grid, then six in each of an 8x8 one.
ANCHORS = [
    ((x + 0.5) / cells, (y + 0.5) / cells)
    for cells, count in ((16, 2), (8, 6))
    for y, x, _ in np.ndindex(cells, cells, count)
]
# The framing that softlens aims for.
MAX_ZOOM, HEIGHT_IN_FACES, FACE_LINE = 2, 4, 0.38
EASE_SHARE = 0.1
# A dead zone like softlens's: a shift as a share of the view, and a ratio of sizes.
SLACK_SHARE, SLACK_RATIO = 0.11, 1.25


def network(path: str) -> Callable[[Plane], list[Plane]]:
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise NotRun("no LiteRT") from error
    model = Interpreter(path, num_threads=1)
    model.allocate_tensors()
    source = model.get_input_details()[0]["index"]
    results = [output["index"] for output in model.get_output_details()]

    def infer(picture: Plane) -> list[Plane]:
        model.set_tensor(source, picture[None])
        model.invoke()
        return [model.get_tensor(result)[0] for result in results]

    return infer


def small_rgb(frame: list[Plane], width: int, height: int) -> Plane:
    """From 0 to 1."""
    chroma = cv2.merge([cv2.resize(plane, (width // 2, height // 2)) for plane in frame[1:]])
    rgb = cv2.cvtColorTwoPlane(cv2.resize(frame[0], (width, height)), chroma, cv2.COLOR_YUV2RGB_NV12)
    return np.asarray(rgb * np.float32(1 / 255))


def mask() -> Recipe:
    segment = network(MODEL)

    def work(frame: list[Plane]) -> list[Plane]:
        small = cv2.convertScaleAbs(segment(small_rgb(frame, 256, 144))[0], alpha=255)
        return [cv2.resize(small, frame[0].shape[::-1])]

    return work


def background(new_room: Recipe) -> Recipe:
    find = mask()

    def blend(front: Plane, back: Plane, matte: Plane) -> Plane:
        return cv2.add(cv2.multiply(front, matte, scale=1 / 255), cv2.multiply(back, ~matte, scale=1 / 255))

    def work(frame: list[Plane]) -> list[Plane]:
        matte = find(frame)[0]
        half = cv2.resize(matte, frame[1].shape[::-1])
        return list(map(blend, frame, new_room(frame), (matte, half, half)))

    return work


def blurred(frame: list[Plane]) -> list[Plane]:
    small = (cv2.blur(cv2.resize(plane, (256, 144)), (15, 15)) for plane in frame)
    return [cv2.resize(soft, plane.shape[::-1]) for soft, plane in zip(small, frame, strict=True)]


def denoise() -> Recipe:
    """A running mean wherever little has changed. OpenCV's own denoisers are far too slow for a call."""
    means: list[Plane] = []

    def update(plane: Plane, mean: Plane) -> Plane:
        moved = cv2.threshold(cv2.absdiff(plane, mean), 12, 255, cv2.THRESH_BINARY)[1]
        return cv2.copyTo(plane, moved, cv2.addWeighted(plane, 0.25, mean, 0.75, 0))

    def work(frame: list[Plane]) -> list[Plane]:
        means[:] = map(update, frame, means or frame)
        return means

    return work


def gray_world(frame: list[Plane]) -> list[Plane]:
    """Brings each plane's mean to the middle: luma by a gain, and chroma by a shift."""
    luma, *chroma = (float(plane[::16, ::16].mean()) for plane in frame)
    shifted = (
        cv2.convertScaleAbs(plane, beta=128 - mean) for plane, mean in zip(frame[1:], chroma, strict=True)
    )
    return [cv2.convertScaleAbs(frame[0], alpha=128 / luma), *shifted]


def strayed(wanted: Plane, goal: Plane) -> bool:
    shift = wanted[:2] - goal[:2] + (wanted[2] - goal[2]) * np.array([0.5, FACE_LINE])
    resized = not 1 / SLACK_RATIO < wanted[2] / goal[2] < SLACK_RATIO
    return resized or bool(np.abs(shift).max() > SLACK_SHARE * goal[2])


def follow(dead_zone: bool, whole_pixels: bool) -> Recipe:
    """Eases towards the best face: always, or once that has left the dead zone."""
    detect = network(FACE_MODEL)
    # Left, top and side, as shares of the frame.
    goal, view = np.array([0.0, 0, 1]), np.array([0.0, 0, 1])
    found = False

    def wanted_view(frame: list[Plane]) -> Plane | None:
        # In the whole frame a far face is too small for the model, so it sees a square about the view.
        height, width = frame[0].shape
        span = height / width
        left = np.clip(view[0] + (view[2] - span) / 2, 0, 1 - span)
        square = [plane[:, round(left * plane.shape[1]) :][:, : len(plane)] for plane in frame]
        boxes, logits = detect(small_rgb(square, FACE_SIDE, FACE_SIDE) * 2 - 1)
        best = int(logits.argmax())
        if logits[best, 0] < 0:
            return None
        x, y = ANCHORS[best] + boxes[best, :2] / FACE_SIDE
        side = np.clip(HEIGHT_IN_FACES * boxes[best, 3] / FACE_SIDE, 1 / MAX_ZOOM, 1)
        corner = np.clip([left + x * span - side / 2, y - side * FACE_LINE], 0, 1 - side)
        return np.append(corner, side)

    def cut(plane: Plane) -> Plane:
        height, width = plane.shape
        left, top, side = view * (width, height, 1)
        if whole_pixels:
            part = plane[round(top) :, round(left) :][: round(side * height), : round(side * width)]
            return cv2.resize(part, (width, height))
        matrix = np.array([[side, 0, left], [0, side, top]])
        return cv2.warpAffine(plane, matrix, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def work(frame: list[Plane]) -> list[Plane]:
        nonlocal found
        wanted = wanted_view(frame)
        if wanted is not None and not found:
            goal[:] = view[:] = wanted
            found = True
        elif wanted is not None and (not dead_zone or strayed(wanted, goal)):
            goal[:] = wanted
        view[:] += (goal - view) * EASE_SHARE
        return [cut(plane) for plane in frame]

    return work


def studio() -> Recipe:
    clean, hide, frame_face = denoise(), background(blurred), follow(dead_zone=True, whole_pixels=True)
    return lambda frame: frame_face(hide(gray_world(clean(frame))))


def keep_freed_memory() -> None:
    """Freeing a large block makes glibc keep memory from then on, which spares a recipe page faults."""
    np.empty(31 << 20, np.uint8)


def timing(make: Callable[[], Recipe], clip: Clip) -> Timing:
    cv2.setNumThreads(1)
    keep_freed_memory()

    def once() -> Timing:
        work, times = make(), []
        for frame in clip.frames:
            # softlens too is handed a frame that has just been read.
            fresh = planes(frame.copy())
            start = time.perf_counter()
            work(fresh)
            times.append((time.perf_counter() - start) * 1e3)
        return Timing(statistics.mean(times[WARM_UP_FRAMES:]), statistics.median(times))

    return min(once() for _ in range(2))
