"""The worked examples of docs/extending.md, compiled against the installed package."""

import contextlib
import json

import numpy as np
import pytest
import xarray
from conftest import ROOT, Program
from installing import build_against
from runs import Results, planned
from scipy import integrate, special

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture(scope="module")
def built(prefix, program_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    build_against(prefix, prefix / "share/doc/learnsweep/examples", folder, program_path.parent)
    return folder


def program_after_its_sweep(built, name):
    with contextlib.closing(Program(built / name, built)) as program:
        program("run", EXAMPLES / f"{name}.yaml")
        yield program


@pytest.fixture(scope="module")
def margin(built):
    yield from program_after_its_sweep(built, "margin")


@pytest.fixture(scope="module")
def cauchy(built):
    yield from program_after_its_sweep(built, "cauchy")


@pytest.fixture(scope="module")
def blended(built):
    yield from program_after_its_sweep(built, "blended")


@pytest.fixture(scope="module")
def averaged(built):
    yield from program_after_its_sweep(built, "averaged")


def points(program, name):
    data = xarray.load_dataset(program.folder / name, engine="h5netcdf")
    return [data.isel(point=index) for index in range(data.sizes["point"])]


def expect_mean_on_flow(point, name):
    """Within 4 standard errors, and 1/N for the finite size."""
    sample = point[name][:, 1:]
    error = sample.std("replica", ddof=1) / np.sqrt(point.sizes["replica"])
    gap = abs(sample.mean("replica") - point[f"theory_{name}"][1:])
    assert (gap < 4 * error + 1 / point.N).all(), point


def margin_flow(kappa, alphas):
    """r and q, from the averages over h in closed form and over b > 0 by quadrature."""

    def density(x):
        return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)

    def drift(_, state):
        r, q = state
        p = np.sqrt(q - r * r)

        def increments(b):
            t = (kappa - r * b) / p
            learnt = special.ndtr(t)
            field = r * b * learnt - p * density(t)
            return 2 * density(b) * np.array([b * learnt, 2 * field + learnt])

        return integrate.fixed_quad(increments, 0, 9, n=200)[0]

    return integrate.solve_ivp(drift, (0, alphas[-1]), [0, 1], t_eval=alphas, rtol=1e-10).y


@pytest.mark.parametrize("name", ["margin", "cauchy", "blended", "averaged"])
def test_the_manual_shows_the_whole_of_a_short_file(name):
    source = (EXAMPLES / f"{name}.cpp").read_text()
    assert source.count("\n") < 60
    assert source in (ROOT / "docs/extending.md").read_text()


def test_the_rule_and_its_key_are_listed_and_checked(margin):
    assert "kappa" in margin("models").stdout
    sweep = EXAMPLES / "margin.yaml"
    assert "kappa" in margin("check", sweep, "--set", "kappa=-1", expect=2).stderr
    assert "Did you mean kappa" in margin("check", sweep, "--set", "kapa=1", expect=2).stderr
    assert "kappa" in margin("summary", "margin.h5").stdout.partition("\n")[0]
    assert str(margin.path) in margin("submit", sweep, "--dry-run").stdout


def test_the_rule_gets_its_flow(margin):
    for point in points(margin, "margin.h5"):
        r, q = margin_flow(float(point.kappa), point.alpha.values)
        np.testing.assert_allclose(point.theory_r, r, atol=1e-5)
        np.testing.assert_allclose(point.theory_q, q, atol=1e-5)


def test_both_engines_follow_the_flow_and_the_variances(margin):
    replicas = 1024
    margin("run", EXAMPLES / "margin.yaml", "-o", "many.h5", "--set", f"replicas={replicas}")
    results = points(margin, "many.h5")
    assert {point.engine.item() for point in results} == {"full", "reduced"}
    for point in results:
        for name in ("q", "r", "eg"):
            expect_mean_on_flow(point, name)
            variance = point.N * point[name][:, 1:].var("replica", ddof=1)
            tolerance = 4 * np.sqrt(2 / replicas)
            np.testing.assert_allclose(variance, point[f"theory_var_{name}"][1:], rtol=tolerance)


def test_the_rule_passes_the_audit(margin):
    audited = json.loads(margin("audit", EXAMPLES / "margin.yaml", "--json").stdout)["points"]
    assert len(audited) == 4
    for point in audited:
        assert [point[name]["holds"] for name in ("lipschitz", "drift", "growth")] == [True] * 3


def test_ranks_give_the_same_bits(margin):
    margin("run", EXAMPLES / "margin.yaml", "-o", "ranks.h5", ranks=3)
    Results(margin.folder / "ranks.h5").assert_equals(Results(margin.folder / "margin.h5"))


