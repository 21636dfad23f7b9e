"""The rules by which tools/reproduce judges, and its command."""

import math
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from reproduction import __main__ as command
from reproduction import claims, committees, extrapolation, integrals, later, plateau, structured
from reproduction.claims import Measured
from scipy import integrate, special
from system.conftest import ROOT


@pytest.mark.parametrize(
    ("found", "agrees"),
    [
        (Measured(2.03, 0.01), True),
        (Measured(2.05, 0.01), False),
        (Measured(1.95, 0.01), False),
        (Measured(2, math.inf), False),
        (claims.mean([2, 2, math.nan]), False),
        (claims.mean([2, 2, math.inf]), False),
    ],
)
def test_agreement_is_four_standard_errors(found, agrees):
    assert claims.equals("", "", 2, found).agrees is agrees


def test_the_tolerance_is_shown_as_a_share_of_the_prediction():
    assert claims.equals("", "", 2, Measured(2, 0.01)).tolerance == "2%"


def test_ranges_and_identities_give_no_benefit_of_the_doubt():
    assert claims.between("", "", 0, 1, Measured(0.5, 0.1)).agrees
    assert not claims.between("", "", 0, 1, Measured(0.9, 0.1)).agrees
    assert not claims.exact("", "", [0, math.nan], 1e-9).agrees


def test_predictions_by_quadrature():
    assert integrals.fisher_information(0.5) == pytest.approx(1.260226, rel=1e-6)
    assert integrals.noise_free_limit() == pytest.approx(0.4417, rel=1e-4)
    assert integrals.full_covariance_limit() == pytest.approx(0.597163, abs=5e-7)
    assert integrals.first_posterior(lambda h: h > 0) == pytest.approx(
        (1 / math.pi, 1 - 1 / math.pi)
    )
    limit = integrals.unaware_of_flips(0.5, 0.1)
    found = (limit.length, limit.a["along"], limit.b["along"], limit.a["across"], limit.b["across"])
    assert found == pytest.approx((0.4833602, 1.224352, 1.989424, 1.932847, 1.932847), rel=1e-6)


def test_extrapolation_removes_the_corrections_and_keeps_a_nan():
    t = np.geomspace(300, 50_000, 10)
    curve = 2 + (3 * np.log(t) ** 2 - 5 * np.log(t) + 7) / t
    broken = np.where(t == t[3], np.nan, curve)
    found = extrapolation.limits(t, np.stack([curve, broken]), logarithms=2, weights=t)
    assert found == pytest.approx([2, np.nan], rel=1e-10, nan_ok=True)


def test_a_line_through_two_sizes():
    points = [Measured(1, 0.4), Measured(4, 0.075)]
    intercept, _ = extrapolation.straight_line(1 / np.array([10, 40]), points)
    assert (intercept.value, intercept.error) == pytest.approx((5, 0.5 / 3))


def scatter_over_error(measurements, truth):
    return np.sqrt(np.mean([((m.value - truth) / m.error) ** 2 for m in measurements]))


def test_the_extrapolated_error_allows_for_correlated_times():
    t, trials = np.geomspace(300, 50_000, 10), 1000
    steps = np.random.default_rng(1).normal(size=(trials, 96, t.size))
    running_means = 2 + np.cumsum(steps * np.sqrt(np.diff(t, prepend=0)), axis=-1) / t
    found = [claims.mean(extrapolation.limits(t, runs, 2, t)) for runs in running_means]
    assert scatter_over_error(found, 2) == pytest.approx(1, abs=4 / math.sqrt(2 * trials))


def test_the_escape_slope_and_its_error_with_runs_that_never_escape():
    sizes, rate, trials = [200, 800, 3200], 0.08, 1000
    seeds = np.random.default_rng(1).normal(size=(trials, len(sizes), 1000))
    times = -np.log(np.abs(seeds) / np.sqrt(sizes)[:, None]) / rate
    times[times > 60] = np.inf
    by_size = ([committees.early_mean(runs) for runs in trial] for trial in times)
    found = [extrapolation.straight_line(np.log(sizes), points)[1] for points in by_size]
    ratio = scatter_over_error(found, 1 / (2 * rate))
    assert ratio == pytest.approx(1, abs=4 / math.sqrt(2 * trials))


