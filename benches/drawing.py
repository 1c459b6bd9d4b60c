"""A person and a room drawn in code, since the project may carry no photograph."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from common import Plane

# x, y, x, y and so on. A curve passes through them, and a doubled point makes a corner.
Points = Sequence[float]

# The figure's units: x runs from its middle, and y down from just above its hair.
FIGURE_WIDTH, FIGURE_HEIGHT = 760, 1000
SKIN, SKIN_SHADE, SKIN_LIGHT = "d9a584", "9a5f45", "f4cfb2"
HAIR, HAIR_SHADE, HAIR_LIGHT = "3a231a", "1a0e0b", "8a5a3a"
WOOL, WOOL_SHADE, WOOL_LIGHT = "2f6f8a", "12303f", "6aa9bf"


def curve(path: Points, closed: bool = True) -> Plane:
    """A Catmull-Rom spline."""
    points = np.reshape(path, (-1, 2))
    knots = np.pad(points, ((1, 2), (0, 0)), "wrap") if closed else np.pad(points, ((1, 1), (0, 0)), "edge")
    a, b, c, d = (knots[n : len(knots) - 3 + n, None] for n in range(4))
    t = np.linspace(0, 1, 12)[:, None]
    along = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return np.reshape(along, (-1, 2))


def oval(x: float, y: float, across: float, down: float, turn: float = 0) -> Plane:
    angle = np.linspace(0, 2 * np.pi, 48)
    points = (across * np.cos(angle) + 1j * down * np.sin(angle)) * np.exp(1j * turn)
    return np.column_stack([x + points.real, y + points.imag])


def box(x: float, y: float, width: float, height: float) -> Plane:
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


def symmetric(right_half: Points) -> Plane:
    points = np.reshape(right_half, (-1, 2))
    return curve([*points.flat, *(points[-2:0:-1] * (-1, 1)).flat])


class Canvas:
    """Premultiplied BGRA, with alpha from 0 to 1."""

    def __init__(self, width: int, height: int, scale: float, left: float = 0) -> None:
        self.pixels = np.zeros((round(height * scale), round(width * scale), 4), np.float32)
        self.scale = scale
        self.origin = (left, 0)

    def paint(
        self,
        shape: Plane,
        colour: str,
        opacity: float = 1,
        soft: float = 0.5,
        inside: Plane | None = None,
        pen: float = 0,
    ) -> None:
        """Fills the shape, or with a pen's width traces it. `soft` is the sigma of its edge."""
        reach = 3 * soft + pen + 1
        size = self.pixels.shape[1::-1]
        ends = np.array([shape.min(axis=0) - reach, shape.max(axis=0) + reach])
        (left, top), (right, bottom) = ((ends - self.origin) * self.scale).clip(0, size).astype(int)
        area = self.pixels[top:bottom, left:right]
        if area.size == 0:
            return

        def cover(outline: Plane, width: float) -> Plane:
            mask = np.zeros(area.shape[:2], np.uint8)
            points = [(((outline - self.origin) * self.scale - (left, top)) * 16).astype(np.int32)]
            if width:
                cv2.polylines(mask, points, False, (255,), max(1, round(width * self.scale)), cv2.LINE_AA, 4)
            else:
                cv2.fillPoly(mask, points, (255,), cv2.LINE_AA, 4)
            return mask / np.float32(255)

        alpha = cv2.GaussianBlur(cover(shape, pen), (0, 0), soft * self.scale) * opacity
        if inside is not None:
            alpha *= cover(inside, 0)
        area += (np.array([*bytes.fromhex(colour)[::-1], 1], np.float32) - area) * alpha[..., None]


