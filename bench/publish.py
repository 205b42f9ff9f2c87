"""`python -m bench.publish FIGURES.json` rewrites the figures of docs/performance.md."""

import html
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.case import Recorded
from bench.measure import Row
from bench.report import microseconds

DOCS = Path(__file__).parents[1] / "docs"
#: The page's own text ends here.
MARK = "<!-- bench.publish writes the rest. -->\n"
CHARTED = {
    "people 1080p grey": "HOG people, 1080p grey",
    "people 1080p BGR": "HOG people, 1080p BGR",
    "extract 1080p": "SURF, 1080p",
    "nearest 10000 x 10000 x 64": "Matching, 10,000 x 10,000",
    "integral 4K u8": "Integral, 4K",
    "moments 3840x2160 u8": "Moments, 4K",
    "min-max 3840x2160 u8": "Min-max, 4K",
    "resize 4K u8 C1 to 1000x563": "Area resize, 4K to 1000 x 563",
}
Cases = dict[str, dict[str, Row]]


def read_cases(path: Path) -> Cases:
    """Each case's rows, under "cuda", "opencl", "one" (CPU thread) and "all"."""
    cases: Cases = {}
    for fields in json.loads(path.read_text())["rows"]:
        row = Row(**fields | {"peers": [Recorded(**peer) for peer in fields["peers"]]})
        backend = row.device.partition(":")[0]
        column = backend if backend != "cpu" else "one" if row.threads == 1 else "all"
        cases.setdefault(row.case, {})[column] = row
    return cases


def chart(cases: Cases) -> str:
    left, width, pitch = 210, 420, 26
    speedups = {label: cases[name]["cuda"].speedup or 0 for name, label in CHARTED.items()}
    scale = width / max(speedups.values())
    bottom = pitch * (len(speedups) + 1) + 8
    parts = [
        '<text x="8" y="18" font-weight="bold">Speed-up over the best peer (H100, CUDA)</text>'
    ]
    for place, (label, speedup) in enumerate(sorted(speedups.items(), key=lambda pair: -pair[1])):
        y, length = pitch * (place + 1) + 6, speedup * scale
        parts += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{html.escape(label)}</text>',
            f'<rect x="{left}" y="{y}" width="{length:.0f}" height="18" fill="#2f6fab"/>',
            f'<text x="{left + length + 6:.0f}" y="{y + 14}">{speedup:.1f}x</text>',
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 60}" height="{bottom}" '
        'font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def pair(call: float | None, queued: float | None) -> str:
    return microseconds(call) + (f" / {microseconds(queued)}" if queued else "")


def timed(row: Row | None) -> str:
    if not row:
        return ""
    text = pair(row.call, row.queued)
    return f"**{text}**" if (row.share_of_target or 0) > 1 else text


def against(row: Row | None) -> str:
    if not (row and row.best_peer):
        return ""
    return f"{row.speedup:.1f}x {row.best_peer.peer.replace(', recorded', '†')}"


def gpu_cells(rows: dict[str, Row]) -> list[str]:
    cuda = rows["cuda"]
    target = pair(cuda.call_target, cuda.queued_target) if cuda.call_target else ""
    return [timed(cuda), target, against(cuda), timed(rows.get("opencl"))]


def cpu_cells(rows: dict[str, Row]) -> list[str]:
    one, many = rows["one"], rows.get("all")
    reads = f"{one.call / one.limit:.2f}" if one.limit else ""
    return [timed(one), reads, against(one), timed(many), against(many)]


def table(title: str, columns: list[str], lines: Iterable[list[str]]) -> str:
    rows = [columns, ["---"] * len(columns), *lines]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def tables(cases: Cases) -> str:
    def lines(column: str, cells: Callable[[dict[str, Row]], list[str]]) -> list[list[str]]:
        return [[name, *cells(rows)] for name, rows in cases.items() if column in rows]

    behind = [
        [row.case, row.place, microseconds(row.call), f"{peer.peer} {microseconds(peer.call)}"]
        for rows in cases.values()
        for row in rows.values()
        if (peer := row.best_peer) and (row.speedup or 0) <= 1
    ]
    gpu_columns = ["Case", "CUDA", "Target", "CUDA against the best peer", "OpenCL"]
    cpu_columns = ["Case", "One thread", "Plain loops", "Against", "All threads", "Against"]
    return (
        table("Where tercel is not ahead", ["Case", "On", "tercel", "Best peer"], behind)
        + table("GPU", gpu_columns, lines("cuda", gpu_cells))
        + table("CPU", cpu_columns, lines("one", cpu_cells))
    )


def main() -> None:
    cases = read_cases(Path(sys.argv[1]))
    (DOCS / "speed-up.svg").write_text(chart(cases))
    page = DOCS / "performance.md"
    page.write_text(page.read_text().partition(MARK)[0] + MARK + tables(cases))


main()
