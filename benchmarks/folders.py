"""What learning a folder again costs when nothing has changed, against the first time. Each is a whole command.

uv run python benchmarks/folders.py [--notes 5000]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = "garden rent boiler meeting train recipe invoice bicycle dentist holiday the of was needs after before".split()  # noqa: SIM905


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--notes", type=int, default=5_000)
    count, chance, seconds = parser.parse_args().notes, random.Random(1), []
    with tempfile.TemporaryDirectory() as folder:
        (notes := Path(folder, "notes")).mkdir()
        for number in range(count):
            (notes / f"{number}.md").write_text(f"# Note {number}\n{' '.join(chance.choices(WORDS, k=50))}.\n")
        command = [sys.executable, "-m", "threadkeep.apps.cli", "learn", notes, "--db", Path(folder, "notes.db")]
        for _ in range(2):
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.perf_counter() - began)
    print(f"{count:,} notes: first {seconds[0]:.1f} s, again {seconds[1]:.1f} s, 1/{seconds[0] / seconds[1]:.0f}")


if __name__ == "__main__":
    main()
