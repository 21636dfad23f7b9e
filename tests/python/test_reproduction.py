"""The rules by which tools/reproduce judges, and its command."""

import math
import os
import shutil
import subprocess
import sys

import pytest
from reproduction import claims, integrals
from reproduction.claims import Measured
from system.conftest import ROOT


@pytest.mark.parametrize(
    ("found", "allowance", "agrees"),
    [
        (Measured(2.03, 0.01), 0, True),
        (Measured(2.05, 0.01), 0, False),
        (Measured(1.95, 0.01), 0, False),
        (Measured(2.05, 0.01), 0.01, True),
        (Measured(2, math.inf), 0, False),
        (claims.mean([2, 2, math.nan]), 1, False),
        (claims.mean([2, 2, math.inf]), 1, False),
    ],
)
def test_agreement_is_four_errors_and_the_allowance(found, allowance, agrees):
    assert claims.equals("", "", 2, found, allowance).agrees is agrees


def test_ranges_and_identities_give_no_benefit_of_the_doubt():
    assert claims.between("", "", 0, 1, Measured(0.5, 0.1)).agrees
    assert not claims.between("", "", 0, 1, Measured(0.9, 0.1)).agrees
    assert not claims.exact("", "", [0, math.nan], 1e-9).agrees


def test_predictions_by_quadrature():
    assert integrals.fisher_information(0.5) == pytest.approx(1.260226, rel=1e-6)
    assert integrals.noise_free_limit() == pytest.approx(0.4417, rel=1e-4)
    assert integrals.first_posterior(lambda h: h > 0) == pytest.approx(
        (1 / math.pi, 1 - 1 / math.pi)
    )
    limit = integrals.unaware_of_flips(0.5, 0.1)
    found = (limit.length, limit.a["along"], limit.b["along"], limit.a["across"], limit.b["across"])
    assert found == pytest.approx((0.4833602, 1.224352, 1.989424, 1.932847, 1.932847), rel=1e-6)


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
