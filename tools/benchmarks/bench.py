"""Runs the benchmarks and prints their figures. tools/bench builds them first."""

import argparse
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from data_memory import data_memory
from drawn_timings import drawn_timings
from everyday import everyday_work
from measuring import MIB, json_from, measure, show, write_sweep
from peers import against_each_other, against_numba
from students import wide_students
from wheel_speed import wheel_speed

import learnsweep

MIXED_SWEEP = Path(__file__).resolve().with_name("mixed.yaml")
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n"]


def kernel_medians(build: Path, pattern: str, repetitions: int) -> dict[str, Any]:
    """Short repetitions in random order, so a change in the machine's speed meets all alike."""
    report = json_from(
        build / "kernel_benchmark",
        f"--benchmark_filter={pattern}",
        f"--benchmark_repetitions={repetitions}",
        "--benchmark_min_time=0.05",
        "--benchmark_enable_random_interleaving=true",
        "--benchmark_format=json",
    )
    wanted = "median" if repetitions > 1 else None
    return {
        row["run_name"]: row for row in report["benchmarks"] if row.get("aggregate_name") == wanted
    }


def kernels(build: Path) -> None:
    rows = kernel_medians(build, "^(baseline|full|reduced|eigen)/", 45)
    ns = {name: 1e9 / row["items_per_second"] for name, row in rows.items()}
    perceptron, committee = "baseline/perceptron/1e3", "baseline/committee"
    for name in (perceptron, "baseline/perceptron/1e5", committee):
        show(name, f"{ns[name] / 1000:.1f} us a step")
    for name, baseline in [
        ("full/perceptron/1e3", perceptron),
        ("full/perceptron/1e5", "baseline/perceptron/1e5"),
        ("full/eight_rates", perceptron),
        ("full/committee", committee),
        ("reduced/perceptron/1e3", perceptron),
        ("reduced/noisy", perceptron),
        ("reduced/eight_rates", perceptron),
        ("reduced/committee", committee),
    ]:
        show(name, f"{ns[name]:,.1f} ns, {ns[baseline] / ns[name]:,.1f}x")
    sizes = [value for name, value in ns.items() if name.startswith("reduced/perceptron/")]
    show("reduced, slowest over fastest from N = 1e2 to 1e9", f"{max(sizes) / min(sizes):.2f}x")
    scalar = ns["reduced/bayes_scalar"]
    show(
        "reduced/bayes_scalar, over the perceptron",
        f"{scalar:.1f} ns, {scalar / ns['reduced/perceptron/1e3']:.2f}x",
    )
    for name, built_in in [
        ("reduced/typed", "reduced/perceptron/1e3"),
        ("full/typed", "full/perceptron/1e3"),
        ("reduced/schedule", "reduced/perceptron/1e3"),
        ("full/schedule", "full/perceptron/1e3"),
        ("full/typed_logistic", "full/logistic"),
    ]:
        show(f"{name}, over {built_in}", f"{ns[name]:,.1f} ns, {ns[name] / ns[built_in]:.2f}x")
    share = 3e6 * ns["eigen/matrix_product"] / ns["full/bayes"]
    show(
        "full/bayes, of Eigen's matrix-product rate",
        f"{ns['full/bayes'] / 1000:.0f} us, {share:.0%}",
    )
    errors = [ns[name] / row["estimated_ns"] for name, row in rows.items() if "estimated_ns" in row]
    show("kernel times over check's estimates", f"{min(errors):.2f} to {max(errors):.2f}")


def networks(build: Path) -> None:
    rows = kernel_medians(build, "^(network/|reduced/committee)", 25)
    ns = {name.partition("/")[2]: 1e9 / row["items_per_second"] for name, row in rows.items()}
    pairs = [
        ("trained", "committee"),
        ("typed_erf", "trained"),
        ("typed_other", "trained"),
        ("hermite", "perceptron"),
    ]
    pairs += [(name, name.partition("/")[0]) for name in sorted(ns) if "/" in name]
    for name, other in pairs:
        show(f"{name}, over {other}", f"{ns[name]:.1f} ns, {ns[name] / ns[other]:.2f}x")

    program = build / "learnsweep"
    for activation in ("erf", "relu", "tanh", "u^2/4"):
        for students, teachers in ((4, 4), (7, 1)):
            grid = (
                f"sweep: {{task: committee, learner: network, K: {students}, M: {teachers}, "
                f"activation: {activation}, N: 1e4, start: exact, r0: 0.2, eta: 0.5, "
                "eta_output: 0.1, noise: 0.1}"
            )
            run = ("--overwrite", "--quiet", "--threads", "1", "--no-theory")
            once = measure(
                program, "run", write_sweep(f"replicas: 32\nalpha: [100]\n{grid}"), *run
            ).cpu_seconds
            sweep = write_sweep(f"replicas: 32\nalpha: {{from: 0, to: 100, points: 41}}\n{grid}")
            often = measure(program, "run", sweep, *run).cpu_seconds
            theory = measure(program, "theory", sweep).cpu_seconds
            forecast = 3600 * json_from(program, "check", sweep, "--json")["core_hours"]
            show(
                f"{activation}, K = {students}, M = {teachers}",
                f"theory {theory:.1f} s, 41 recordings {often / once - 1:+.0%}, "
                f"{(often + theory) / forecast:.2f} of check's time",
            )


