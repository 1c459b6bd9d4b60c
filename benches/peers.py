"""Each contestant's filter stage: the milliseconds for a frame, and the blurred luma."""

import ctypes
import glob
import json
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from common import BIN, FFMPEG, SCRATCH, SOFTLENS, Case, NotRun, Plane, median_ms, run

Result = tuple[float, Plane]
Peer = Callable[[Case], Result]


def taps_for(sigma: float) -> int:
    return 2 * math.ceil(3 * sigma) + 1


def first_channel(plane: Plane) -> Plane:
    return plane[..., 0] if plane.ndim == 3 else plane


def each_plane(case: Case, blur: Callable[[Plane, float, float], Result]) -> Result:
    results = [blur(*plane) for plane in case.planes()]
    return sum(ms for ms, _ in results), first_channel(results[0][1])


def softlens_row(case: Case, *flags: str) -> tuple[dict[str, Any], Plane]:
    samples, result = SCRATCH / "samples", SCRATCH / "result"
    samples.write_bytes(case.frame())
    result.unlink(missing_ok=True)
    command = [
        SOFTLENS,
        "bench",
        "--json",
        "--size",
        case.size,
        "--input-format",
        case.format,
        "-f",
        case.chain,
    ]
    command += ["--threads", str(case.threads), "--samples", str(samples), "--result", str(result), *flags]
    return json.loads(run(command).stdout)[0], case.luma_of(result.read_bytes())


def softlens(case: Case, simd: str | None = None) -> Result:
    row, luma = softlens_row(case, "--backend", "cpu", *(["--simd", simd] if simd else []))
    return row["borrowed_ms"], luma


def opencv(case: Case, opencl: bool = False) -> Result:
    if opencl and not (cv2.ocl.useOpenCL() and cv2.ocl.Device.getDefault().type() & cv2.ocl.Device_TYPE_GPU):
        raise NotRun("OpenCV finds no OpenCL GPU")
    cv2.setNumThreads(case.threads)

    def blur(plane: Plane, sigma_x: float, sigma_y: float) -> Result:
        out, size = np.empty_like(plane), (taps_for(sigma_x), taps_for(sigma_y))
        options: dict[str, Any] = {"sigmaY": sigma_y, "borderType": cv2.BORDER_REPLICATE}
        upload: Any = cv2.UMat

        def work() -> Any:  # noqa: ANN401
            if opencl:
                return cv2.GaussianBlur(upload(plane), size, sigma_x, **options).get()
            return cv2.GaussianBlur(plane, size, sigma_x, out, **options)

        return median_ms(work), work()

    return each_plane(case, blur)


def opencv_stack(case: Case) -> Result:
    """A triangle of the Gaussian's variance."""
    cv2.setNumThreads(case.threads)

    def blur(plane: Plane, sigma_x: float, sigma_y: float) -> Result:
        out = np.empty_like(plane)
        across, down = (2 * round(math.sqrt(6 * sigma**2 + 1)) - 1 for sigma in (sigma_x, sigma_y))
        return median_ms(lambda: cv2.stackBlur(plane, (across, down), out)), out

    return each_plane(case, blur)


def rival(name: str, case: Case) -> Result:
    def blur(plane: Plane, sigma_x: float, sigma_y: float) -> Result:
        shape = [plane.shape[1], plane.shape[0], plane.shape[2] if plane.ndim == 3 else 1]
        done = run(
            [str(BIN / "examples/rivals"), name, *map(str, [*shape, sigma_x, sigma_y, case.threads])],
            plane.tobytes(),
        )
        return float(done.stderr.split()[-1]), np.frombuffer(done.stdout, np.uint8).reshape(plane.shape)

    return each_plane(case, blur)


def per_frame_ms(command: Callable[[int, bool], list[str]], frames: int) -> float:
    """What a program's filter adds to each further frame. `command` takes the count and whether to filter."""

    def seconds(count: int, filtered: bool) -> float:
        start = time.perf_counter()
        run(command(count, filtered))
        return time.perf_counter() - start

    seconds(1, True)
    filtered, bare = (seconds(frames + 1, on) - seconds(1, on) for on in (True, False))
    return (filtered - bare) / frames * 1e3


