"""`python -m bench.publish FIGURES.json...` rewrites the figures of docs/performance.md."""

import html
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.case import Recorded
from bench.measure import Row
from bench.report import microseconds

DOCS = Path(__file__).parents[1] / "docs"
#: The page's own text ends here.
MARK = "<!-- bench.publish writes the rest. -->\n"
CHARTED = {
    "HOG people 1080p grey": "HOG people, 1080p grey",
    "HOG people 1080p BGR": "HOG people, 1080p BGR",
    "SURF 1080p": "SURF, 1080p",
    "nearest 10000 x 10000 x 64": "Matching, 10,000 x 10,000",
    "integral 4K u8": "Integral, 4K",
    "moments 4K u8": "Moments, 4K",
    "min-max 4K u8": "Min-max, 4K",
    "resize 4K u8 to 1000x563": "Area resize, 4K to 1000 x 563",
}
Cases = dict[str, dict[str, Row]]


@dataclass(frozen=True)
class Run:
    #: Of its first device.
    name: str
    #: The drivers, and the peers' versions.
    software: str
    #: Each case's rows, by where they ran: "cuda", "opencl", "cpu x1" and so on.
    cases: Cases

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.cases.values() for row in rows.values()]


def read_run(path: Path) -> Run:
    figures, cases = json.loads(path.read_text()), Cases()
    for fields in figures["rows"]:
        row = Row(**fields | {"peers": [Recorded(**peer) for peer in fields["peers"]]})
        cases.setdefault(row.case, {})[row.place.partition(":")[0]] = row
    software = [f"{device['id']}: {device['driver']}" for device in figures["devices"]]
    software += [f"{name} {version}" for name, version in figures["peers"].items()]
    return Run(figures["devices"][0]["name"], "; ".join(software), cases)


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
    if not (row and row.best_peer and row.speedup):
        return ""
    digits = 2 if row.speedup < 2 else 1
    return f"{row.speedup:.{digits}f}x {row.best_peer.peer.replace(', recorded', '†')}"


def table(columns: list[str], lines: Iterable[list[str]]) -> str:
    rows = [columns, ["---"] * len(columns), *lines]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def gpu_table(cases: Cases) -> str:
    def cells(cuda: Row, opencl: Row | None) -> list[str]:
        target = pair(cuda.call_target, cuda.queued_target) if cuda.call_target else ""
        return [cuda.case, timed(cuda), target, against(cuda), timed(opencl), against(opencl)]

    columns = ["Case", "CUDA", "Target", "Speed-up", "OpenCL", "Speed-up"]
    return table(columns, (cells(rows["cuda"], rows.get("opencl")) for rows in cases.values()))


def cpu_table(cases: Cases) -> str:
    def cells(one: Row, *others: Row) -> list[str]:
        loops = f"{one.call / one.limit:.2f}" if one.limit else ""
        threaded = [cell for row in others for cell in (timed(row), against(row))]
        return [one.case, timed(one), loops, against(one), *threaded]

    _, *others = next(iter(cases.values())).values()
    columns = ["Case", "One thread", "Plain loops", "Speed-up"]
    columns += [title for row in others for title in (f"{row.threads} threads", "Speed-up")]
    return table(columns, (cells(*rows.values()) for rows in cases.values()))


def not_ahead(runs: list[Run]) -> str:
    lines = (
        [row.case, f"{run.name}, {row.place}", microseconds(row.call), against(row)]
        for run in runs
        for row in run.rows
        if row.speedup and row.speedup <= 1
    )
    return "\n## Where tercel is not ahead\n\n" + table(["Case", "On", "Call", "Speed-up"], lines)


def section(run: Run) -> str:
    body = cpu_table(run.cases) if run.rows[0].device.startswith("cpu") else gpu_table(run.cases)
    return f"\n## {run.name}\n\n{run.software}.\n\n{body}"


def main() -> None:
    """Each file is a run on a GPU or on a CPU. The first, on a GPU, is charted."""
    runs = [read_run(Path(name)) for name in sys.argv[1:]]
    (DOCS / "speed-up.svg").write_text(chart(runs[0].cases))
    page = DOCS / "performance.md"
    own_text = page.read_text().partition(MARK)[0]
    page.write_text(own_text + MARK + not_ahead(runs) + "".join(map(section, runs)))


main()
