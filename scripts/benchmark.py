"""Time SimEvals beside its peers, in one run: python scripts/benchmark.py [--only PART]... [--claims FILE]

Times include set-up, but not imports or Numba's compilation. The result cache is off. A slow peer is timed on fewer
rows and scaled up from there, which the output says. Each part runs in a process of its own, whose peak memory,
the peers' included, is printed. A peer that is not installed is named and left out.
"""

import argparse
import os
import platform
import resource
import subprocess
import sys
import warnings
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

PARTS = ["trees", "lime", "black_box", "plots", "searches", "agents", "episodes", "study", "start"]
PEERS = [
    "anchor-exp", "dice-ml", "lightgbm", "lightshap", "lime", "scikit-learn", "shap", "shapiq", "treeinterpreter",
    "woodelf-explainer", "xgboost", "xgboost-cpu",
]  # fmt: skip


def run_part(part: str, claims: Path | None) -> None:
    warnings.simplefilter("ignore")
    module = import_module(f"benchmarks.{part}")
    print(f"\n## {part}\n\n| Work | SimEvals, s | Peer | Peer, s | Ratio | Agreement |\n|---|---|---|---|---|---|")
    for work, ours, peer, theirs, agreement in module.lines(claims) if part == "study" else module.lines():
        print(f"| {work} | {ours:.3g} | {peer} | {theirs:.3g} | {theirs / ours:.3g} | {agreement} |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--claims", type=Path, help="the vehicle claims table; without it, the study is synthetic")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        run_part(options.only[0], options.claims)
        return
    installed = {package.name.lower().replace("_", "-"): package.version for package in distributions()}
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(", ".join(f"{name} {installed.get(name, 'not installed')}" for name in PEERS), flush=True)
    for part in options.only or PARTS:
        claims = ["--claims", str(options.claims)] if options.claims else []
        subprocess.run([sys.executable, __file__, "--here", "--only", part, *claims], check=True)


if __name__ == "__main__":
    main()