def ffmpeg(case: Case, graph: str, setup: list[str], pixels_to_time: float) -> Result:
    source = SCRATCH / "ffmpeg.raw"
    source.write_bytes(case.frame())
    start = [*FFMPEG, *setup, "-filter_threads", str(case.threads), "-f", "rawvideo", "-s", case.size]
    start += ["-pix_fmt", case.format, "-i", str(source), "-vf"]

    def command(count: int, filtered: bool) -> list[str]:
        return [*start, f"loop={count - 1}:1,{graph if filtered else 'null'}", "-f", "null", "-"]

    result = run([*start, graph, "-pix_fmt", case.format, "-f", "rawvideo", "-"]).stdout
    return per_frame_ms(command, max(3, int(pixels_to_time / (case.width * case.height)))), case.luma_of(
        result
    )


def gblur(case: Case) -> Result:
    return ffmpeg(case, f"gblur=sigma={case.sigma}:planes={1 if case.gray else 15}", [], 1.5e8)


def ffmpeg_opencl(case: Case, passes: str) -> Result:
    return ffmpeg(
        case,
        f"hwupload,{passes},hwdownload,format={case.format}",
        ["-init_hw_device", "opencl=cl", "-filter_hw_device", "cl"],
        1e7,
    )


def avgblur_opencl(case: Case) -> Result:
    """A box of the Gaussian's variance."""
    radius = max(1, round(math.sqrt(3 * case.sigma**2 + 0.25) - 0.5))
    return ffmpeg_opencl(case, f"avgblur_opencl=sizeX={radius}:planes={1 if case.gray else 15}")


def program_opencl(case: Case) -> Result:
    reach = taps_for(case.sigma) // 2
    taps = ",".join(f"{tap:e}f" for tap in cv2.getGaussianKernel(2 * reach + 1, case.sigma).flat)
    source = SCRATCH / "blur.cl"
    source.write_text(f"""
        __constant sampler_t S = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        __constant float TAPS[] = {{{taps}}};
        #define PASS(name, x, y) \\
        __kernel void name(__write_only image2d_t to, uint n, __read_only image2d_t from) {{ \\
            int2 at = (int2)(get_global_id(0), get_global_id(1)); float4 sum = 0; \\
            for (int k = -{reach}; k <= {reach}; k++) \\
                sum += TAPS[k + {reach}] * read_imagef(from, S, at + k * (int2)(x, y)); \\
            write_imagef(to, at, sum); }}
        PASS(across, 1, 0) PASS(down, 0, 1)""")
    return ffmpeg_opencl(case, ",".join(f"program_opencl={source}:{name}" for name in ("across", "down")))


def gstreamer(case: Case) -> Result:
    """Its Gaussian takes only AYUV, and sigma up to 20."""
    if case.sigma > 20:
        raise NotRun("sigma above 20")
    source, result = SCRATCH / "gst.raw", SCRATCH / "gst.out"
    source.write_bytes(np.dstack([first_channel(case.planes()[0][0])] * 4).tobytes())

    def command(count: int, filtered: bool, sink: str = "fakesink") -> list[str]:
        parse = f"rawvideoparse format=ayuv width={case.width} height={case.height}"
        blur = f"gaussianblur sigma={case.sigma}" if filtered else "identity"
        pipeline = f"filesrc location={source} ! {parse} ! imagefreeze num-buffers={count} ! {blur} ! {sink}"
        return ["gst-launch-1.0", "-q", *pipeline.split()]

    run(command(1, True, f"filesink location={result}"))
    return per_frame_ms(command, 2), np.fromfile(result, np.uint8)[1::4].reshape(case.height, case.width)