def updates(build: Path) -> None:
    rows = kernel_medians(build, "^update/", 25)
    ns = {name.partition("/")[2]: 1e9 / row["items_per_second"] for name, row in rows.items()}
    for name in sorted(ns):
        if name != (plain := f"{name.partition('/')[0]}/plain"):
            show(f"{name}, over {plain}", f"{ns[name]:.1f} ns, {ns[name] / ns[plain]:.2f}x")


def shells(build: Path) -> None:
    rows = kernel_medians(build, "^shells/", 15)
    ns = {name.partition("/")[2]: 1e9 / row["items_per_second"] for name, row in rows.items()}
    plain = ns.pop("none")
    for name in sorted(ns):
        count = int(name.partition("/")[0])
        show(
            f"shells and N = {name}, over as many perceptron steps",
            f"{ns[name]:.1f} ns, {ns[name] / plain / count:.2f}x",
        )


def until(build: Path) -> None:
    rows = kernel_medians(build, "^until/", 25)
    ns = {name.partition("/")[2]: 1e9 / row["items_per_second"] for name, row in rows.items()}
    plain = ns.pop("none")
    for name in sorted(ns):
        show(f"a step at N = 1e4 with until: {name}", f"{ns[name] / plain - 1:+.1%}")
    whole, stopped = (
        measure(
            *(build / "learnsweep", "run", "--overwrite", "--quiet", "--threads", "1"),
            write_sweep(
                "replicas: 1024\nalpha: [0, 50, 100]\n"
                f"sweep: {{task: perceptron, learner: perceptron, N: 1e4{condition}}}"
            ),
        ).cpu_seconds
        for condition in ("", ", until: eg < 0.17")
    )
    show("runs that stop at a tenth of alpha, over whole ones", f"{stopped / whole:.2f}")


def runs(build: Path) -> None:
    program = build / "learnsweep"
    run = (program, "run", MIXED_SWEEP, "--overwrite", "--quiet", "--threads", "1")
    rounds = [
        (
            kernel_medians(build, "^sweep/", 1)["sweep/mixed"]["real_time"] / 1e9,
            measure(*MPIRUN, "1", *run),
            measure(*MPIRUN, "2", *run),
        )
        for _ in range(3)
    ]
    bare, one, two = (sorted(column)[1] for column in zip(*rounds, strict=True))
    show(
        "a whole run over its bare kernels",
        f"{one.seconds:.1f} s / {bare:.1f} s = {one.seconds / bare:.2f}",
    )
    show(
        "one rank over two",
        f"{one.seconds:.1f} s / {two.seconds:.1f} s = {one.seconds / two.seconds:.2f}",
    )
    show("cores kept busy by two ranks", f"{two.cpu_seconds / two.seconds:.2f}")
    theory = kernel_medians(build, "^theory/", 5)["theory/hundred_points"]["cpu_time"] / 1e9
    show("flow and variances of 100 points", f"{theory:.2f} core-seconds")

    forecast = json_from(program, "check", MIXED_SWEEP, "--json")
    show("run time over check's", f"{one.seconds / (3600 * forecast['core_hours']):.2f}")
    show(
        "file size over check's", f"{Path('mixed.h5').stat().st_size / forecast['file_bytes']:.2f}"
    )
    for keys, alpha in [
        ("learner: bayes, noise: 0.5, N: 5000", 0.03),
        ("learner: hebb, engine: full, N: 2e7", 1e-6),
    ]:
        sweep = write_sweep(f"alpha: [{alpha}]\nsweep: {{task: perceptron, {keys}}}")
        peak = measure(program, "run", sweep, "--overwrite", "--quiet", "--keep-state").peak_bytes
        predicted = json_from(program, "check", sweep, "--json", "--keep-state")["memory_bytes"]
        show(
            f"memory over check's ({keys.split(',')[0]})",
            f"{peak / MIB:.0f} MiB, {peak / predicted:.2f}",
        )


def life_of_a_file(program: Path, sweep: Path, title: str, *launcher: str) -> None:
    commands: dict[str, tuple[str | Path, ...]] = {
        "run": (*launcher, program, "run", sweep, "--overwrite", "--quiet"),
        "resume": (program, "run", sweep, "--quiet"),
        "status": (program, "status", "sweep.h5"),
        "summary": (program, "summary", "sweep.h5"),
    }
    for name, command in commands.items():
        usage = measure(*command)
        show(f"{title}: {name}", f"{usage.seconds:.2f} s, {usage.peak_bytes / MIB:.0f} MiB")


