"""Time finitesum beside its peers, and write a table and a plot for each suite."""

import argparse
import importlib
from pathlib import Path

from . import report
from .harness import DEFAULT_SEED, Options, Suite, measure

SUITES = (
    "adagrad",
    "accuracy",
    "solvers",
    "objectives",
    "sparse",
    "streams",
    "interfaces",
    "scaling",
    "race",
    "distributed",
)
EPILOG = "Set FINITESUM_ISA to time another instruction set: finitesum.show_config() lists this CPU's."


def run(name: str, options: Options) -> None:
    suite: Suite = importlib.import_module(f".{name}", __package__).SUITE
    print(f"\n{suite.title}, in {suite.unit}", flush=True)
    rows = []
    for case in suite.cases(options):
        rows.append(measure(case, options.repeats))
        print(report.line(suite, rows[-1]), flush=True)
    if not rows:
        print("No case was run.")
        return
    print(*report.summary(rows), sep="\n")
    print("Wrote", *report.write(suite, rows, options, name))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__, epilog=EPILOG)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)} (default: all)")
    add("--data", type=Path, metavar="DIR", help="folder of public data sets")
    add("--seed", type=int, default=DEFAULT_SEED, metavar="N", help="any but the default also jitters shapes")
    add("--only", default="", metavar="SUBSTRING", help="run the cases whose name contains this")
    add("--repeats", type=int, default=5, metavar="N", help="timed rounds per case (default: %(default)s)")
    add(
        "--out", type=Path, default=Path(__file__).parent / "results", metavar="DIR", help="output and caches"
    )
    args = parser.parse_args()
    if unknown := [name for name in args.suites if name not in SUITES]:
        parser.error(f"no suite {unknown[0]!r}; choose from {', '.join(SUITES)}")
    if args.repeats < 1 or args.seed < 0:
        parser.error(f"--repeats must be at least 1 and --seed at least 0, got {args.repeats}, {args.seed}")
    if args.data and not args.data.is_dir():
        parser.error(f"--data: {args.data} is not a folder")
    for name in args.suites or SUITES:
        run(name, Options(args.data, args.seed, args.only, args.repeats, args.out))


if __name__ == "__main__":
    main()