def on_cuda(case: Case, prepare: Callable[[Any, Any, float, float], Callable[[], object]]) -> Result:
    """Times a kernel between an upload from pinned memory and a download to it."""
    try:
        import cupy
        import cupyx
    except ImportError as error:
        raise NotRun("no CuPy") from error

    def blur(plane: Plane, sigma_x: float, sigma_y: float) -> Result:
        if plane.ndim == 3:
            raise NotRun("planes only")
        up, down = cupyx.empty_like_pinned(plane), cupyx.empty_like_pinned(plane)
        up[:] = plane
        source, target, stream = cupy.asarray(plane), cupy.asarray(plane), cupy.cuda.Stream.null
        kernel = prepare(source, target, sigma_x, sigma_y)

        def work() -> None:
            source.data.copy_from_host_async(up.ctypes.data, up.nbytes, stream)
            kernel()
            target.data.copy_to_host_async(down.ctypes.data, down.nbytes, stream)
            stream.synchronize()

        return median_ms(work), down.copy()

    return each_plane(case, blur)


def cupy_gaussian(case: Case) -> Result:
    def prepare(source: Any, target: Any, sigma_x: float, sigma_y: float) -> Callable[[], object]:  # noqa: ANN401
        from cupyx.scipy.ndimage import gaussian_filter

        return partial(gaussian_filter, source, (sigma_y, sigma_x), output=target, mode="nearest", truncate=3)

    return on_cuda(case, prepare)


class NppPair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = [("x", ctypes.c_int), ("y", ctypes.c_int)]


class NppStreamContext(ctypes.Structure):
    _fields_ = [
        ("stream", ctypes.c_void_p),
        ("device_and_thread_limits", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability_and_flags", ctypes.c_int * 4),
    ]


def npp(case: Case) -> Result:
    libraries = glob.glob("/usr/local/cuda*/**/libnppif.so*", recursive=True)
    if not libraries:
        raise NotRun("no NPP")
    function = ctypes.CDLL(libraries[0]).nppiFilterGaussAdvancedBorder_8u_C1R_Ctx

    def prepare(source: Any, target: Any, sigma: float, _: float) -> Callable[[], object]:  # noqa: ANN401
        import cupy

        about = cupy.cuda.runtime.getDeviceProperties(0)
        limits = (
            0,
            about["multiProcessorCount"],
            about["maxThreadsPerMultiProcessor"],
            about["maxThreadsPerBlock"],
        )
        context = NppStreamContext(
            None, limits, about["sharedMemPerBlock"], (about["major"], about["minor"], 0, 0)
        )
        taps = cupy.asarray(cv2.getGaussianKernel(taps_for(sigma), sigma), np.float32)
        (height, width), replicate = source.shape, 2
        size, at = (
            NppPair(width, height),
            [ctypes.c_void_p(array.data.ptr) for array in (source, target, taps)],
        )

        def kernel() -> None:
            if status := function(
                at[0], width, size, NppPair(), at[1], width, size, taps.size, at[2], replicate, context
            ):
                raise NotRun(f"NPP status {status}")

        return kernel

    return on_cuda(case, prepare)


ON_CPU: dict[str, Peer] = {
    "OpenCV GaussianBlur": opencv,
    "OpenCV stackBlur": opencv_stack,
    "libblur gaussian_blur": partial(rival, "libblur"),
    "libblur stack_blur": partial(rival, "stack-blur"),
    "libblur fast_gaussian": partial(rival, "fast-gaussian"),
    "ffmpeg gblur": gblur,
}
ON_GPU: dict[str, Peer] = {"OpenCV OpenCL": partial(opencv, opencl=True), "CuPy": cupy_gaussian, "NPP": npp}
# These are far behind, so they run on a few cases only.
SLOW: dict[str, Peer] = {
    "GStreamer gaussianblur": gstreamer,
    "ffmpeg avgblur_opencl": avgblur_opencl,
    "ffmpeg program_opencl": program_opencl,
    "OpenCL, three RGBA kernels": partial(rival, "three-kernels"),
    "OpenCL, a work-item a row, 11 taps": partial(rival, "row-walker"),
}