def scale(build: Path) -> None:
    """The walk's theory and steps cost next to nothing, which leaves the bookkeeping."""
    for points in (1000, 10_000):
        grid = f"{{task: walk, N: 10, q0: {{from: 0, to: 0.5, points: {points}}}}}"
        sweep = write_sweep(f"replicas: 100\nalpha: [0, 0.5, 1]\nsweep: {grid}")
        life_of_a_file(build / "learnsweep", sweep, f"{points:,} points x 100 replicas")


def against_release(build: Path) -> None:
    """Each command on 10,000 points. LEARNSWEEP_RELEASE may name a program to compare with."""
    release = os.environ.get("LEARNSWEEP_RELEASE")
    programs = [*([Path(release)] if release else []), build / "learnsweep"]
    times = "alpha: {from: 0, to: 1, points: 11}"
    hebb = "task: perceptron, learner: hebb, N: 10"
    etas = "eta: {from: 0.1, to: 1, points: 5000}"
    sweeps = {
        "one shape": f"replicas: 16\n{times}\nsweep: {{{hebb}, {etas}, noise: [0, 0.1]}}",
        "alternating": f"replicas: 4\n{times}\nrecord: [weights]\nsweep: "
        f"{{task: perceptron, learner: hebb, {etas}, N: [2, 8]}}",
        "irregular": f"{times}\nsweep:\n"
        + "".join(
            f"  - {{{hebb}, eta: [{i + 1}, {i + 1.5}], replicas: {replicas}}}\n"
            for i, replicas in enumerate(random.Random(1).choices([4, 8, 16, 32], k=5000))
        ),
    }
    for title, text in sweeps.items():
        sweep = write_sweep(text)
        seconds: dict[str, list[float]] = {}
        for program in programs:
            run = (program, "run", sweep, "--quiet", "--no-theory")
            best: dict[str, float] = {}
            for _ in range(2):
                taken = {
                    "run": measure(*run, "--overwrite").seconds,
                    "nothing to do": measure(*run).seconds,
                    "status": measure(program, "status", "sweep.h5").seconds,
                    "status --verify": measure(program, "status", "sweep.h5", "--verify").seconds,
                    "summary": measure(program, "summary", "sweep.h5").seconds,
                    **seconds_to_read("sweep.h5"),
                    "MiB": Path("sweep.h5").stat().st_size / MIB,
                    "extend": measure(*run, "--set=noise=0.7", "--set=eta=3").seconds,
                }
                best = {name: min(value, best.get(name, value)) for name, value in taken.items()}
            for name, value in best.items():
                seconds.setdefault(name, []).append(value)
        for name, values in seconds.items():
            show(f"{title}: {name}", " -> ".join(f"{value:.3f}" for value in values))


def seconds_to_read(path: str) -> dict[str, float]:
    start = time.monotonic()
    with learnsweep.open(path) as ds:
        opened = time.monotonic()
        ds.eg.load()
        return {"learnsweep.open": opened - start, "reading eg": time.monotonic() - opened}


def reading(build: Path) -> None:
    axis = "{from: 0.1, to: 1, points: 100}"
    grid = f"{{task: perceptron, learner: hebb, N: 100, eta: {axis}, noise: {axis}, q0: {axis}}}"
    usage = measure(build / "learnsweep", "check", write_sweep(f"alpha: [1]\nsweep: {grid}"))
    show("check on a million points", f"{usage.seconds:.0f} s, {usage.peak_bytes / MIB:.0f} MiB")


def large_file(build: Path) -> None:
    grid = "{task: perceptron, learner: hebb, N: 1000, eta: {from: 0.1, to: 2, points: 100}}"
    sweep = write_sweep(f"replicas: 2100\nalpha: {{from: 0, to: 1, points: 1001}}\nsweep: {grid}")
    life_of_a_file(build / "learnsweep", sweep, "a large file", *MPIRUN, "2")
    show("its size", f"{Path('sweep.h5').stat().st_size / 1e9:.2f} GB")


def master(build: Path) -> None:
    subprocess.run([*MPIRUN, "2", build / "scaling_benchmark"], check=True)


def survey(build: Path) -> None:
    subprocess.run([build / "survey"], check=True)


PARTS: dict[str, Callable[[Path], None]] = {
    "kernels": kernels,
    "numba": against_numba,
    "everyday": everyday_work,
    "drawn": drawn_timings,
    "ratios": against_each_other,
    "survey": survey,
    "runs": runs,
    "networks": networks,
    "students": wide_students,
    "updates": updates,
    "shells": shells,
    "until": until,
    "scale": scale,
    "commands": against_release,
    "reading": reading,
    "large-file": large_file,
    "master": master,
    "data": data_memory,
    "wheel": wheel_speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    build = arguments.build.resolve()
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(dir=build) as folder:
            os.chdir(folder)
            PARTS[name](build)
            os.chdir(build)


if __name__ == "__main__":
    main()
