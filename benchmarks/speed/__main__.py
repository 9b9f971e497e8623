import argparse
import tempfile
from pathlib import Path

from benchmarks.speed import admin, nightly, replying, textbook
from benchmarks.speed.processes import apart
from benchmarks.speed.rows import HEADER

PARTS = {
    part.__name__: part
    for part in (
        *(replying.ask, replying.learnt, replying.files, replying.servers, replying.writers, replying.start),
        *(admin.labels, nightly.ward, nightly.recluster, admin.pages, admin.listings, replying.many_faqs),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print the speed table. Run it on Linux, on an idle machine.")
    parser.add_argument("parts", nargs="*", help=f"Only these, of: {', '.join(PARTS)}")
    parser.add_argument("--work", type=Path, help="A folder that keeps the large inputs, about 2 GB, for the next run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        apart(textbook.download)
        print(HEADER)
        for name in options.parts or PARTS:
            for row in PARTS[name](work):
                print(row, flush=True)
