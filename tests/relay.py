"""Passes Y4M on with a known fault, to prove the latency probe.

relay.py hold MS    each frame leaves MS after it came
relay.py drop N     every Nth frame is left out
relay.py repeat N   every Nth frame is sent twice
relay.py slow MS    after passing a frame on, it reads nothing for MS
"""

import queue
import sys
import threading
import time

mode, amount = sys.argv[1], int(sys.argv[2])
source, sink = sys.stdin.buffer.raw, sys.stdout.buffer
header = source.readline()
tags = {tag[:1]: tag[1:] for tag in header.split()}
frame_bytes = len(b"FRAME\n") + int(tags[b"W"]) * int(tags[b"H"]) * 3 // 2
sink.write(header)
waiting = queue.Queue()


def read_frame():
    frame = bytearray()
    while len(frame) < frame_bytes and (more := source.read(frame_bytes - len(frame))):
        frame += more
    return frame


def send():
    for due, frame in iter(waiting.get, None):
        time.sleep(max(0, due - time.monotonic()))
        sink.write(frame)
        sink.flush()


threading.Thread(target=send).start()
for number, frame in enumerate(iter(read_frame, b""), 1):
    copies = {"drop": 0, "repeat": 2}.get(mode, 1) if number % amount == 0 else 1
    for _ in range(copies):
        waiting.put((time.monotonic() + (amount / 1000 if mode == "hold" else 0), frame))
    time.sleep(amount / 1000 if mode == "slow" else 0)
waiting.put(None)
