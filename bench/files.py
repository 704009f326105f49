#!/usr/bin/env python3
"""Measure a file relay on large inputs, and while it follows many idle files.

    files.py RELAY FOLDER [MEGABYTES]

RELAY is built from files.yaml. FOLDER holds the inputs while they are used.
"""
import csv
import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import time

relay, folder = os.path.abspath(sys.argv[1]), sys.argv[2]
megabytes = int(sys.argv[3]) if len(sys.argv) > 3 else 1000
ROWS = [
    {"id": f"cus_{i:08x}", "name": f'Firm "{i}", Ltd', "email": f"user{i}@example.com", "city": "Malmö", "amount": str(i * 37 % 9000)}
    for i in range(10_000)
]
LINES = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in ROWS]
NDJSON = ("\n".join(LINES) + "\n").encode()


def start(**env):
    env = {"FORMAT": "body", "FOLLOW": "false", **env}
    return subprocess.Popen([relay], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def status(process, key):
    with open(f"/proc/{process.pid}/status") as lines:
        return next((int(line.split()[1]) for line in lines if line.startswith(key)), 0)


def large(name, format, head, block, size, tail=b""):
    """Read a file of repeated blocks, each of which holds ROWS in size bytes, and check the output."""
    blocks, want, got, peak = megabytes * 10**6 // size + 1, hashlib.sha1(), hashlib.sha1(), 0
    with open(f"{folder}/{name}", "wb") as file:
        for i in range(blocks):
            file.write(head + block.lstrip(b",") if i == 0 else block)
            want.update(NDJSON)
        file.write(tail)
    process = start(IN=name, FORMAT=format)
    for part in iter(lambda: process.stdout.read(1 << 20), b""):
        got.update(part)
        peak = max(peak, status(process, "VmHWM"))
    usage = os.wait4(process.pid, 0)[2]
    os.remove(f"{folder}/{name}")
    assert got.digest() == want.digest(), f"{name} gave other output"
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{name:12} {megabytes} MB  {cpu / blocks / len(ROWS) * 1e6:.2f} µs a record  peak {peak / 1024:.0f} MiB", flush=True)


def idle(count, seconds=20):
    for i in range(count):
        os.makedirs(f"{folder}/logs/{i % 100}", exist_ok=True)
        with open(f"{folder}/logs/{i % 100}/{i}.log", "w") as file:
            file.write(LINES[i] + "\n")
    process = start(IN="logs/**/*.log", FOLLOW="true")

    def cpu():
        with open(f"/proc/{process.pid}/stat") as stat:
            return sum(map(int, stat.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    try:
        assert {process.stdout.readline().decode().strip() for _ in range(count)} == set(LINES[:count])
        time.sleep(11)  # until the files count as quiet
        before = cpu()
        time.sleep(seconds)
        print(f"{count} followed files  idle CPU {(cpu() - before) / seconds:.1%}  peak {status(process, 'VmHWM') / 1024:.0f} MiB")
    finally:
        process.terminate()
        process.wait()


os.makedirs(folder)
try:
    table = io.StringIO()
    csv.writer(table).writerows(row.values() for row in ROWS)
    rows, elements = table.getvalue().encode(), ("," + ",".join(LINES)).encode()
    large("array.json", "json", b"[", elements, len(elements), b"]")
    large("rows.csv", "csv", ",".join(ROWS[0]).encode() + b"\r\n", rows, len(rows))
    large("lines.gz", "body", b"", gzip.compress(NDJSON), len(NDJSON))
    idle(10_000)
finally:
    shutil.rmtree(folder)
