"""Rows as a table."""

from bench.measure import Row

HEADER = (
    f"{'microseconds':46}{'device':9}{'call':>10}{'queued':>9}{'target':>15}{'limit':>7}"
    f"{'speed-up':>10}  best peer"
)


def microseconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}" if value < 1000 else f"{value:.0f}"


def line(row: Row) -> str:
    target = f"{microseconds(row.call_target)}/{microseconds(row.queued_target)}"
    limit = f"{row.limit / (row.queued or row.call):.0%}" if row.limit else "-"
    speedup = f"{row.speedup:.2f}x" if row.speedup else "-"
    peer = f"{row.best_peer.peer} {microseconds(row.best_peer.call)}" if row.best_peer else ""
    rate = f"  {row.frames_per_second:.0f} frames/s" if row.frames_per_second else ""
    verdict = "  MISS" if (row.share_of_target or 0) > 1 else ""
    return (
        f"{row.case:45} {row.place:9}{microseconds(row.call):>10}{microseconds(row.queued):>9}"
        f"{target:>15}{limit:>7}{speedup:>10}  {peer}{rate}{verdict}"
    )
