"""libjpeg-turbo, decoding to the planes that a frame was compressed from. OpenCV would enlarge the chroma."""

import ctypes
from collections.abc import Callable

import numpy as np
from common import NotRun, Plane


def decoder(width: int, height: int) -> Callable[[bytes], list[Plane]]:
    """For 4:2:2 frames. Each call fills the same planes."""
    try:
        library = ctypes.CDLL("libturbojpeg.so.0")
    except OSError as error:
        raise NotRun("no libturbojpeg") from error
    library.tjInitDecompress.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(library.tjInitDecompress())
    planes: list[Plane] = [np.empty((height, side), np.uint8) for side in (width, width // 2, width // 2)]
    pointers = (ctypes.c_void_p * 3)(*(plane.ctypes.data for plane in planes))

    def decode(jpeg: bytes) -> list[Plane]:
        length = ctypes.c_ulong(len(jpeg))
        if library.tjDecompressToYUVPlanes(handle, jpeg, length, pointers, width, None, height, 0):
            raise NotRun("libturbojpeg cannot decode the frame")
        return planes

    return decode