def draw_body(canvas: Canvas) -> None:
    paint = canvas.paint
    neck = symmetric([0, 270, 52, 280, 50, 350, 62, 392, 112, 425, 70, 490, 0, 510])
    paint(neck, SKIN)
    paint(oval(8, 322, 74, 52), SKIN_SHADE, 0.8, 12, neck)
    paint(oval(66, 400, 24, 70), SKIN_SHADE, 0.5, 14, neck)
    paint(oval(-20, 440, 34, 18), SKIN_LIGHT, 0.5, 12, neck)
    collar = [0, 474, 52, 456, 82, 404]
    shoulder = [82, 404, 140, 428, 212, 458, 258, 540, 286, 720, 306, 1010, 306, 1010, 0, 1010]
    sweater = symmetric(collar + shoulder)
    paint(sweater, WOOL)
    paint(oval(-110, 560, 110, 100), WOOL_LIGHT, 0.5, 40, sweater)
    paint(oval(290, 760, 110, 340), WOOL_SHADE, 0.7, 40, sweater)
    paint(oval(0, 900, 200, 130), WOOL_SHADE, 0.4, 40, sweater)
    for x in range(-300, 300, 9):
        paint(curve([x * 0.8, 410, x * 0.95, 600, x, 1000], False), WOOL_SHADE, 0.1, 0.8, sweater, 2)
    for side in ((1, 1), (-1, 1)):
        for fold, opacity, soft, pen in [
            ([182, 600, 178, 720, 168, 860, 176, 1000], 0.9, 6, 13),
            ([208, 458, 192, 530, 182, 610], 0.4, 1.5, 3),
            ([178, 650, 140, 700, 96, 730], 0.35, 7, 9),
            ([186, 680, 226, 740, 270, 770], 0.35, 6, 8),
            ([0, 494, 62, 474, 98, 412], 0.6, 1.5, 3),
        ]:
            paint(curve(fold, False) * side, WOOL_SHADE, opacity, soft, sweater, pen)
        paint(curve(collar, False) * side, WOOL_LIGHT, 0.5, 3, sweater, 12)


def draw_eye(canvas: Canvas, side: int) -> None:
    paint, flip = canvas.paint, (side, 1)
    lid = [23, 200, 33, 188, 49, 185, 62, 190, 69, 197]
    eye = curve([*lid, 58, 203, 42, 205]) * flip
    paint(oval(side * 44, 188, 30, 17), SKIN_SHADE, 0.45, 7)
    paint(eye, "f1e9e2")
    paint(oval(side * 45, 194, 10.5, 10.5), "2e1c12", inside=eye)
    paint(oval(side * 45, 196, 8, 7.5), "6b4524", soft=1, inside=eye)
    paint(oval(side * 45, 194, 4.5, 4.5), "0c0807")
    paint(curve(lid, False) * flip, "3a2018", 0.5, 2.5, eye, 6)
    paint(curve([*lid, 73, 195], False) * flip, HAIR_SHADE, soft=0.7, pen=2.5)
    paint(oval(side * 45 - 3.5, 191, 2, 2), "ffffff")
    paint(curve([26, 189, 38, 179, 55, 179, 68, 187], False) * flip, SKIN_SHADE, 0.7, 1, pen=1.5)
    paint(curve([30, 208, 48, 211, 66, 204], False) * flip, SKIN_SHADE, 0.35, 2, pen=2)
    paint(curve([20, 168, 24, 161, 54, 154, 78, 167, 54, 161]) * flip, HAIR, 0.9, 1.3)


def draw_face(canvas: Canvas) -> None:
    paint = canvas.paint
    face = symmetric([0, 66, 70, 86, 98, 160, 97, 225, 82, 286, 44, 333, 0, 346])
    paint(face, SKIN)
    paint(face, SKIN_SHADE, 0.5, 10, face, 18)
    paint(oval(104, 230, 36, 130), SKIN_SHADE, 0.55, 18, face)
    for x, y, across, down in [(-14, 125, 48, 26), (-54, 230, 22, 13), (48, 230, 14, 9), (-4, 322, 18, 9)]:
        paint(oval(x, y, across, down), SKIN_LIGHT, 0.7, 10, face)
    for side in (1, -1):
        flip = (side, 1)
        paint(oval(side * 60, 250, 22, 16), "d9756a", 0.35, 12, face)
        draw_eye(canvas, side)
        paint(curve([17, 190, 13, 215, 18, 240], False) * flip, SKIN_SHADE, 0.4 + side / 6, 4, pen=6)
        paint(curve([17, 239, 22, 249, 17, 256], False) * flip, SKIN_SHADE, 0.7, 1.4, pen=2)
        paint(oval(side * 10, 255, 5, 2.4, -side * 0.3), "4e281e", 0.85, 1.1)
        paint(curve([27, 252, 41, 268, 47, 286], False) * flip, SKIN_SHADE, 0.4, 3, pen=3)
    paint(oval(2, 259, 16, 4), SKIN_SHADE, 0.6, 3)
    paint(curve([-2, 195, -2, 220, -2, 243], False), SKIN_LIGHT, 0.8, 3.5, pen=8)
    paint(oval(1, 312, 20, 4), SKIN_SHADE, 0.5, 4)
    paint(symmetric([0, 278, 9, 276, 24, 278, 39, 279, 39, 279, 24, 299, 0, 306]), "b55a58", soft=1)
    mouth = symmetric([0, 285, 18, 283, 36, 280, 36, 280, 20, 291, 0, 294])
    paint(mouth, "5a2424")
    paint(oval(0, 282, 29, 10), "f3ece2", soft=1.2, inside=mouth)
    paint(oval(-4, 299, 10, 1.8), "e9a9a2", 0.7, 1.5)


