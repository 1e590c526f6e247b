"""Calls whose stacks are known: serve, then route, then encode, then checksum."""

import json
import sys
import time


def checksum(text: str) -> int:
    total = 0
    for letter in text:
        total = (total * 31 + ord(letter)) % 1000003
    return total


def encode(order: object) -> int:
    return checksum(json.dumps(order))


def route(number: int) -> int:
    names = sorted(f"item{(number * 7 + i * 13) % 101}" for i in range(12))
    return encode({"id": number, "items": names})


def serve(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for number in range(50):
            route(number)


serve(float(sys.argv[1]))
