"""The arithmetic coder of docs/internals/sample-coding.md. A model is named by any hashable value."""

from collections.abc import Hashable

WORD = 2**64
SHIFTS = (2, 2, 3, 3, 4, 4, 4, 5)


class Coder:
    def __init__(self) -> None:
        self.models: dict[Hashable, tuple[int, int]] = {}

    def start(self, data: bytes) -> None:
        self.data = data + bytes(3)
        self.low, self.high, self.code, self.next = 0, 2**32 - 1, int.from_bytes(self.data[:4], "big"), 4

    def decide(self, chance: int) -> int:
        middle = self.low + ((self.high - self.low) >> 13) * chance
        bit = int(self.code <= middle)
        if bit:
            self.high = middle
        else:
            self.low = middle + 1
        while self.low >> 24 == self.high >> 24:
            self.low = self.low << 8 & 0xFFFFFFFF
            self.high = (self.high << 8 | 0xFF) & 0xFFFFFFFF
            self.code = (self.code << 8 | self.data[self.next]) & 0xFFFFFFFF
            self.next += 1
        return bit

    def bit(self, *model: Hashable) -> int:
        chance, uses = self.models.get(model, (4096, 0))
        bit = self.decide(chance)
        chance += (8192 - chance) >> SHIFTS[uses] if bit else -(chance >> SHIFTS[uses])
        self.models[model] = chance, min(uses + 1, 7)
        return bit

    def plain(self, count: int) -> int:
        value = 0
        for _ in range(count):
            value = value << 1 | self.decide(4096)
        return value

    def tree(self, model: Hashable, count: int) -> int:
        node = 1
        for _ in range(count):
            node = node << 1 | self.bit(model, node)
        return node - (1 << count)

    def number(self, *model: Hashable) -> int:
        short = self.tree((model, "length"), 4)
        length = short + (self.tree((model, "long"), 6) if short == 15 else 0)
        if length < 2:
            return length
        modelled = min(length - 1, 2)
        leading = 1 << modelled | self.tree((model, "leading", short), modelled)
        return leading << (length - 1 - modelled) | self.plain(length - 1 - modelled)

    def signed(self, *model: Hashable) -> int:
        magnitude = self.number(model, "magnitude")
        return -magnitude if magnitude and self.bit(model, "negative") else magnitude
