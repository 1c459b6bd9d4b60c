"""The filter stage beside its peers, host memory to host memory."""

import contextlib
from collections.abc import Iterator
from functools import partial

import numpy as np
import peers
from common import Case, NotRun, exact, table
from peers import Peer, Result

ROUNDS = 3
SIZES = [(320, 180), (641, 361), (1280, 720), (1080, 1920), (2560, 1440), (3840, 2160)]
FORMATS = ["yuv420p", "yuv422p", "yuv444p", "nv12", "yuyv422", "uyvy422", "rgb24", "bgr24", "rgba", "bgra"]
CASE_HEAD = ["Size", "Format", "Chain"]
Outcome = Result | NotRun


def race(case: Case, contestants: dict[str, Peer], rounds: int = ROUNDS) -> dict[str, Outcome]:
    """Takes turns, and keeps each one's best round, so that a busy moment of the machine favours none."""
    outcomes: dict[str, Outcome] = {}
    for _ in range(rounds):
        for name, peer in contestants.items():
            best = outcomes.get(name)
            try:
                if not isinstance(best, NotRun):
                    result = peer(case)
                    outcomes[name] = result if best is None or result[0] < best[0] else best
            except NotRun as reason:
                outcomes[name] = reason
    return outcomes


def cell(case: Case, outcome: Outcome) -> str:
    if isinstance(outcome, NotRun):
        return f"not run: {outcome}"
    return f"{outcome[0]:.3f} ({np.abs(outcome[1] - exact(case.width, case.height, case.sigma)).max():.1f})"


def lead(ours: Outcome, theirs: list[Outcome]) -> str:
    times = [outcome[0] for outcome in theirs if not isinstance(outcome, NotRun)]
    return f"{min(times) / ours[0]:.1f}x" if times and not isinstance(ours, NotRun) else ""


def cases(sigmas: list[float], formats: list[str]) -> list[Case]:
    return [
        *(Case(1920, 1080, sigma) for sigma in sigmas),
        *(Case(width, height, sigma) for width, height in SIZES for sigma in (2, 10)),
        *(Case(1920, 1080, 2, name) for name in ("gray", "yuyv422")),
        *(Case(1920, 1080, 2, name, gray=False) for name in formats),
        *(Case(1920, 1080, sigma, gray=False) for sigma in (10, 64)),
    ]


def cpu(short: bool = False) -> None:
    contestants: dict[str, Peer] = {
        "softlens": peers.softlens,
        "softlens, AVX2": partial(peers.softlens, simd="AVX2"),
        **peers.ON_CPU,
    }

    def row(case: Case) -> list[str]:
        ours, avx2, *theirs = outcomes = list(race(case, contestants).values())
        cells = [cell(case, outcome) for outcome in outcomes]
        return [case.size, case.format, case.chain, *cells, lead(ours, theirs), lead(avx2, theirs)]

    head = [*CASE_HEAD, *contestants, "Lead", "Lead, AVX2"]
    every = cases([0.5, 1, 2, 4, 5, 10, 30, 100], FORMATS)
    table("One CPU core: ms (worst error)", head, map(row, every[:8] if short else every))
    table(
        "Two CPU cores: ms (worst error)",
        head,
        (row(Case(1920, 1080, sigma, threads=2)) for sigma in (1, 2, 10, 30)),
    )


def gpu() -> None:
    def rows() -> Iterator[list[str]]:
        for case in cases([0.5, 2, 4, 10, 30, 64, 100], ["yuv420p", "nv12", "yuyv422", "rgb24", "bgra"]):
            row, luma = peers.softlens_row(case, "--backend", "opencl", "--duration", "100")
            ours, theirs = (row["ms"], luma), list(race(case, peers.ON_GPU, 1).values())
            against_floor = [f"{row['floor_ms']:.3f}", f"{row['fps'] / row['floor_fps']:.0%}"]
            cells = [f"{cell(case, outcome)} {lead(ours, [outcome])}" for outcome in theirs]
            yield [case.size, case.format, case.chain, cell(case, ours), *against_floor, *cells]

    with contextlib.suppress(NotRun):
        device = peers.softlens_row(Case(64, 64, 1), "--backend", "opencl")[0]["device"]
        head = [*CASE_HEAD, "softlens", "Floor", "Of the floor's fps", *peers.ON_GPU]
        return table(f"OpenCL on {device}: ms (worst error), and our lead", head, rows())
    print("\nOpenCL: not run, because there is no device.")


def slow() -> None:
    columns = [Case(1920, 1080, sigma) for sigma in (2, 10)]

    def on_opencl(case: Case) -> Result:
        row, luma = peers.softlens_row(case, "--backend", "opencl")
        return row["ms"], luma

    contestants = {"softlens, CPU": peers.softlens, "softlens, OpenCL": on_opencl, **peers.SLOW}
    outcomes = [race(case, contestants, 1) for case in columns]
    rows = (
        [name, *(cell(case, found[name]) for case, found in zip(columns, outcomes, strict=True))]
        for name in contestants
    )
    table(
        "Other peers and baselines at 1080p: ms (worst error)", ["", *(case.chain for case in columns)], rows
    )
