"""AVX2, AVX-512 and 64-bit ARM give the same bits. Processors that are missing are emulated."""

import json
import math
import platform
import re

import pytest
from drawn import draw
from installing import call
from processors import (
    WIDE,
    build_probe_for_arm,
    can_emulate_arm,
    can_emulate_avx512,
    has_avx512,
    jobs,
    run_with_avx512,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="compares with x86-64"),
]

DRAWS = 150
#: One replica, few and many take different paths. Eleven leave a register partly idle.
REPLICAS = (1, 3, 11)

PERCEPTRON = {"task": "perceptron", "noise": 0.2, "N": 100}
NETWORK = {"task": "committee", "learner": "network", "M": 2, "eta": 0.05, "q0": 0.5}
TYPED = {"model": "formula", "log_likelihood": "-softplus(-2*y*h)"}
LARGER = [
    *(PERCEPTRON | {"learner": "bayes", "N": size} for size in (20, 50, 100, 300)),
    *(PERCEPTRON | {"learner": "bayes", "N": 12} | own for own in (TYPED, {"task": "logistic"})),
    *(
        NETWORK | {"K": units, "N": size, "activation": activation}
        for units, activation in ((8, "erf"), (32, "relu"), (100, "erf"))
        for size in (20, 100, 300)
    ),
    *(
        learner | own
        for learner in (
            PERCEPTRON | {"learner": "sgd", "eta": 0.3, "N": 203},
            NETWORK | {"K": 8, "N": 100, "activation": "relu"},
        )
        for own in (
            {"batch": 16},
            {"optimiser": "adam", "eta": 0.01},
            {"pool": 0.2},
            {"inputs": "binary"},
            {"inputs": "student-t", "dof": 5},
        )
    ),
]

# With theory, whose averages use the wide code too.
SWEEP = """
replicas: 9
alpha: [0, 0.5]
sweep:
  - {task: [perceptron, logistic], noise: 0.3, learner: [hebb, sgd, bayes-scalar, bayes], N: 20}
  - {task: committee, learner: network, K: 2, M: 2, activation: [erf, relu], N: 20,
     start: exact, q0: 0.5, r0: 0.1}
  - {task: linear, learner: formula, rule: tanh(y - h), inputs: [gaussian, binary], N: 20}
"""


def field(key, value, size):
    """As the sweep's reader would hand it to the catalogue."""
    if isinstance(value, list):
        value = json.dumps(value, separators=(",", ":"))
    elif isinstance(value, str) and key in ("batch", "momentum", "eta"):
        value = eval(value, {"N": size, "ceil": math.ceil})
    return f'{key}="{value}' if isinstance(value, str) else f"{key}={value}"


def cases():
    """The probe's lines, by name. Data files are left out, since they need HDF5."""
    drawn = {f"drawn{seed}": draw(seed).keys for seed in range(DRAWS)}
    points = [(name, keys, 2) for name, keys in drawn.items() if keys["task"] != "data"]
    points += [(f"larger{n}", keys, 0.5) for n, keys in enumerate(LARGER)]
    lines = {}
    for number, (name, keys, alpha) in enumerate(points):
        for turn, engine in enumerate(("full", "reduced")):
            # Each engine's usual count, and another in turn.
            for replicas in {REPLICAS[(number + turn) % 3], 1 if engine == "full" else 11}:
                fields = [field(*item, keys["N"]) for item in (keys | {"engine": engine}).items()]
                case = f"{name}-{engine}-{replicas}"
                lines[case] = "\t".join([case, str(replicas), str(alpha), *fields])
    return lines


def digests(printed):
    return dict(re.findall(r"^point (\S+) (done=.*)$", printed, re.M))


@pytest.fixture(scope="module")
def build(program_path):
    folder = program_path.parent
    if not (folder / f"learnsweep-{WIDE}").exists():
        pytest.skip("needs the default build")
    call("cmake", "--build", folder, "--parallel", jobs(), "--target", "bits_probe")
    return folder


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    path = tmp_path_factory.mktemp("bits") / "points.txt"
    path.write_text("\n".join(cases().values()) + "\n")
    return path


@pytest.fixture(scope="module")
def with_avx2(build, points):
    found = digests(call(build / "bits_probe", points))
    # The reduced engine refuses some points, but every point must run on one engine or the other.
    ran = {name.partition("-")[0] for name, text in found.items() if not text.startswith("done=0")}
    assert ran == {name.partition("-")[0] for name in cases()}
    return found


def expect_the_same(found, expected):
    lines = cases()
    unlike = [
        f"{lines[name]}\n  {found.get(name)}\n  {expected.get(name)}"
        for name in lines
        if found.get(name) != expected.get(name)
    ]
    assert not unlike, f"{len(unlike)} of {len(expected)} differ:\n" + "\n".join(unlike)


@pytest.mark.skipif(not can_emulate_arm(), reason="needs a cross-compiler and qemu-user")
def test_arm_gives_the_bits_of_avx2(build, points, with_avx2):
    expect_the_same(digests(call("qemu-aarch64", build_probe_for_arm(build), points)), with_avx2)


needs_avx512 = pytest.mark.skipif(
    not (has_avx512() or can_emulate_avx512()), reason="needs AVX-512, or Bochs"
)


@needs_avx512
def test_avx512_gives_the_bits_of_avx2(build, points, with_avx2, tmp_path):
    files = [build / f"bits_probe-{WIDE}", points]
    printed = run_with_avx512(f"./bits_probe-{WIDE} points.txt", files, tmp_path)
    expect_the_same(digests(printed), with_avx2)


@needs_avx512
def test_the_program_takes_up_avx512_and_gives_the_same_results(build, learnsweep, tmp_path):
    sweep = tmp_path / "sweep.yaml"
    sweep.write_text(SWEEP)
    script = f"""
        ./learnsweep --version; echo ====
        LEARNSWEEP_ISA=x86-64-v3 ./learnsweep --version; echo ====
        ./learnsweep run sweep.yaml --threads 1 >log 2>&1 || cat log
        ./learnsweep summary sweep.h5 2>log; echo ====
        ./learnsweep status sweep.h5 --json; echo ====
        cp learnsweep front; cp bits_probe-{WIDE} front-{WIDE}
        ./front --version; echo ====
        LEARNSWEEP_ISA={WIDE} ./front --version 2>&1; echo exit $?
    """
    programs = [build / name for name in ("learnsweep", f"learnsweep-{WIDE}", f"bits_probe-{WIDE}")]
    printed = run_with_avx512(script, [*programs, sweep], tmp_path / "wide")
    chosen, held, summary, status, beside_another, refused = printed.split("====\n")
    assert f"instruction set: {WIDE}" in chosen
    assert "instruction set: x86-64-v3" in held
    assert [run["instruction_set"] for run in json.loads(status)["runs"]] == [WIDE]
    assert "instruction set: x86-64-v3" in beside_another
    assert "is from another build" in refused and refused.endswith("exit 2\n")
    learnsweep("run", sweep, "-o", "avx2.h5", env={"LEARNSWEEP_ISA": "x86-64-v3"})
    assert summary == learnsweep("summary", "avx2.h5").stdout
