"""Four threads hand each item on through queues, one item at a time."""

import sys
from queue import Queue
from threading import Thread


def stage(source: Queue[str], sink: Queue[str]) -> None:
    while item := source.get():
        sink.put(item[::-1])
    sink.put("")


queues: list[Queue[str]] = [Queue() for _ in range(4)]
for pair in zip(queues, queues[1:]):
    Thread(target=stage, args=pair).start()
for number in range(int(sys.argv[1])):
    queues[0].put(f"item {number}")
    queues[-1].get()
queues[0].put("")
