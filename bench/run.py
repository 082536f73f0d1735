"""Times Ferrule beside its peers, checks every timed result, and prints a Markdown table.

Arguments after -- go to `ferrule bench`. The exit status is 1 if any runtime failed or gave a wrong result.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

import runtimes
from cases import Case, Reference, WrongResultError
from runtimes import CPU_PEERS, GPU_PEERS, Timer
from workloads import DTYPES, WORKLOADS


@dataclass
class Entry:
    """One runtime's part in one row."""

    title: str
    make: Callable[[], Timer] | None
    """None for a peer that does not take the case."""
    timer: Timer | None = None
    times: list[float] = field(default_factory=list)
    error: float = 0
    fault: str | None = None

    def play(self, runs: int, reference: Reference) -> None:
        if not self.make:
            return
        try:
            self.timer = self.timer or self.make()
            played = self.timer(runs)
            self.error = max(self.error, reference.check(played.results))
            self.times.append(played.median_ms)
        except Exception as error:  # One runtime's failure must not cost the rest of the table.
            self.fault = "wrong" if isinstance(error, WrongResultError) else "failed"
            print(f"{self.title}: {error}", file=sys.stderr, flush=True)

    @property
    def median_ms(self) -> float | None:
        return statistics.median(self.times) if self.times and not self.fault else None

    def cell(self) -> str:
        return self.fault or (f"{self.median_ms:#.3g}".rstrip(".") if self.median_ms else "")


def measure(case: Case, args: argparse.Namespace) -> list[Entry]:
    """Ferrule's entry, then its peers'. They take turns, so that a machine's drift affects all alike."""
    flags = ["--device", args.device, "--threads", str(args.threads), *args.flags]
    entries = [Entry("Ferrule", partial(runtimes.ferrule, case, args.ferrule, flags))]
    entries += [
        Entry(peer.title, partial(peer.make, case, args.threads) if peer.accepts(case) else None) for peer in args.peers
    ]
    if args.device != "cpu" and args.peers:
        torch.compiler.reset()  # After a few networks of one class, it would fall back to eager mode.
    reference = Reference(case, args.torch_device)
    for _ in range(args.rounds):
        for entry in entries:
            if not entry.fault and not entries[0].fault:
                if args.device == "cpu":
                    time.sleep(0.25)  # The last runtime's threads spin for a while before they sleep.
                entry.play(max(1, args.runs // args.rounds), reference)
    return entries


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(args: argparse.Namespace) -> None:
    listed = json.loads(subprocess.check_output([args.ferrule, "devices", "--json"]))["devices"]
    hardware = next((device["detail"] for device in listed if device["id"].startswith(args.device)), "unknown")
    packages = dict.fromkeys(["torch", *(peer.package for peer in args.peers)])
    versions = ", ".join(f"{name} {importlib.import_module(name).__version__}" for name in packages)
    print(f"{args.device}: {hardware}. Median milliseconds of {args.runs} runs. {versions}.\n")
    titles = ["Ferrule", *(peer.title for peer in args.peers), "Best peer / Ferrule", "Ferrule's error"]
    print_row("Workload", "Input", *titles)
    print_row("---", "---", *["---:"] * len(titles))


def report(case: Case, args: argparse.Namespace) -> bool:
    """Measures and prints one row. True if nothing went wrong."""
    ours, *peers = entries = measure(case, args)
    best = min((peer.median_ms for peer in peers if peer.median_ms), default=None)
    print_row(
        case.name,
        f"{case.precision} {' x '.join(map(str, case.shape))}",
        *(entry.cell() for entry in entries),
        f"{best / ours.median_ms:.2f}" if best and ours.median_ms else "",
        "" if ours.fault else f"{ours.error:.1e}",
    )
    return not any(entry.fault for entry in entries)


def choose_cases(args: argparse.Namespace, folder: Path) -> list[Case]:
    cases = []
    for name in args.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        if shape := workload.shape(args.device):
            precisions = [workload.precision] if workload.precision else args.precisions
            cases += [Case(name, shape, precision, folder / f"{name}-{precision}") for precision in precisions]
        elif args.workloads:
            sys.exit(f"{name} is timed only on a GPU")
    return list(dict.fromkeys(cases))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ferrule", default=str(Path(__file__).parents[1] / "build/bin/ferrule"), metavar="PATH")
    parser.add_argument("--device", choices=["cpu", "cuda", "vulkan"], help="by default, cuda if PyTorch finds it")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--precisions", nargs="+", choices=DTYPES, help="by default f16 on a GPU, f32 on the CPU")
    parser.add_argument("--peers", nargs="*", metavar="NAME", help=f"of {[*CPU_PEERS]} or {[*GPU_PEERS]}; may be none")
    parser.add_argument("--runs", type=int, default=60, help="timed runs of each runtime")
    parser.add_argument("--rounds", type=int, help="turns that share the runs; by default 1 on a GPU, 5 on the CPU")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    args = parser.parse_args(own)
    args.flags = sys.argv[len(own) + 2 :]

    # Counting devices, unlike asking whether CUDA is available, leaves the process fit to fork.
    args.device = args.device or ("cuda" if torch.cuda.device_count() else "cpu")
    on_cpu = args.device == "cpu"
    # Beside Vulkan, PyTorch uses CUDA if there is any. If not, it gives the reference on the CPU and is no peer.
    args.torch_device = "cuda" if not on_cpu and torch.cuda.device_count() else "cpu"
    args.precisions = args.precisions or ["f32" if on_cpu else "f16"]
    args.rounds = args.rounds or (5 if on_cpu else 1)
    known = CPU_PEERS if on_cpu else GPU_PEERS if args.torch_device == "cuda" else {}
    if unknown := set(args.peers or ()) - set(known):
        parser.error(f"{args.device} has no peer {', '.join(unknown)}; it has {', '.join(known) or 'none'}")
    args.peers = [known[name] for name in (known if args.peers is None else args.peers)]
    return args


def main() -> int:
    args = parse_arguments()
    # f32 means f32, for the reference and for the peer.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    with tempfile.TemporaryDirectory(prefix="ferrule-bench-") as folder:
        cases = choose_cases(args, Path(folder))
        print(f"Exporting {len(cases)} models", file=sys.stderr, flush=True)
        # Forked workers need not load PyTorch again. That is safe only now, before it has started threads or CUDA.
        with ProcessPoolExecutor(min(args.threads, len(cases)), multiprocessing.get_context("fork")) as pool:
            list(pool.map(Case.prepare, cases))
        print_heading(args)
        verdicts = [report(case, args) for case in cases]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