def test_the_committee_flow_is_the_mean_step_of_the_rule():
    eta, teachers = 1.5, np.eye(4)[:2]
    students = np.array([[0.5, 0.2, 0.4, 0], [-0.1, 0.3, 0.2, 0.6]])
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    grid = np.indices([nodes.size] * 4).reshape(4, -1)
    x, share = nodes[grid], (weights / weights.sum())[grid].prod(axis=0)
    h, b = students @ x, teachers @ x
    error = (special.erf(b / math.sqrt(2)) - special.erf(h / math.sqrt(2))).sum(axis=0)
    force = eta * error * math.sqrt(2 / math.pi) * np.exp(-h * h / 2)
    dq, dr = (share * force) @ (h + force).T + (share * h) @ force.T, (share * force) @ b.T

    def packed(q, r):
        return np.concatenate([q[np.triu_indices(2)], r.ravel()])

    state = packed(students @ students.T, students @ teachers.T)
    assert plateau.flow(state, eta) == pytest.approx(packed(dq, dr), abs=1e-7)


def test_the_plateau_has_one_unstable_direction():
    first, second, *_ = plateau.eigenvalues(1.5)
    assert first == pytest.approx(0.0764, abs=5e-5)
    assert second < 0


def test_the_flow_and_the_error_with_a_graded_teacher():
    eta, teachers = 0.7, np.diag([0.6, 0.9, 1.2])
    students = np.array([[0.5, 0.2, 0.4], [-0.1, 0.3, 0.2]])
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    grid = np.indices([nodes.size] * 3).reshape(3, -1)
    x, share = nodes[grid], (weights / weights.sum())[grid].prod(axis=0)
    h, b = students @ x, teachers @ x
    error = special.erf(b / math.sqrt(2)).sum(axis=0) - special.erf(h / math.sqrt(2)).sum(axis=0)
    force = eta * error * math.sqrt(2 / math.pi) * np.exp(-h * h / 2)
    state = students @ students.T, students @ teachers.T, teachers @ teachers.T
    dq, dr = plateau.overlap_rates(*state, eta)
    assert dq == pytest.approx((share * force) @ (h + force).T + (share * h) @ force.T, abs=1e-7)
    assert dr == pytest.approx((share * force) @ b.T, abs=1e-7)
    assert plateau.error(*state) == pytest.approx(share @ error**2 / 2, abs=1e-7)


@pytest.mark.parametrize(("eta", "noise"), [(0.05, 1), (0.2, 0)])
def test_the_overlap_of_phase_retrieval_solves_its_flow(eta, noise):
    def rate(_, r):
        return eta * r * (4 * (1 - 6 * eta) * (1 - r**2) - 2 * eta * noise**2)

    path = integrate.solve_ivp(rate, (0, 20), [0.3], rtol=1e-10, atol=1e-12)
    assert later.retrieval_overlap(path.t, 0.3, eta, noise) == pytest.approx(path.y[0], rel=1e-7)


