"""Medians of several runs, side by side."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

_LAYOUT = "{:<64} {:>11} {:>11} {:>8}  {}"


@dataclass(frozen=True)
class Target:
    """On our figure over the peer's."""
    at_most: float = float("inf")
    at_least: float = 0

    def verdict(self, ratio: float) -> str:
        bound = f"at least {self.at_least:.3g}" if self.at_least else f"at most {self.at_most:.3g}"
        return f"{bound}: {'met' if self.at_least <= ratio <= self.at_most else 'MISSED'}"


def heading(title: str) -> None:
    print("\n" + _LAYOUT.format(title, "xanalyze", "peer", "ratio", "target"), flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def row(measure: str, ours: Iterable[float], peers: Iterable[float], target: Target | None = None) -> float:
    """Returns the ratio."""
    our, peer = statistics.median(ours), statistics.median(peers)
    ratio = our / peer if peer else float("nan")
    print(_LAYOUT.format(measure, _number(our), _number(peer), f"{ratio:.3g}" if peer else "",
                         target.verdict(ratio) if target else "").rstrip(), flush=True)
    return ratio


class Ratios:
    """Rows of several workloads, and then the median and the worst of each measure's."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Target], list[float]] = {}

    def row(self, workload: str, measure: str, ours: Iterable[float], peers: Iterable[float],
            target: Target | None = None) -> None:
        ratio = row(f"{workload}: {measure}".removeprefix(": "), ours, peers, target)
        if target:
            self._found.setdefault((measure, target), []).append(ratio)

    def summarize(self) -> None:
        for (measure, target), ratios in self._found.items():
            worst = min(ratios) if target.at_least else max(ratios)
            for name, ratio in ("Median", statistics.median(ratios)), ("Worst", worst):
                print(_LAYOUT.format(f"{name} of {len(ratios)}: {measure}", "", "", f"{ratio:.3g}",
                                     target.verdict(ratio)), flush=True)
