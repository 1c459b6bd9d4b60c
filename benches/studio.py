"""The matte, denoise, light and follow beside their peers, on moving video: time and quality."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2
import drawing
import numpy as np
import recipes
from common import SCRATCH, NotRun, Plane, picture, table
from footage import (
    BLUE,
    FPS,
    GAMMA,
    NEUTRAL,
    TUNGSTEN,
    Clip,
    i420,
    noisy,
    person,
    planes,
    relit,
    sitting_back,
    sway,
)

SIZES = ((1280, 720), (1920, 1080))
WEBCAM_SIGMA = 2
BOUNDARY_SHARE_OF_DIAGONAL = 0.004
# Late enough for a running mean to settle, and early enough for atadenoise to see ahead.
SCORED_FRAMES = slice(20, 23)
# Each filter stands between conversions to the format that it needs, which are not timed.
TO_LINEAR = "format=gbrp,zscale=tin=iec61966-2-1:t=linear:pin=709:p=709,format=gbrpf32le"
AUTOMATIC_LIGHT = [
    ("format=rgb24", "normalize", "null"),
    (TO_LINEAR, "grayworld", "zscale=t=iec61966-2-1,format=gbrp"),
    ("format=gbrp", "greyedge", "null"),
]
SWAY_FRAMES, WALK_FRAMES, REST_FRAMES = 75, 30, 30


def or_reason(cells: Callable[[], list[str]], count: int) -> list[str]:
    try:
        return cells()
    except NotRun as reason:
        return [f"not run: {reason}"] + [""] * (count - 1)


def matte_scores(found: Plane, truth: Plane) -> tuple[float, float]:
    """IoU, and the F-measure of the two outlines, in percent."""
    shapes = [found > 127, truth > 127]
    iou = (shapes[0] & shapes[1]).sum() / (shapes[0] | shapes[1]).sum()
    outlines = [cv2.Canny(shape * np.uint8(255), 1, 1) for shape in shapes]
    side = 2 * round(BOUNDARY_SHARE_OF_DIAGONAL * np.hypot(*truth.shape)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    precision, recall = (
        cv2.mean(cv2.dilate(other, disc), outline)[0] / 255 for outline, other in (outlines, outlines[::-1])
    )
    return 100 * iou, 200 * precision * recall / max(precision + recall, 1e-9)


def matte_times(width: int, height: int) -> Iterator[list[str]]:
    clip = Clip(noisy((i420(person(width, height, n)) for n in range(45)), WEBCAM_SIGMA))
    room = cv2.cvtColor(picture(width, height), cv2.COLOR_GRAY2BGR)
    cv2.imwrite(str(SCRATCH / "room.png"), room)
    room_planes = planes(i420(room))

    def row(options: str, make: Callable[[], recipes.Recipe]) -> list[str]:
        ours, theirs = clip.softlens_timing(options), recipes.timing(make, clip)
        return [str(ours), str(theirs), f"{theirs.mean_ms / ours.mean_ms:.1f}x"]

    def replace() -> recipes.Recipe:
        return recipes.background(lambda _: room_planes)

    for name, options, make in [
        ("mask", "-f mask", recipes.mask),
        ("background=blur", "-f background=blur", lambda: recipes.background(recipes.blurred)),
        ("background=image", f"-f background=image:{SCRATCH}/room.png", replace),
        ("studio", "--preset studio", recipes.studio),
    ]:
        yield [clip.size, name, *or_reason(partial(row, options, make), 3)]


def matte_quality(width: int, height: int, far: bool, stops: float) -> list[str]:
    scenes, truths = zip(*(drawing.shot(width, height, 0.5 + sway(n), far) for n in range(16)), strict=True)
    clip = Clip(noisy((i420(relit(scene, stops)) for scene in scenes), WEBCAM_SIGMA))
    find = recipes.mask()
    ours = clip.through_softlens("-f mask")[::5]
    theirs = [find(planes(frame))[0] for frame in clip.frames[::5]]
    scores = (np.mean(list(map(matte_scores, found, truths[::5])), axis=0) for found in (ours, theirs))
    return [f"{iou:.1f}, {boundary:.1f}" for iou, boundary in scores]


def matte() -> None:
    head = ["Size", "Job", "softlens", "LiteRT and OpenCV", "Lead"]
    rows = (row for size in SIZES for row in matte_times(*size))
    table("The matte on moving video, one core: mean ms (median)", head, rows)
    scores = (
        [f"{width}x{height}", name, *or_reason(partial(matte_quality, width, height, far, stops), 2)]
        for width, height in SIZES
        for name, far, stops in (("near", False, 0), ("far", True, 0), ("4 stops darker", False, -4))
    )
    head = ["Size", "Scene", "softlens", "LiteRT and OpenCV"]
    table("The matte of the drawn figure, whose outline is known: IoU and boundary score, %", head, scores)


def psnr(frames: Sequence[Plane] | Plane, clean: Sequence[Plane]) -> tuple[float, float]:
    """Of luma, and of both chroma planes together."""
    found, truth = np.array(frames), np.array(clean)
    rows = truth.shape[1] * 2 // 3
    parts = slice(rows), slice(rows, None)
    luma, chroma = (cv2.PSNR(found[:, part].ravel(), truth[:, part].ravel()) for part in parts)
    return luma, chroma


def denoise_row(clean: list[Plane], sigma: float) -> list[str]:
    clip, truth = Clip(noisy(clean, sigma)), clean[SCORED_FRAMES]

    def cell(scores: tuple[float, float], ms: float) -> str:
        return f"{scores[0]:.1f}, {scores[1]:.1f} ({ms:.2f})"

    def best_of(graphs: list[str]) -> str:
        trim = f"trim=start_frame={SCORED_FRAMES.start}:end_frame={SCORED_FRAMES.stop},setpts=PTS-STARTPTS"
        scores, graph = max((psnr(clip.through_ffmpeg(f"{graph},{trim}"), truth), graph) for graph in graphs)
        return cell(scores, clip.ffmpeg_ms(graph))

    hqdn3d = [
        f"hqdn3d={space * sigma}:{space * sigma}:{time * sigma}:{time * sigma}"
        for space, time in ((1, 4), (2, 3), (3, 5), (5, 3))
    ]
    atadenoise = [
        "atadenoise=" + ":".join(f"{n}a={min(a * sigma / 255, 0.3)}:{n}b={b * sigma / 255}" for n in range(3))
        for a, b in ((3, 6), (4, 10), (5, 20))
    ]
    # nlmeans is slow and has no memory, so it is given only the frames that are scored.
    scored, nlmeans = Clip(clip.frames[SCORED_FRAMES]), f"nlmeans=s={0.7 * sigma:g}:p=5:r=9"
    ours = psnr(clip.through_softlens("-f denoise")[SCORED_FRAMES], truth)
    return [
        clip.size,
        f"{sigma:g}",
        "{:.1f}, {:.1f}".format(*psnr(scored.frames, truth)),
        cell(ours, clip.softlens_timing("-f denoise").mean_ms),
        best_of(hqdn3d),
        best_of(atadenoise),
        cell(psnr(scored.through_ffmpeg(nlmeans), truth), scored.ffmpeg_ms(nlmeans, rounds=1)),
    ]


def denoise() -> None:
    def rows() -> Iterator[list[str]]:
        for size in SIZES:
            clean = [i420(person(*size, n)) for n in range(FPS)]
            for sigma in (2, 6, 12):
                yield denoise_row(clean, sigma)

    head = ["Size", "Sigma", "Noisy", "softlens", "hqdn3d", "atadenoise", "nlmeans"]
    table("Denoising, one core, only the peers told the noise: luma and chroma PSNR, dB (ms)", head, rows())


def exposure_and_warmth(frame: Plane) -> Plane:
    """In stops: the mean luminance, and red over blue."""
    linear = (cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_I420)[::4, ::4] / 255) ** GAMMA
    blue, green, red = linear.mean(axis=(0, 1))
    return np.asarray(np.log2([0.07 * blue + 0.72 * green + 0.21 * red, red / blue]))


def light_rows(width: int, height: int) -> Iterator[list[str]]:
    scenes = [person(width, height, n) for n in range(FPS)]
    lights = [(0, NEUTRAL), (-2, NEUTRAL), (-4, NEUTRAL), (0, TUNGSTEN), (0, BLUE)]
    clips = [Clip(i420(relit(scene, *lighting)) for scene in scenes) for lighting in lights]
    before = np.array([exposure_and_warmth(clip.frames[-1]) for clip in clips])

    def row(name: str, ms: float, last_frames: list[Plane]) -> list[str]:
        after = np.array([exposure_and_warmth(frame) for frame in last_frames])
        errors = after[1:3, 0] - after[0, 0]
        casts = (after[3:, 1] - after[0, 1]) / (before[3:, 1] - before[0, 1])
        stops = [f"{value:+z.2f}" for value in (after[0, 0] - before[0, 0], *errors)]
        return [clips[0].size, name, f"{ms:.2f}", *stops, *(f"{round(100 * cast)}%" for cast in casts)]

    ours = [clip.through_softlens("-f light")[-1].copy() for clip in clips]
    yield row("softlens", clips[1].softlens_timing("-f light").mean_ms, ours)
    # ffmpeg's filters have no memory, so they are given only the frames that are scored.
    scored = Clip(clip.frames[-1] for clip in clips)
    for into, name, back in AUTOMATIC_LIGHT:
        graph = f"{into},{name},{back}"
        timed = clips[1] if name == "normalize" else scored
        yield row(name, timed.ffmpeg_ms(graph, f"{into},{back}"), list(scored.through_ffmpeg(graph)))


def light() -> None:
    head = ["Size", "Filter", "ms", "Well lit moves, stops", "Error at -2 stops", "At -4"]
    head += ["Tungsten left", "Blue left"]
    rows = (row for size in SIZES for row in light_rows(*size))
    table("Automatic light, one core: a spoiled clip's result against the well-lit one's", head, rows)


def view_of(source: Plane, result: Plane) -> Plane:
    """The left, top, right and bottom of the result in its source, in pixels, found by matching features."""
    height, width = source.shape
    shrink = width / 640
    small = (cv2.resize(luma, (640, 360), interpolation=cv2.INTER_AREA) for luma in (result, source))
    (points, features), (targets, target_features) = (
        cv2.SIFT.create(300).detectAndCompute(luma, None) for luma in small
    )
    matches = cv2.BFMatcher(crossCheck=True).match(features, target_features)
    pairs = np.array([(points[match.queryIdx].pt, targets[match.trainIdx].pt) for match in matches]) * shrink
    matrix = cv2.estimateAffinePartial2D(
        pairs[:, 0].copy(), pairs[:, 1].copy(), ransacReprojThreshold=shrink
    )[0]
    return np.concatenate([matrix @ (0, 0, 1), matrix @ (width, height, 1)])


def follow_rows(width: int, height: int) -> Iterator[list[str]]:
    frames = range(SWAY_FRAMES + WALK_FRAMES + REST_FRAMES)
    walk = np.interp(frames, (SWAY_FRAMES, SWAY_FRAMES + WALK_FRAMES), (0.6, 0.4))
    places = walk + [sway(n) for n in frames]
    clip = Clip(i420(sitting_back(width, height, n, x)) for n, x in enumerate(places))
    # One whole sway, then the last frame.
    samples = [*range(SWAY_FRAMES - 2 * FPS, SWAY_FRAMES, 10), len(places) - 1]

    def framing(lumas: Sequence[Plane]) -> list[str]:
        *swaying, walked = map(view_of, (planes(clip.frames[n])[0] for n in samples), lumas)
        left, top, right, bottom = np.transpose(swaying)
        zoom = width / np.mean(right - left)
        moved = np.ptp([(left + right) / 2, (top + bottom) / 2, right - left], axis=1).max() * zoom
        panned = (left[-1] + right[-1] - walked[0] - walked[2]) / 2 * zoom
        return [f"{zoom:.2f}", f"{moved:.0f}", f"{round(panned)}"]

    def peer(dead_zone: bool, whole_pixels: bool) -> list[str]:
        make = partial(recipes.follow, dead_zone, whole_pixels)
        lumas = [result[0] for n, result in enumerate(map(make(), map(planes, clip.frames))) if n in samples]
        return [str(recipes.timing(make, clip)), *framing(lumas)]

    ours = [planes(frame)[0] for frame in clip.through_softlens("-f follow")[samples]]
    yield [clip.size, "softlens", str(clip.softlens_timing("-f follow")), *framing(ours)]
    yield [clip.size, "LiteRT, eased, warpAffine", *or_reason(partial(peer, False, False), 4)]
    yield [clip.size, "LiteRT, dead zone, resize", *or_reason(partial(peer, True, True), 4)]


def follow() -> None:
    head = ["Size", "Filter", "Mean ms (median)", "Zoom", "Moves in the sway, px", "Pans in the walk, px"]
    rows = (row for size in SIZES for row in follow_rows(*size))
    table("Framing someone who sways, then walks aside, one core", head, rows)