def test_crossing_times_take_the_first_crossing_and_keep_a_failure():
    curves = np.array([[0, 0.25, 0.75, 0.1], [0, 0.1, 0.2, 0.3], [0, 1, np.nan, np.nan], [1] * 4])
    found = later.crossing_times(np.arange(4.0), curves, 0.5)
    assert found == pytest.approx([1.5, np.inf, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize("shared", [0, 1])
def test_the_power_and_its_error_with_and_without_shared_random_numbers(shared):
    sizes, trials, random = 100.0 * 2 ** np.arange(5), 1000, np.random.default_rng(1)
    noise = random.normal(size=(trials, 5, 512)) + shared * random.normal(size=(trials, 1, 512))
    times = (sizes * np.exp(-1.5 / np.sqrt(sizes)))[:, None] * (1 + 0.2 * noise)
    found = [later.power(sizes, trial) for trial in times]
    assert scatter_over_error(found, 2) == pytest.approx(1, abs=4 / math.sqrt(2 * trials))
    times[0, 0, 0] = np.nan
    assert not claims.equals("", "", 2, later.power(sizes, times[0])).agrees


def test_the_error_of_a_ratio_of_correlated_means():
    trials = 1000
    own, shared = np.random.default_rng(1).normal(size=(2, trials, 256))
    found = [later.ratio(a, b) for a, b in zip(10 + own + shared, 20 + 3 * shared, strict=True)]
    assert scatter_over_error(found, 0.5) == pytest.approx(1, abs=4 / math.sqrt(2 * trials))


def test_the_exact_curve_over_shells_is_the_mean_of_plain_sgd():
    counts, j = structured.shells_of(12, 3)
    assert counts.tolist() == [2, 3, 7]
    gains, powers = 0.5 * j**-1.5 / (counts @ j**-1.5), j**-2
    shares = structured.mean_shares(counts, powers)
    predicted = structured.exact_curve(counts, gains, shares, [0, 5, 20])

    # In whitened coordinates, where each component has a rate of its own.
    random, shell = np.random.default_rng(1), np.repeat(np.arange(3), counts.astype(int))
    error = random.normal(size=(20_000, 12)) * np.sqrt(powers[shell])
    error /= np.linalg.norm(error, axis=1, keepdims=True)
    found = []
    for x in random.normal(size=(20, *error.shape)):
        error -= gains[shell] * x * (error * x).sum(axis=1, keepdims=True)
        found.append(claims.mean((error**2).sum(axis=1) / 2))
    assert predicted[0] == pytest.approx(0.5)
    assert claims.equals("", "", predicted[1], found[4]).agrees
    assert claims.equals("", "", predicted[2], found[19]).agrees


def test_the_best_xor_error_is_that_of_the_nearest_centre():
    own, other = np.random.default_rng(1).normal(size=(2, 400_000))
    found = claims.mean(np.abs(own + 3) < np.abs(other))
    assert claims.equals("", "", structured.best_xor_error(3), found).agrees


def test_each_table_goes_to_its_own_place_in_the_manual(tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    page = shutil.copy(ROOT / "docs/reproduction.md", tmp_path / "docs")
    monkeypatch.setattr(command, "ROOT", tmp_path)
    tables = command._tables({title: [] for title in command.SECTIONS})
    command._update_docs(tables, [])
    text = (tmp_path / page).read_text()
    assert len(tables) == 2
    for name, table in tables.items():
        assert f"<!-- {name} -->\n\n{table}\n<!-- end of {name} -->" in text
    assert all(text.count(f"**{title}**") == 1 for title in command.SECTIONS)
    assert "### Forgetting" in text


def test_the_command_resumes_and_fails_on_a_disagreement(program_path, tmp_path):
    for part in ("tools/python/reproduction", "jobs/sweeps"):
        shutil.copytree(ROOT / part, tmp_path / part)

    def reproduce():
        options = ("--only", "posterior is exact", "--program", program_path)
        return subprocess.run(
            [sys.executable, "-m", "reproduction", *options],
            env=os.environ | {"PYTHONPATH": str(tmp_path / "tools/python")},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    first = reproduce()
    assert first.returncode == 0, first.stderr
    assert first.stdout.endswith("2 of 2 claims agree.\n")

    untouched = tmp_path / "build/reproduction/opper-linear.h5"
    os.link(untouched, tmp_path / "earlier.h5")
    sweep = tmp_path / "jobs/sweeps/opper-one-step.yaml"
    wider_prior = sweep.read_text().replace("    N: 2\n", "    N: 2\n    prior_variance: 1.001\n")
    sweep.write_text(wider_prior)
    second = reproduce()
    assert second.returncode == 1, second.stderr
    assert second.stdout.count("**NO**") == 1
    assert untouched.samefile(tmp_path / "earlier.h5")
