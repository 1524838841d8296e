"""The ways to get a query's cosine with every one of 100,000 vectors, which recall's stages need.

uv run --group bench python benchmarks/scan.py [--postgres URL]
"""

import argparse
import timeit

import faiss
import numpy as np
import psycopg
import usearch.index

from threadkeep.memory.search.evidence import cosines
from threadkeep.models.embedding.embedder import quantized

COUNT, BEST = 100_000, 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--postgres", help="also scan inside this server, in a temporary table")
    url = parser.parse_args().postgres
    floats = np.random.default_rng(0).standard_normal((COUNT, 384), dtype=np.float32)
    bytes_ = quantized(floats)
    flat = faiss.IndexFlatIP(384)
    flat.add(floats)
    ways = {
        "NumKong, 38 MB (ours)": lambda: np.argpartition(cosines(bytes_, bytes_[0]), -BEST),
        "NumPy, 154 MB": lambda: np.argpartition(floats @ floats[0], -BEST),
        "FAISS flat, 154 MB": lambda: flat.search(floats[:1], BEST),
        "USearch exact, 38 MB": lambda: usearch.index.search(bytes_, bytes_[0], BEST, "cos", exact=True),
    }
    if url:
        connection = psycopg.connect(url, autocommit=True, options="-c temp_buffers=256MB")
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector; CREATE TEMP TABLE scanned (vector halfvec(384))")
        with connection.cursor().copy("COPY scanned FROM STDIN") as copy:
            for vector in bytes_:
                copy.write_row([str(vector.tolist())])
        sql = f"SELECT vector <#> %s::halfvec FROM scanned ORDER BY 1 LIMIT {BEST}"
        ways["pgvector exact, in the server"] = lambda: connection.execute(sql, [str(bytes_[0].tolist())]).fetchall()
    for name, scan in ways.items():
        print(f"{name}: {np.median(timeit.repeat(scan, number=1, repeat=30)) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
