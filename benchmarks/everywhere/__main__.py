"""Times each feature through the command line, the browser and the API. Needs the `dev` extra, and the models on disk.

python -m benchmarks.everywhere -o DIR [--seed N] [--only PATTERN] [--minutes N]

Each row is saved in DIR as it ends. The same command carries on with the rows that are missing or failed.
"""

import argparse
import json
import re
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.everywhere import calls, commands, jobs, pages
from benchmarks.everywhere.bench import Bench
from benchmarks.everywhere.measuring import yardstick

INTERFACES = {"Command": commands.ROWS, "Browser": pages.ROWS, "API": calls.ROWS}
ROWS = {
    f"{row.feature} | {row.note.format(job=row.job)} | {name}": row for name in INTERFACES for row in INTERFACES[name]
}
"""By their first three cells."""


def line(name: str, costs: list[dict[str, Any] | None] | str) -> str:
    if isinstance(costs, str):
        return f"| {name} | {costs} | | | |"
    seconds = ["" if cost is None else f"{cost['seconds']:.{1 + (cost['seconds'] < 1)}f}" for cost in costs]
    peaks = ["" if cost is None else f"{cost['peak'] / 1e9:.2f}" for cost in costs]
    return f"| {name} | {' | '.join([*seconds, *peaks])} |"


def table(found: dict[str, Any]) -> str:
    features = list(dict.fromkeys(row.feature for row in ROWS.values()))
    names = sorted(ROWS, key=lambda name: features.index(ROWS[name].feature))
    head = (
        "| Feature | Input | Through | Cold, s | Warm, s | Cold, GB | Warm, GB |",
        "|---|---|---|---:|---:|---:|---:|",
    )
    return "\n".join([*head, *(line(name, found.get(name, "not run")) for name in names)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", "-o", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", metavar="PATTERN", help="run, or run again, the rows that match, as 'Render.*API'")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no row after this long")
    parser.add_argument("--reduced", action="store_true", help="tiny inputs, to see that the rows work")
    options = parser.parse_args()
    began, folder = time.monotonic(), options.out.resolve() / f"seed-{options.seed}{'-reduced' * options.reduced}"
    bench, saved = Bench(folder, options.seed), folder / "rows.json"
    bench.out.mkdir(parents=True, exist_ok=True)
    bench.forget()
    found = json.loads(saved.read_bytes()) if saved.exists() else {}
    unit = yardstick(bench.inputs.photo(jobs.USUAL), bench.out)

    def is_wanted(name: str) -> bool:
        return (
            bool(re.search(options.only, name, re.IGNORECASE))
            if options.only
            else found.get(name, "failed") == "failed"
        )

    for interface in INTERFACES:
        with bench:
            for name in [name for name in ROWS if name.endswith(interface) and is_wanted(name)]:
                if time.monotonic() - began > 60 * options.minutes:
                    break
                row = ROWS[name]
                try:
                    costs = row.measure(bench, row.job.reduced() if options.reduced else row.job)
                    found[name] = [cost and asdict(cost) for cost in costs]
                except Exception as error:  # noqa: BLE001  # The other rows are still worth having.
                    print(f"{type(error).__name__}: {error}", file=sys.stderr)
                    found[name] = "failed"
                    bench.close()  # Its job may still be running.
                saved.write_text(json.dumps(found, indent=1), encoding="utf-8")
                print(f"{(time.monotonic() - began) / 60:4.1f} min {line(name, found[name])}", file=sys.stderr)
    print(f"Seed {options.seed}; a yardstick took {unit:.2f} s.\n\n{table(found)}")
    sys.exit("failed" in found.values())


if __name__ == "__main__":
    main()