@pytest.mark.parametrize(
    ("name", "key", "engine", "size"),
    [
        ("margin", "kappa=0.5", "full", 10_000),
        ("margin", "kappa=0.5", "reduced", 4_000_000),
        ("blended", "mix=0.2", "full", 10_000),
        ("blended", "mix=0.2", "reduced", 4_000_000),
        ("averaged", "eta=2", "full", 10_000),
    ],
)
def test_the_rules_survive_stops(request, name, key, engine, size):
    program = request.getfixturevalue(name)
    changes = (
        f"engine={engine}",
        f"N={size}",
        "replicas=1",
        f"learner={name}",
        key,
        "alpha=[0, 2]",
    )
    run = ("run", EXAMPLES / f"{name}.yaml", *(f"--set={change}" for change in changes), "-o")
    whole, pieces = (program.folder / f"{name}-{engine}-{kind}.h5" for kind in ("whole", "pieces"))
    program(*run, whole)
    resumed, limit, code = 0, 0.01, 75
    while code == 75:
        result = program(*run, pieces, "--time-limit", f"{limit}s", expect=None)
        resumed, limit, code = resumed + planned(result)[1], 1.3 * limit, result.returncode
    assert code == 0
    assert resumed > 0
    Results(pieces).assert_equals(Results(whole))


def test_the_committee_rule_is_sgd_without_its_mix_on_both_engines(blended):
    results = points(blended, "blended.h5")
    for engine in ("reduced", "full"):
        plain, mixed, sgd = (point for point in results if point.engine == engine)
        assert (plain.mix, mixed.mix, sgd.learner) == (0, 0.2, "sgd")
        np.testing.assert_allclose(plain.Q, sgd.Q, atol=1e-11)
        assert abs(mixed.Q - sgd.Q).max() > 0.01
        assert mixed.theory_eg.isnull().all()
        assert "not known accurately" in mixed.theory_note.item()


def test_the_engines_agree_on_the_committee_rule(blended):
    reduced, full = (point.eg[:, 1:] for point in points(blended, "blended.h5") if point.mix > 0)
    error = np.sqrt((reduced.var("replica") + full.var("replica")) / full.sizes["replica"])
    assert (abs(reduced.mean("replica") - full.mean("replica")) < 4 * error).all()


def test_the_committee_rule_passes_the_audit(blended):
    changes = ("--set=learner=blended", "--set=mix=0.2", "--set=engine=auto")
    [point] = json.loads(blended("audit", EXAMPLES / "blended.yaml", *changes, "--json").stdout)[
        "points"
    ]
    assert [point[name]["holds"] for name in ("lipschitz", "drift", "growth")] == [True] * 3


def test_the_likelihood_serves_as_a_teacher(cauchy):
    (hebb,) = (point for point in points(cauchy, "cauchy.h5") if point.learner == "hebb")
    signal = np.sqrt(2 / np.pi) * special.erfcx(0.5 / np.sqrt(2))  # E[y b]
    np.testing.assert_allclose(hebb.theory_r, signal * hebb.alpha, rtol=1e-6)
    expect_mean_on_flow(hebb, "r")


def test_the_bayesian_learners_are_calibrated_with_the_likelihood(cauchy):
    """A learner with the true likelihood and prior has r = q = 1 - c."""
    results = [point for point in points(cauchy, "cauchy.h5") if point.model == "cauchy"]
    assert {point.learner.item() for point in results} == {"bayes", "bayes-scalar"}
    for point in results:
        excess = (point.r - point.q)[:, -1]
        assert abs(excess.mean()) < 4 * excess.std() / np.sqrt(excess.size)
        assert point.r[:, -1].mean() > 0.4
        if point.learner == "bayes-scalar":
            np.testing.assert_allclose(point.theory_r, point.theory_q, atol=1e-6)
            np.testing.assert_allclose(point.theory_r, 1 - point.theory_c, atol=1e-6)
            expect_mean_on_flow(point, "eg")


def test_the_own_state_is_the_mean_of_the_perceptrons_weights(averaged):
    """r is linear in the weights, and both learners see the same examples."""
    changes = ("--set=alpha={from: 0, to: 2, points: 101}", "--set=r0=0.2", "--set=replicas=3")
    averaged("run", EXAMPLES / "averaged.yaml", *changes, "-o", "steps.h5")
    mean, last = points(averaged, "steps.h5")
    np.testing.assert_allclose(mean.r, last.r.cumsum("alpha") / (last.step + 1), atol=1e-13)
    np.testing.assert_allclose(mean.eg, np.arccos(mean.r / np.sqrt(mean.q)) / np.pi, atol=1e-13)
    mean, last = (point.eg[:, -1].mean() for point in points(averaged, "averaged.h5"))
    assert mean < last / 2


def test_the_own_state_goes_on_to_later_times(averaged):
    run = ("run", EXAMPLES / "averaged.yaml", "--keep-state", "-o", "later.h5")
    averaged(*run, "--set=alpha=[0, 5]")
    assert planned(averaged(*run)) == (64, 64)
    Results(averaged.folder / "later.h5").assert_equals(Results(averaged.folder / "averaged.h5"))
