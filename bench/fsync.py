#!/usr/bin/env python3
"""Print how many events a second can be appended to a file, with one fsync for each."""
import os
import sys
import time

sys.dont_write_bytecode = True
import events  # noqa: E402

lines = list(events.lines(5000))
with open(sys.argv[1], "wb", buffering=0) as f:
    began = time.perf_counter()
    for line in lines:
        f.write(line)
        os.fsync(f.fileno())
    print(f"one fsync for each message: {len(lines) / (time.perf_counter() - began):.0f} a second")
os.remove(sys.argv[1])
