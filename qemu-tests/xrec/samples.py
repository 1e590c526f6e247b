"""The samples of docs/internals/sample-coding.md."""

from collections import defaultdict
from dataclasses import dataclass, field

from xrec.coder import WORD
from xrec.values import History, Values, mix, near

ENDS, RELATIVE, GAP = 0x8000, 0x4000, 0x3FFF


@dataclass
class Sample:
    event: int
    pid: int
    tid: int
    cpu: int
    time: int
    period: int
    word_size: int
    kernel_frames: list[int] = field(default_factory=list)  # Innermost first.
    pc: int = 0
    sp: int = 0
    stack_size: int = 0
    words: list[tuple[int, int]] = field(default_factory=list)
    registers: dict[int, int] = field(default_factory=dict)  # Without pc and sp.
    intr_registers: dict[int, int] = field(default_factory=dict)
    fields: bytes = b""


@dataclass
class Slot:
    pid: int
    tid: int
    word_size: int
    time: int
    cpu: int = 0
    end: int = 0
    kept: int = 0
    present: int = 0
    words: list[tuple[int, int]] = field(default_factory=list)

    def key(self, at: int) -> int:
        for address, value in reversed(self.words[-16:]):
            if not near(value, address):
                return mix(mix(1, value), address - at)
        return mix(1, self.end - at)


@dataclass
class Group:
    period: int = 0
    intr_mask: int = 0
    fields_size: int = 0
    fields: bytearray = field(default_factory=lambda: bytearray(128))


def bits_of(mask: int) -> list[int]:
    return [i for i in range(mask.bit_length()) if mask >> i & 1]


class SampleReader(Values):
    """Reads the samples of one segment."""

    def __init__(self, start_time: int, unit: int) -> None:
        super().__init__()
        self.unit, self.now = unit, start_time // unit
        self.slots: dict[int, Slot] = {}
        self.groups: dict[int, Group] = defaultdict(Group)
        self.group_index = self.slot_index = self.last_pid = self.seen = 0

    def sample(self) -> Sample:
        event = self.number("next_event", self.group_index)
        g = self.group_index = event % 16
        group, slot = self.groups[g], self.thread()
        if not self.bit("same_period", g):
            group.period = self.number("period")
        paced = self.bit("paced", g)
        due = slot.time + group.period // self.unit if paced else self.now
        self.now = slot.time = (due + self.signed("time_step", g, paced)) % WORD
        sample = Sample(event, slot.pid, slot.tid, slot.cpu, self.now * self.unit, group.period,
                        slot.word_size)
        frame = 0
        for _ in range(1 + self.number("kernel_frames") if self.bit("in_kernel", g) else 0):
            frame = self.value("kernel", mix(3, frame), 0)
            sample.kernel_frames.insert(0, frame)
        if slot.word_size:
            sample.sp = self.stack(slot)
            sample.words, sample.stack_size = slot.words, slot.end - sample.sp
            self.user_registers(slot, sample)
        if not self.bit("same_intr", g):
            group.intr_mask = self.number("mask")
        sample.intr_registers = {i: self.value("register", mix(6, i << 8), sample.sp)
                                 for i in bits_of(group.intr_mask)}
        sample.fields = self.fields(group)
        return sample

    def thread(self) -> Slot:
        if not self.bit("same_slot", self.group_index):
            self.slot_index = self.tree("slot", 8)
        if not self.bit("has_base"):
            self.last_pid = (self.last_pid + self.signed("pid_step")) % 2**32
            tid = (self.last_pid + self.signed("tid_step")) % 2**32
            self.slots[self.slot_index] = Slot(self.last_pid, tid, 4 * self.tree("word_size", 2), self.now)
        slot = self.slots[self.slot_index]
        if not self.bit("same_cpu"):
            slot.cpu = self.number("cpu")
        return slot

    def spelled_out_step(self, history: History, at: int, word_size: int) -> tuple[int, int]:
        ended = bool(history.ways and history.ways[0][1] & ENDS)
        if self.bit("ends", ended):
            return 0, self.number("end_gap") | ENDS
        same = history.ways and not ended and self.bit("same_gap")
        gap = history.ways[0][1] & GAP if same else 1 + self.number("gap")
        address = at - gap * word_size
        value = self.value("word", mix(2, address), address)
        return ((value - address) % WORD, gap | RELATIVE) if near(value, address) else (value, gap)

    def stack(self, slot: Slot) -> int:
        same = self.bit("same_end")
        if not same:
            slot.end = (slot.end + self.signed("end_step")) % WORD
        self.bit("limited", same)
        slot.kept += self.signed("kept_step")
        old, slot.words = slot.words[slot.kept:][::-1], slot.words[:slot.kept]
        last = 0
        while True:
            at = slot.words[-1][0] if slot.words else slot.end
            while old and old[-1][0] >= at:
                old.pop()
            if len(old) >= 4 and self.bit("copies", last):
                del old[len(old) - self.number("skipped"):]
                slot.words += [old.pop() for _ in range(4 + self.number("copied"))]
                last = 0
                continue
            key = slot.key(at)
            history = self.history(key)
            way = self.way("step_ways", history)
            if way is None:
                (value, tag), last = self.spelled_out_step(history, at, slot.word_size), 2
            else:
                (value, tag), last = history.ways[way], 1
            self.history(key).promote(way, (value, tag))
            at -= (tag & GAP) * slot.word_size
            if tag & ENDS:
                return at
            slot.words.append((at, (value + at) % WORD if tag & RELATIVE else value))

    def user_registers(self, slot: Slot, sample: Sample) -> None:
        key = slot.key(sample.sp)
        if not self.bit("seen_before"):
            self.seen |= self.number("mask")
        history = self.history(mix(4, key))
        slot.present = sum(self.bit("present", i, history.ways[0][0] >> i & 1 if history.ways else 2,
                                    slot.present >> i & 1) << i for i in bits_of(self.seen))
        history.promote(None, (slot.present, 0))
        key_is_register = False
        for i in reversed(bits_of(slot.present)):
            value = sample.registers[i] = self.value("register", mix(7 + i, key), sample.sp)
            if not key_is_register and not near(value, sample.sp):
                key, key_is_register = mix(7, value), True
        sample.pc = self.pc(mix(5, key))

    def fields(self, group: Group) -> bytes:
        if not self.bit("same_fields_size", self.group_index):
            group.fields_size = self.number("fields_size")
        result = bytearray()
        for i in range(group.fields_size):
            same = self.bit("same_byte", self.group_index, min(i, 128))
            result.append(self.tree("byte", 8) if not same else group.fields[i] if i < 128 else 0)
        group.fields[:min(len(result), 128)] = result[:128]
        return bytes(result)
