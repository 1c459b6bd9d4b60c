"""The other inputs, outputs and filters beside ffmpeg, and per-frame latency by the probe."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from common import FFMPEG, SCRATCH, SOFTLENS, NotRun, run, table
from program import FILE_HEAD, GRAY_BLUR, TO_Y4M, against_ffmpeg, clip, usage

RELAY = f"{sys.executable} {Path(__file__).parent.parent / 'tests/relay.py'}"
H264 = "-c:v libx264 -crf 18 -preset veryfast"
HLG = "-pix_fmt yuv420p10le -color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
TONE_MAP = (
    "zscale=t=linear:p=bt709:npl=203,format=gbrpf32le,tonemap=reinhard:desat=0,"
    "zscale=t=bt709:m=bt709:r=tv,format=yuv420p"
)
VP9 = "-c:v libvpx-vp9 -crf 24 -b:v 0 -deadline realtime -cpu-used 7 -row-mt 1"


def converted(name: str, options: str) -> Path:
    run([*FFMPEG, "-i", str(clip(frames=60)), *options.split(), str(SCRATCH / name)])
    return SCRATCH / name


def features() -> None:
    source, blur = clip(frames=60), GRAY_BLUR[0]

    def rows() -> Iterator[list[str]]:
        for ours, theirs in [
            ("mirror", "hflip"),
            ("rotate=90", "transpose=clock"),
            ("crop=1280x720", "crop=1280:720"),
            ("scale=1280x720", "scale=1280:720"),
            ("scale=3840x2160", "scale=3840:2160"),
        ]:
            yield against_ffmpeg(ours, f"-i {source} -f {ours} -o -", [f"-i {source} -vf {theirs} {TO_Y4M}"])
        for name in ("yuyv422", "rgb24", "bgra"):
            ours = f"-i {source} -f none --output-format {name} -o raw:-"
            yield against_ffmpeg(f"To raw {name}", ours, [f"-i {source} -pix_fmt {name} -f rawvideo -"])
        for name, path, graph in [
            ("10-bit Y4M", converted("deep.y4m", "-pix_fmt yuv420p10 -strict -1"), f"format=yuv420p,{blur}"),
            ("MP4", converted("in.mp4", H264), blur),
            ("WebM", converted("in.webm", VP9), blur),
            ("HDR MP4", converted("hdr.mp4", f"{H264} {HLG}"), f"{TONE_MAP},{blur}"),
            ("one PNG", converted("in.png", "-frames 1"), f"format=yuv444p,{blur}"),
        ]:
            yield against_ffmpeg(
                f"From {name}, gray,blur=2", f"-i {path} -o -", [f"-i {path} -vf {graph} {TO_Y4M}"]
            )
        for name, options in [("out.mp4", H264), ("out.webm", VP9), ("out%02d.png", "-compression_level 1")]:
            out = SCRATCH / name
            yield against_ffmpeg(
                f"To {out.suffix[1:]}, gray,blur=2",
                f"-i {source} -yo {out}",
                [f"-i {source} -vf {blur} {options} {out}"],
            )
        ours = f"compare {source} {source}"
        yield against_ffmpeg("compare, and psnr", ours, [f"-i {source} -i {source} -lavfi psnr -f null -"])

    table("Other inputs, outputs and filters: 60 frames of 1080p", FILE_HEAD, rows())


def probe() -> None:
    report = SCRATCH / "probe.json"
    ffmpeg = (
        f"{shlex.join(FFMPEG)} -fflags nobuffer -flags low_delay -probesize 32 -analyzeduration 0 "
        f"-f yuv4mpegpipe -i - -vf {GRAY_BLUR[0]} -threads 1 -flush_packets 1"
    )
    gstreamer = (
        "gst-launch-1.0 -q fdsrc blocksize=1048576 ! y4mdec ! videobalance saturation=0 ! "
        "queue leaky=downstream max-size-buffers=1 ! videoconvert ! gaussianblur sigma=2 ! "
        "videoconvert ! video/x-raw,format=I420 ! y4menc ! fdsink sync=false"
    )
    ours = f"{SOFTLENS} -i - --realtime -o -"
    commands = {
        "cat, the probe's own floor": "cat",
        "softlens": ours,
        **{f"ffmpeg, {n} filter thread(s)": f"{ffmpeg} -filter_threads {n} {TO_Y4M}" for n in (1, 2)},
        "GStreamer": gstreamer,
        "softlens, then a reader that takes 100 ms": f"{ours} | {RELAY} slow 100",
    }

    def row(name: str, command: str) -> list[str]:
        try:
            run(
                [
                    SOFTLENS,
                    "latency",
                    "--size",
                    "1920x1080",
                    "--report",
                    str(report),
                    "--",
                    "sh",
                    "-c",
                    command,
                ]
            )
        except NotRun as reason:
            return [name, f"not run: {reason}", "", "", "", ""]
        reading = json.loads(report.read_text())
        times = [f"{reading['latency_ms']['total'][key]:.2f}" for key in ("p50", "p99", "max")]
        return [
            name,
            *times,
            f"{reading['startup']['first_frame_ms']:.0f}",
            str(reading["frames"]["dropped"]),
        ]

    head = ["Command", "p50, ms", "p99, ms", "max, ms", "Start-up, ms", "Dropped"]
    table(
        "Pipe to pipe by `softlens latency`: 300 frames of 1080p30, gray and sigma 2",
        head,
        (row(*pair) for pair in commands.items()),
    )


def recording_cost() -> None:
    job = f"timed {SOFTLENS} -i {clip(frames=60)} --loop --frames 3000 -o -"
    records = f"--frame-log {SCRATCH}/log.csv --trace {SCRATCH}/trace.json --plot {SCRATCH}/plot.svg"
    rounds = [(usage(job, 1).seconds, usage(f"{job} {records}", 1).seconds) for _ in range(7)]
    plain, recorded = (min(times) for times in zip(*rounds, strict=True))
    row = [f"{plain:.3f}", f"{recorded:.3f}", f"{recorded / plain - 1:+.1%}"]
    table(
        "Frame log, trace and plot together: 3000 frames of 1080p at full speed",
        ["Without, s", "With, s", "Cost"],
        [row],
    )
