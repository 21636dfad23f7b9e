"""AVX2, AVX-512 and 64-bit ARM give the same bits. ARM is emulated."""

import json
import math
import operator
import platform
import re

import pytest
from drawn import draw
from installing import call
from processors import (
    WIDE,
    build_probe_for_arm,
    can_emulate_arm,
    has_avx512,
    jobs,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="compares with x86-64"),
]

DRAWS = 150
#: The emulator is slow, so it gets only what takes this long without it.
SECONDS_FOR_QEMU = 3
needs_avx512 = pytest.mark.skipif(not has_avx512(), reason="needs AVX-512")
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


def results_in(printed):
    """Each case's digests, and the seconds that it took."""
    found = re.findall(r"^point (\S+) (done=.*) microseconds=(\d+)$", printed, re.M)
    return {name: (digests, int(time) / 1e6) for name, digests, time in found}


def write_cases(names, folder):
    lines = cases()
    path = folder / "points.txt"
    path.write_text("".join(f"{lines[name]}\n" for name in names))
    return path


def affordable(results, seconds):
    """The larger points, and the quickest drawn ones that take so long together on this machine."""
    chosen = [name for name in results if name.startswith("larger")]
    for name in sorted(results.keys() - chosen, key=lambda name: results[name][1]):
        seconds -= results[name][1]
        if seconds > 0:
            chosen.append(name)
    return {name: results[name][0] for name in chosen}


def alike_but_for_the_c_library(first, second):
    """Its erfc and hypot, which some recorded errors take, round differently on ARM."""
    (*states, _, size), (*other_states, _, other_size) = first.split(), second.split()
    sizes = [float.fromhex(text.removeprefix("size=")) for text in (size, other_size)]
    return states == other_states and math.isclose(*sizes, rel_tol=1e-13)


def expect_the_same(printed, expected, alike=operator.eq):
    found = {name: digests for name, (digests, _) in results_in(printed).items()}
    lines = cases()
    unlike = [
        f"{lines[name]}\n  {found.get(name)}\n  {digests}"
        for name, digests in expected.items()
        if name not in found or not alike(found[name], digests)
    ]
    print(f"{len(unlike)} of {len(expected)} cases differ")
    assert not unlike, "\n".join(unlike)


@pytest.fixture(scope="module")
def build(program_path):
    folder = program_path.parent
    if not (folder / f"learnsweep-{WIDE}").exists():
        pytest.skip("needs the default build")
    call("cmake", "--build", folder, "--parallel", jobs(), "--target", "bits_probe")
    return folder


@pytest.fixture(scope="module")
def with_avx2(build, tmp_path_factory):
    points = write_cases(cases(), tmp_path_factory.mktemp("avx2"))
    results = results_in(call(build / "bits_probe", points))
    # The reduced engine refuses some points, but the full one serves all.
    for name in cases():
        assert "reduced" in name or not results[name][0].startswith("done=0")
    return results


@pytest.mark.skipif(not can_emulate_arm(), reason="needs a cross-compiler and qemu-user")
def test_arm_gives_the_bits_of_avx2(build, with_avx2, tmp_path):
    expected = affordable(with_avx2, SECONDS_FOR_QEMU)
    probe = build_probe_for_arm(build)
    printed = call("qemu-aarch64", probe, write_cases(expected, tmp_path))
    expect_the_same(printed, expected, alike_but_for_the_c_library)


@needs_avx512
def test_avx512_gives_the_bits_of_avx2(build, with_avx2, tmp_path):
    expected = affordable(with_avx2, math.inf)
    expect_the_same(call(build / f"bits_probe-{WIDE}", write_cases(expected, tmp_path)), expected)


@needs_avx512
def test_a_whole_run_with_avx512_gives_the_same_results_and_theory(build, learnsweep):
    summaries = []
    for level in ("x86-64-v3", WIDE):
        learnsweep("run", learnsweep.write(f"{level}.yaml", SWEEP), env={"LEARNSWEEP_ISA": level})
        summaries.append(learnsweep("summary", f"{level}.h5").stdout)
        runs = json.loads(learnsweep("status", f"{level}.h5", "--json").stdout)["runs"]
        assert [run["instruction_set"] for run in runs] == [level]
    assert summaries[0] == summaries[1]
