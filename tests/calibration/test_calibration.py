"""Every estimate and verdict is right as often as it claims, and answers where it applies.

`pytest -s -m slow tests/calibration` prints the rates of each claim. The section "Calibration" of
docs/reproduction.md gives the worst of them.
"""

import contextlib
from collections import defaultdict

import pytest
from scipy import stats
from system.conftest import Program, program_path  # noqa: F401

from . import means, sizes  # noqa: F401
from .cases import APPLIES, CASES, EDGE, FEWEST_ANSWERS, OUTSIDE, most_wrong
from .simulated import Lab

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def lab(program_path, tmp_path_factory):  # noqa: F811
    with contextlib.closing(Program(program_path, tmp_path_factory.mktemp("lab"))) as program:
        yield Lab(program)


@pytest.fixture(scope="module")
def table():
    """By claim and scope, each case's shares of answers and of wrong ones."""
    rates = defaultdict(lambda: defaultdict(list))
    yield rates
    print()
    for claim, scopes in sorted(rates.items()):
        answers = min((answered for answered, _ in scopes[APPLIES]), default=None)
        wrong = [max((w for _, w in scopes[s]), default=None) for s in (APPLIES, EDGE, OUTSIDE)]
        cells = ("" if rate is None else f"{rate:.1%}" for rate in (answers, *wrong))
        print("|", " | ".join([claim, str(sum(map(len, scopes.values()))), *cells]), "|")


@every_case
def test_a_few_seeds(case, lab):
    """So few can show only a gross fault."""
    seeds = 5 if case.is_simulated else 25
    for claim, (answers, wrong) in case.score(seeds, lab).items():
        assert wrong <= stats.binom.ppf(0.999, seeds, most_wrong(claim)), claim
        if case.scope == APPLIES:
            assert answers >= stats.binom.ppf(0.001, seeds, FEWEST_ANSWERS), claim


@pytest.mark.slow
@every_case
def test_many_seeds(case, lab, table):
    seeds = 200 if case.is_simulated else 1000
    rates = {claim: tally / seeds for claim, tally in case.score(seeds, lab).items()}
    for claim, rate in rates.items():
        table[claim][case.scope].append(rate)
    for claim, (answers, wrong) in rates.items():
        assert wrong <= most_wrong(claim), claim
        assert answers >= FEWEST_ANSWERS or case.scope != APPLIES, claim
