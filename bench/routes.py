#!/usr/bin/env python3
"""Write a spec with N routes on one source, of which each event matches one.

    routes.py N equal|range

With equal, the filters compare the event's type with constants, which becomes a
switch. With range, each tests a range of amounts, so that all of them run.
"""
import sys

sys.dont_write_bytecode = True
from events import INVOICE_TYPES, OTHER_TYPES  # noqa: E402

count, kind = int(sys.argv[1]), sys.argv[2]
types = INVOICE_TYPES + OTHER_TYPES + [f"unused.{n}" for n in range(42)]
step = 250_001 // count + 1
print("""version: 1
name: routes
sources: [{name: events, type: stdin}]
destinations: [{name: out, type: stdout, format: body}]
server: {admin: {disabled: true}}
routes:""")
for n in range(count):
    test = f"msg.json.data.amount >= {n * step} && msg.json.data.amount < {(n + 1) * step}"
    if kind == "equal":
        test = f"msg.json.type in {types[n::count]}"
    print(f"""  - name: r{n}
    from: [events]
    filter: {test}
    transforms: [jq: '{{id, type, amount: .data.amount}}']
    to: [out]""")
