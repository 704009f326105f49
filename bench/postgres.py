#!/usr/bin/env python3
"""Races programs that insert the events on their stdin into PostgreSQL.

    postgres.py ROUNDS NAME=COMMAND... <events

One new server on loopback, with its default settings, serves all runs as $DATABASE_URL. Each run
has an empty table, which must end up equal to that of the first. Rounds are interleaved.
"""
import glob
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time

BIN = os.path.dirname(os.path.realpath(shutil.which("initdb") or glob.glob("/usr/lib/postgresql/*/bin/initdb")[-1]))
OWNER = 65534 if os.getuid() == 0 else None  # the server refuses to run as root
SCHEMA = "drop table if exists events; create table events (id text primary key, type text, raw jsonb)"
DIGEST = "select count(*), md5(string_agg(md5(e::text), '' order by id)) from events e"


def query(url, sql):
    return subprocess.run([f"{BIN}/psql", "-XAtq", url, "-c", sql], check=True, capture_output=True, text=True).stdout.strip()


def child_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(url, events, count, rounds, contenders):
    runs, digests = {name: [] for name in contenders}, set()
    for _ in range(rounds):
        for name, command in contenders.items():
            query(url, SCHEMA)
            query(url, "checkpoint")
            with open(events) as stdin:
                start, cpu = time.monotonic(), child_cpu()
                subprocess.run(command, shell=True, check=True, stdin=stdin, env={**os.environ, "DATABASE_URL": url})
                runs[name].append((count / (time.monotonic() - start), (child_cpu() - cpu) / count))
            digest = query(url, DIGEST)
            digests.add(digest)
            if len(digests) > 1 or not digest.startswith(f"{count}|"):
                sys.exit(f"{name} left other rows: {digests}")
    first = next(iter(runs.values()))
    for name, own in runs.items():
        ratios = [mine[0] / other[0] for mine, other in zip(own, first)]
        rate, cpu = (statistics.median(column) for column in zip(*own))
        print(f"{name:12} {rate:8.0f} rows/s  {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})  {cpu * 1e6:.1f} µs of CPU a row")


def main():
    with tempfile.TemporaryDirectory() as folder:
        lines = sys.stdin.readlines()
        with open(f"{folder}/events", "w") as events:
            events.writelines(lines)
        if OWNER:
            os.chown(folder, OWNER, OWNER)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]

        def server(program, *args):
            subprocess.run([f"{BIN}/{program}", "-D", "data", *args], check=True, cwd=folder, user=OWNER, stdout=subprocess.DEVNULL)

        server("initdb", "-U", "race", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            contenders = dict(arg.split("=", 1) for arg in sys.argv[2:])
            race(f"postgres://race@127.0.0.1:{port}/postgres", events.name, len(lines), int(sys.argv[1]), contenders)
        finally:
            server("pg_ctl", "stop", "-m", "immediate")


main()
