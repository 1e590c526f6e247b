"""The histories and values of docs/internals/sample-coding.md."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from xrec.coder import WORD, Coder


def mix(first: int, second: int) -> int:
    product = (first ^ second) % WORD * 0x9E3779B97F4A7C15 % WORD
    return product ^ product >> 32


def near(value: int, address: int) -> bool:
    return min((value - address) % WORD, (address - value) % WORD) < 2 << 20


@dataclass
class History:
    check: int = 0
    hits: int = 0
    ways: list[tuple[int, int]] = field(default_factory=list)

    def promote(self, way: int | None, pair: tuple[int, int]) -> None:
        self.hits = (self.hits << 1 | (way == 0)) & 3
        if way is not None:
            del self.ways[way]
        self.ways = [pair, *self.ways[:3]]


class Values(Coder):
    def __init__(self) -> None:
        super().__init__()
        self.histories: dict[int, History] = defaultdict(History)
        self.recent: dict[int, int] = defaultdict(int)
        self.pages: dict[int, int] = defaultdict(int)
        self.last_page: dict[str, int] = defaultdict(int)

    def history(self, key: int) -> History:
        if self.histories[key >> 51].check != key & 0xFFFF:
            self.histories[key >> 51] = History(key & 0xFFFF)
        return self.histories[key >> 51]

    def way(self, model: Hashable, history: History) -> int | None:
        count = len(history.ways)
        return next((i for i in range(count) if self.bit(model, count, history.hits, i)), None)

    def unpredicted(self, site: str, base: int) -> int:
        if base and self.bit(site, "in_stack"):
            scale = 1 if self.bit(site, "unaligned") else 4
            return (base + scale * self.signed(site, "offset")) % WORD
        if self.bit(site, "is_recent"):
            return self.recent[self.tree("recent_index", 11)]
        if self.bit(site, "page_is_recent"):
            page = self.pages[self.tree("page_index", 10)]
        else:
            page = self.last_page[site] = (self.last_page[site] + self.signed(site, "page_step")) % WORD
            self.pages[mix(0, page) >> 54] = page
        value = (page << 12 | self.plain(10) << 2 | self.tree((site, "low_bits"), 2)) % WORD
        self.recent[mix(0, value) >> 53] = value
        return value

    def value(self, site: str, key: int, base: int) -> int:
        history = self.history(key)
        way = self.way((site, "ways"), history)
        if way is None:
            value = self.unpredicted(site, base)
        else:
            value = (history.ways[way][0] + base * (history.ways[way][1] == 1)) % WORD
        history.promote(way, ((value - base) % WORD, 1) if base and near(value, base) else (value, 0))
        return value

    def pc(self, key: int) -> int:
        history = self.history(key)
        way = self.way("pc_ways", history)
        if way is None:
            value = self.unpredicted("pc", 0)
        else:
            high = (history.ways[way][0] >> 2) + self.signed("pc_step")
            value = (high << 2 | self.tree("pc_low_bits", 2)) % WORD
        history.promote(way, (value, 0))
        return value