def draw_lock(canvas: Canvas, one_edge: Points, other_edge: Points) -> None:
    """Hair between two curves of as many points, with strands that run along it."""
    first, second = curve(one_edge, False), curve(other_edge, False)
    lock = np.vstack([first, second[::-1]])
    canvas.paint(lock, SKIN_SHADE, 0.5, 3, symmetric([0, 66, 70, 86, 98, 160, 97, 225, 82, 286, 0, 346]), 10)
    canvas.paint(lock, HAIR, soft=1.2)
    canvas.paint(oval(-70, 85, 60, 24, -0.7), HAIR_LIGHT, 0.6, 14, lock)
    canvas.paint(oval(85, 95, 40, 14, 1), HAIR_LIGHT, 0.35, 12, lock)
    random = np.random.default_rng(1)
    for colour in (HAIR_LIGHT, HAIR_SHADE) * 36:
        strand = first + (second - first) * random.random()
        start = random.integers(len(strand) // 2)
        canvas.paint(strand[start : start + len(strand) * 2 // 3], colour, 0.3, 0.7, pen=1)


@cache
def figure() -> Plane:
    canvas = Canvas(FIGURE_WIDTH, FIGURE_HEIGHT, 1.25, left=-FIGURE_WIDTH / 2)
    canvas.paint(symmetric([0, 34, 86, 62, 122, 170, 132, 320, 120, 424, 0, 430]), HAIR_SHADE, soft=1.2)
    draw_body(canvas)
    draw_face(canvas)
    draw_lock(
        canvas,
        [28, 28, -48, 32, -110, 94, -134, 210, -148, 330, -150, 420, -112, 486],
        [28, 88, -12, 112, -62, 138, -91, 196, -91, 280, -78, 380, -104, 478],
    )
    draw_lock(
        canvas,
        [24, 28, 74, 44, 116, 104, 134, 210, 146, 330, 150, 416, 116, 478],
        [26, 88, 54, 106, 80, 144, 94, 200, 91, 280, 80, 380, 108, 470],
    )
    return canvas.pixels


def draw_plant(canvas: Canvas, x: float, y: float, height: float) -> None:
    random = np.random.default_rng(2)
    for colour in ("2c5a34", "3f7a42", "5c9a50") * 8:
        lean, length = random.uniform(-0.75, 0.75), random.uniform(0.35, 1) * height
        tip = x + length * np.sin(lean), y - length * np.cos(lean)
        canvas.paint(curve([x, y, (2 * x + tip[0]) / 3, (y + tip[1]) / 2, *tip], False), "2c4a2a", pen=2)
        canvas.paint(oval(*tip, height / 17, height / 7, 1.6 * lean), colour)
    pot = np.array([(-1, 0), (1, 0), (0.75, 1.7), (-0.75, 1.7)]) * height / 5 + (x, y)
    canvas.paint(pot, "b8653f")
    canvas.paint(pot + (height / 4, 0), "5e2e1c", 0.5, height / 16, pot)


def draw_shelves(canvas: Canvas) -> None:
    paint, random = canvas.paint, np.random.default_rng(3)
    paint(box(52, 60, 330, 660), "000000", 0.35, 12)
    paint(box(30, 50, 330, 670), "a37a50")
    for top in range(64, 700, 128):
        paint(box(44, top, 302, 116), "5a412c")
        paint(box(44, top, 302, 26), "000000", 0.4, 9, box(44, top, 302, 116))
        x, end = 48, random.integers(210, 325)
        while x < end:
            width, height = int(random.integers(12, 26)), int(random.integers(66, 104))
            colour = random.choice(["a8403a", "35608f", "dcb04a", "e8e2d4", "47806a", "6d4a78", "d2783c"])
            paint(box(x, top + 116 - height, width - 2, height), colour)
            paint(box(x + width - 6, top + 116 - height, 4, height), "000000", 0.25, 1)
            paint(box(x + 3, top + 128 - height, width - 9, 14), "f6f0e0", 0.6)
            x += width
        for layer, colour in enumerate(("d8d2c4", "35608f", "a8403a") if x < 275 else ()):
            paint(box(280 + 3 * layer, top + 104 - 13 * layer, 56, 11), colour)


@cache
def room() -> Plane:
    """BGR of 1920x1080, drawn in units of 1280x720."""
    canvas = Canvas(1280, 720, 1.5)
    paint = canvas.paint
    paint(box(0, 0, 1280, 720), "c9c8c4")
    paint(oval(1170, 270, 170, 170), "fff4dc", 0.6, 50)
    draw_shelves(canvas)
    paint(box(416, 108, 230, 180), "000000", 0.3, 5)
    paint(box(410, 100, 230, 180), "8a8d92")
    paint(box(416, 106, 218, 168), "f4f4f2")
    for x, y, colour in [
        (584, 160, "f2d95c"),
        (440, 300, "f2a0b0"),
        (492, 312, "f2d95c"),
        (560, 296, "9fd6c0"),
    ]:
        paint(box(x + 2, y + 3, 38, 38), "000000", 0.25, 2)
        paint(box(x, y, 38, 38), colour)
    view = box(932, 72, 136, 106)
    paint(box(926, 68, 160, 130), "000000", 0.3, 5)
    paint(box(920, 60, 160, 130), "3c3430")
    paint(view, "9cc4de")
    paint(oval(1036, 102, 13, 13), "fbe9a8")
    paint(oval(960, 180, 80, 52), "5f8f7a", inside=view)
    paint(oval(1050, 190, 90, 44), "3d6b58", inside=view)
    paint(box(1020, 560, 260, 160), "7d5a3c")
    paint(box(1010, 548, 270, 14), "a37a50")
    for top in (578, 650):
        paint(box(1036, top, 230, 60), "8e6845")
        paint(oval(1150, top + 30, 7, 7), "d8c690")
    paint(box(1176, 320, 7, 228), "3c3430")
    paint(oval(1180, 546, 36, 7), "3c3430")
    paint(np.array([(1142, 230), (1218, 230), (1244, 326), (1116, 326)]), "fdf0cf")
    draw_plant(canvas, 1080, 510, 112)
    for x, y, width, height in [(380, 590, 190, 130), (404, 496, 136, 94)]:
        paint(box(x + 6, y, width, height), "000000", 0.3, 6)
        paint(box(x, y, width, height), "bd9564")
        paint(box(x + width / 2 - 11, y, 22, height / 2), "dcc294")
        paint(box(x + 12, y + height - 38, 42, 24), "f4f4f2")
    draw_plant(canvas, 470, 462, 100)
    pixels = cv2.convertScaleAbs(canvas.pixels[..., :3])
    for row, line in enumerate(["Door: 4711", "Q3 plans", "Call the bank"]):
        cv2.putText(pixels, line, (642, 218 + 62 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (140, 70, 40), 3)
    return pixels


@cache
def scaled_figure(height: int) -> Plane:
    scale = height / figure().shape[0]
    small = cv2.resize(figure(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small * np.array([1, 1, 1, 255], np.float32))


@cache
def scaled_room(width: int, height: int) -> Plane:
    return cv2.resize(room(), (width, height), interpolation=cv2.INTER_AREA)


def in_room(cutout: Plane, width: int, height: int, x: float, top: float) -> tuple[Plane, Plane]:
    """BGR of a premultiplied cutout in the room, and its matte. `x` and `top` are shares of the frame."""
    shift = np.array([[1, 0, x * width - cutout.shape[1] / 2], [0, 1, top * height]])
    *colours, matte = cv2.split(cv2.warpAffine(cutout, shift, (width, height)))
    behind = cv2.multiply(scaled_room(width, height), cv2.merge([cv2.bitwise_not(matte)] * 3), scale=1 / 255)
    return cv2.add(cv2.merge(colours), behind), matte


def shot(width: int, height: int, x: float = 0.5, far: bool = False) -> tuple[Plane, Plane]:
    """The figure in the room, near the camera or sitting back, and its true matte."""
    top, size = (0.3, 0.78) if far else (0.08, 1.3)
    return in_room(scaled_figure(round(size * height)), width, height, x, top)
