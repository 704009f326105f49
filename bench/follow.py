#!/usr/bin/env python3
"""Race relays that follow an access log.

    follow.py ROUNDS LINES NAME=CMD...

Each CMD runs under `sh -c` on one core. It follows $INPUT, keeps its positions in the
folder $WORK, and writes the GET requests to $WORK/out.jsonl. It is stopped once all are there.
The exit status is 1 if the outputs differ as JSON values.
"""
import collections
import os
import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
import race  # noqa: E402

AGENTS = ["Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
          "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) Mobile/15E148", "curl/8.11.0"]


def lines(count):
    """Seeded lines of the combined format. Every other one is a GET, and so is the last."""
    r = random.Random(1)
    for n in range(count):
        method = "GET" if (count - n) % 2 else r.choice(["POST", "PUT"])
        yield (f'198.51.100.{r.randrange(256)} - {r.choice(["-", "ann"])} [31/Jan/2026:12:{n // 60 % 60:02}:{n % 60:02} +0000] '
               f'"{method} /shop/items/{n}?page={r.randrange(50)} HTTP/1.1" {r.choice([200, 200, 304, 404, 500])} {r.randrange(90000)} '
               f'"https://example.com/search?q={r.randrange(9999)}" "{r.choice(AGENTS)}"\n')


def run(command, source, wanted):
    """Return the CPU seconds, the peak MiB and the lines of one run."""
    with tempfile.TemporaryDirectory() as work:
        result = Path(work, "out.jsonl")
        result.touch()
        env = dict(os.environ, INPUT=str(source), WORK=work)
        before, deadline, seen = race.children_cpu(), time.monotonic() + 120, 0
        with race.running(race.pinned(race.CORES[0], "sh", "-c", "exec " + command), env=env) as proc, result.open("rb") as out:
            while seen < wanted:
                if proc.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"follow.py: {command} wrote {seen} of {wanted} lines")
                time.sleep(0.05)
                seen += out.read().count(b"\n")
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{proc.pid}/status").read_text())[1]) / 1024
            proc.terminate()
            proc.wait()
        if not Path(work, "positions").stat().st_size:
            sys.exit(f"follow.py: {command} kept no positions")
        return race.children_cpu() - before, peak, result.read_bytes().splitlines()


def main():
    rounds, count = int(sys.argv[1]), int(sys.argv[2])
    contenders = dict(arg.split("=", 1) for arg in sys.argv[3:])
    cpu, peak, outputs = collections.defaultdict(list), {}, {}
    with tempfile.TemporaryDirectory() as tmp:
        source = Path(tmp, "access.log")
        with source.open("w") as f:
            f.writelines(lines(count))
        for _ in range(rounds):
            for name, command in contenders.items():
                seconds, peak[name], output = run(command, source, (count + 1) // 2)
                cpu[name].append(1e6 * seconds / count)
                if name not in outputs:
                    outputs[name] = race.values(output)
    first = next(iter(contenders))
    print(f"{'name':12} {'cpu_us':>7} {'times':>6} {'peak_mb':>8}  output")
    for name in contenders:
        median = statistics.median(cpu[name])
        verdict = "same" if outputs[name] == outputs[first] else "DIFFERS"
        print(f"{name:12} {median:7.2f} {median / statistics.median(cpu[first]):6.1f} {peak[name]:8.0f}  {verdict}")
    sys.exit(any(output != outputs[first] for output in outputs.values()))


if __name__ == "__main__":
    main()
