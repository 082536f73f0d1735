"""Times a training step on the CPU beside PyTorch's, and prints a Markdown table.

`bench_training` checks Ferrule's gradients against f64 in the first round. The exit status is 1 if they are wrong.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from networks import vision

BATCH = 128


def small_cnn() -> nn.Module:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]

    return nn.Sequential(
        *stage(1, 32), *stage(32, 64), nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)
    )


WORKLOADS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "train-cnn": (small_cnn, (1, 28, 28)),
    "train-resnet18": (lambda: vision("resnet18"), (3, 224, 224)),
}


def pytorch(args: argparse.Namespace, layout: torch.memory_format) -> float:
    make, shape = WORKLOADS[args.workload]
    model = make().train().requires_grad_().to(memory_format=layout)
    pictures = torch.randn(args.batch, *shape).contiguous(memory_format=layout)
    labels = torch.arange(args.batch) % 10
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    times = []
    for _ in range(args.runs + 3):
        start = time.perf_counter()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(pictures), labels).backward()
        optimizer.step()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[3:])


def ferrule(args: argparse.Namespace, checks: bool) -> dict[str, float]:
    command = [args.program, args.workload, "cpu", str(args.batch), str(args.runs)]
    done = subprocess.run(command + ([] if checks else ["--unchecked"]), check=True, stdout=subprocess.PIPE)
    report: dict[str, float] = json.loads(done.stdout)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", choices=WORKLOADS, default="train-cnn")
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="the runtimes take turns, because times drift")
    parser.add_argument("--program", default=Path(__file__).parents[1] / "build/bin/bench_training")
    args = parser.parse_args()
    torch.set_num_threads(len(os.sched_getaffinity(0)))

    reports, plain, channels_last = [], [], []
    for turn in range(args.rounds):
        reports.append(ferrule(args, checks=turn == 0))
        plain.append(pytorch(args, torch.contiguous_format))
        channels_last.append(pytorch(args, torch.channels_last))
    ours = statistics.median(report["median_ms"] for report in reports)
    peers = [statistics.median(plain), statistics.median(channels_last)]
    print("| Workload | Batch | Ferrule | PyTorch | PyTorch, channels-last | Ratio | Error |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    print(
        f"| {args.workload} | {args.batch} | {ours:.1f} | {peers[0]:.1f} | {peers[1]:.1f} "
        f"| {min(peers) / ours:.2f} | {reports[0]['error']:.1e} |"
    )


if __name__ == "__main__":
    main()
