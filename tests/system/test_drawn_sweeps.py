"""Points that nobody chose: the engines, a direct test and the theory must all agree."""

import json

import direct
import h5py
import numpy as np
import pytest
from drawn import DATA_FEATURES, OFFLINE, POSTERIOR, draw, write_tables
from runs import DONE
from scipy import stats

QUICK, ALL = 36, 500
ERRORS = 4.5
#: Two samples of one distribution look more unlike than this once in so many comparisons.
CHANCE = 1e-6
TESTS = 200_000


def is_slow(seed):
    """A flow for several classes takes seconds."""
    keys = draw(seed).keys
    return seed >= QUICK or (direct.has_classes(keys) and "K" not in keys and "file" not in keys)


SEEDS = [pytest.param(n, marks=[pytest.mark.slow] * is_slow(n)) for n in range(ALL)]


@pytest.fixture
def run(learnsweep):
    write_tables(learnsweep.folder)

    def results(name, keys, alpha, replicas, *options, **top):
        sweep = {"replicas": replicas, "alpha": alpha, "sweep": keys} | top
        learnsweep("run", learnsweep.write(f"{name}.yaml", json.dumps(sweep)), *options)
        return h5py.File(learnsweep.folder / f"{name}.h5")

    return results


def text_of(file, name):
    return file[name][0].tobytes().rstrip(b"\0").decode()


def check_on_the_table(file, keys, folder):
    """The two errors together are that on the whole table."""
    with h5py.File(folder / keys["file"]) as data:
        x, y = data["x"][:], data["y"][:]
    h = x @ file["w"][0, 0, -1].reshape(-1, DATA_FEATURES).T
    answers = direct.answers_to(keys, h, *direct.scalars_of(file, 0, -1, h.shape[1]))
    if direct.has_classes(keys):
        errors = direct.mistakes(answers, y)
    elif "real" in keys["file"]:
        errors = (answers - y) ** 2 / 2
    else:
        errors = (1 - np.sign(answers) * y) / 2
    share = keys["test_share"]
    found = share * file["eg"][0, 0, -1] + (1 - share) * file["eg_train"][0, 0, -1]
    assert found == pytest.approx(errors.mean())


def accuracy_of(keys):
    """Test inputs stop at a standard error of 1% here, and all other averages are good to 0.5%."""
    is_wide = keys.get("K", 0) > 32 or keys.get("K", 0) + keys.get("M", 2) > keys["N"]
    return ERRORS * 0.01 if is_wide or direct.has_classes(keys) else 0.005


def check_directly(run, drawn, folder):
    keys = drawn.keys
    if keys["task"] == "walk":
        return
    measure = {} if keys["task"] in ("data", "axis") else {"measure": direct.MEASURES}
    with run(
        "weights", keys, [drawn.alpha], 1, "--no-theory", record=["weights", "features"], **measure
    ) as file:
        if file["status"][0, 0] != DONE or np.isnan(file["eg"][0, 0, -1]):
            stopped = "alpha_stop" in file and np.isfinite(file["alpha_stop"][0, 0])
            assert stopped or text_of(file, "message"), "NaN without a reason"
        elif keys["task"] == "data":
            check_on_the_table(file, keys, folder)
        else:
            found = direct.measured(file, keys, 0, -1, TESTS, np.random.default_rng(1))
            for name, (mean, error) in found.items():
                value = file[name][0, 0, -1]
                if np.isnan(value) and mean == 0:
                    assert "0 for every test input" in text_of(file, "message")
                    continue
                unseen = 0 if name == "size" else 10 / TESTS
                allowed = accuracy_of(keys) * value + ERRORS * error + unseen
                assert value == pytest.approx(mean, abs=allowed), (name, text_of(file, "message"))


def check_engines(run, drawn):
    with run("auto", drawn.keys, [drawn.alpha], 1, "--no-theory") as file:
        if file["engine"][0] == b"full":
            return
    keys = drawn.keys | {"engine": ["full", "reduced"]}
    with run("engines", keys, [drawn.alpha], 256, "--no-theory") as file:
        for name in ("q", "eg"):
            # Rounding must not tell equal values apart, and a run that blew up ranks last.
            values = np.nan_to_num(file[name][:, :, -1], nan=1e30).clip(max=1e30).astype(np.float32)
            assert stats.ks_2samp(*values, method="asymp").pvalue > CHANCE, name


def check_theory(run, drawn):
    """Returns whether there is a theory at the last time."""
    keys, times = drawn.keys | {"N": drawn.large}, [drawn.alpha / 10, drawn.alpha / 3, drawn.alpha]
    has_no_limit = keys["task"] == "data" or {"pool", "latent_size"} & keys.keys()
    if has_no_limit or keys.get("K", 0) > 32 or keys.get("learner") in POSTERIOR + OFFLINE:
        keys = drawn.keys
    replicas = drawn.replicas if keys != drawn.keys else 1
    has_curve = keys["task"] in ("perceptron", "logistic", "linear", "formula")
    if has_curve and keys.get("learner") in ("bayes", "batch-bayes") and "pool" not in keys:
        keys, replicas = keys | {"N": 48}, 32
    with run("theory", keys, times, replicas) as file:
        for name in [n for n in ("q", "eg", "eg_sign") if f"theory_{n}" in file]:
            theory, samples = file[f"theory_{name}"][0], file[name][0]
            if name == "q" and np.isnan(theory).any():
                assert text_of(file, "theory_note"), "no theory, and no reason"
            known = np.isfinite(theory)
            if not known.any():
                continue
            errors = samples.std(axis=0, ddof=1) / np.sqrt(len(samples))
            # The theory is a limit, which a system misses by some 1/N for each unit of time.
            allowed = (
                (0.01 + (5 + drawn.alpha) / keys["N"]) * theory + 1.2 * ERRORS * errors + 1e-12
            )
            gaps = np.abs(samples.mean(axis=0) - theory)
            assert (gaps <= allowed)[known].all(), (name, theory, samples.mean(axis=0), errors)
        return bool(np.isfinite(file["theory_q"][0, -1]))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drawn_point(learnsweep, run, seed, record_property):
    drawn = draw(seed)
    print(drawn)
    check_directly(run, drawn, learnsweep.folder)
    check_engines(run, drawn)
    record_property("has_theory", check_theory(run, drawn))


def test_the_whole_catalogue_is_drawn(learnsweep):
    models = json.loads(learnsweep("models", "--json").stdout)
    points = [draw(seed).keys for seed in range(ALL)]
    from_the_file = {"examples", "labels", "classes", "checksum_of_file"}
    drawn = {key for keys in points for key in keys} | {"engine"} | from_the_file
    assert not {key["name"] for key in models["keys"]} - drawn
    for key, section in (("task", "tasks"), ("learner", "learners"), ("inputs", "inputs")):
        names = {keys.get(key, "gaussian") for keys in points}
        assert not {entry["name"] for entry in models[section]} - names
