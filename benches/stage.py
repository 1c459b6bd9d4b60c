"""The filter stage beside its peers, host memory to host memory."""

import contextlib
from collections.abc import Iterator
from functools import partial

import numpy as np
import peers
from common import Case, NotRun, exact, table
from peers import Peer, Result

ROUNDS = 3
CLOSE_LEVELS = 2
SIZES = [(641, 361), (3840, 2160)]
FORMATS = ["yuv420p", "yuv422p", "yuyv422", "yuv444p", "rgb24", "bgra"]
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


def worst_error(case: Case, result: Result) -> float:
    return float(np.abs(result[1] - exact(case.width, case.height, case.sigma)).max())


def cell(case: Case, outcome: Outcome) -> str:
    if isinstance(outcome, NotRun):
        return f"not run: {outcome}"
    return f"{outcome[0]:.3f} ({worst_error(case, outcome):.1f})"


def lead(ours: Outcome, theirs: list[Outcome]) -> str:
    """There is none if a peer did not run, since that may be the fastest."""
    times = [outcome[0] for outcome in theirs if not isinstance(outcome, NotRun)]
    if isinstance(ours, NotRun) or not times or len(times) < len(theirs):
        return "none"
    return f"{min(times) / ours[0]:.1f}x"


def leads(case: Case, ours: Outcome, theirs: list[Outcome]) -> str:
    """Over any peer, and over those that are close to the exact result."""
    close = [peer for peer in theirs if isinstance(peer, NotRun) or worst_error(case, peer) <= CLOSE_LEVELS]
    return f"{lead(ours, theirs)}, {lead(ours, close)}"


def cases(sigmas: list[float], formats: list[str]) -> list[Case]:
    return [
        *(Case(1920, 1080, sigma) for sigma in sigmas),
        *(Case(width, height, sigma) for width, height in SIZES for sigma in (2, 10)),
        Case(1920, 1080, 2, "yuyv422"),
        *(Case(1920, 1080, 2, name, gray=False) for name in formats),
        Case(1920, 1080, 10, gray=False),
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
        return [
            case.size,
            case.format,
            case.chain,
            *cells,
            leads(case, ours, theirs),
            leads(case, avx2, theirs),
        ]

    head = [*CASE_HEAD, *contestants, "Lead over any, and over close", "The same on AVX2"]
    every = cases([1, 2, 4, 5, 10, 30, 100], FORMATS)
    table("One CPU core: ms (worst error)", head, map(row, every[:7] if short else every))
    table(
        "Two CPU cores: ms (worst error)",
        head,
        (row(Case(1920, 1080, sigma, threads=2)) for sigma in (2, 10)),
    )


def gpu() -> None:
    def rows() -> Iterator[list[str]]:
        for case in cases([2, 4, 10, 100], ["yuv420p", "yuyv422", "rgb24"]):
            row, luma = peers.softlens_row(case, "--backend", "opencl", "--duration", "100")
            pinned, pageable = (row["ms"], luma), (row["borrowed_ms"], luma)
            opencv, *on_cuda = race(case, peers.ON_GPU, 1).values()
            against_floor = [f"{row['floor_ms']:.3f}", f"{row['fps'] / row['floor_fps']:.0%}"]
            from_pinned = [cell(case, pinned), *against_floor, *(cell(case, peer) for peer in on_cuda)]
            from_pageable = [f"{pageable[0]:.3f}", cell(case, opencv), lead(pageable, [opencv])]
            yield [
                case.size,
                case.format,
                case.chain,
                *from_pinned,
                leads(case, pinned, on_cuda),
                *from_pageable,
            ]

    with contextlib.suppress(NotRun):
        device = peers.softlens_row(Case(64, 64, 1), "--backend", "opencl")[0]["device"]
        head = [*CASE_HEAD, "softlens, pinned", "Floor", "Of the floor's fps", "CuPy", "NPP", "Leads"]
        head += ["softlens, pageable", "OpenCV OpenCL", "Lead"]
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
