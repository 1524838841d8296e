"""Run by search.py: the first search of a new process, the later ones, and the memory that they take. Linux only."""

import json
import re
import sys
import time
from pathlib import Path
from statistics import median, quantiles

queries, times = json.load(sys.stdin), []
began = time.perf_counter()
from threadkeep import Memory  # noqa: E402 (the import is part of what is timed)

memory = Memory(sys.argv[1])
for query in queries:
    memory.search("u", query)
    times.append((time.perf_counter() - began) * 1e3)
    began = time.perf_counter()
peak = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
later = f"then {median(times[1:]):.1f} ms, p95 {quantiles(times[1:], n=20)[-1]:.1f} ms"
print(f"first search with imports {times[0] / 1e3:.1f} s, {later}, peak memory {peak:.0f} MB")
