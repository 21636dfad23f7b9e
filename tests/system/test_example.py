"""`learnsweep example`."""

from conftest import ROOT

SWEEPS = sorted((ROOT / "jobs/sweeps").glob("*.yaml"))


def test_every_shipped_sweep_is_listed_and_printed_whole(learnsweep):
    listed = dict(line.split(maxsplit=1) for line in learnsweep("example").stdout.splitlines())
    assert listed.keys() == {sweep.stem for sweep in SWEEPS}
    assert listed["showpiece"] == "Self-averaging over six decades of N"
    for sweep in SWEEPS:
        assert learnsweep("example", sweep.stem).stdout == sweep.read_text(encoding="utf-8")


def test_a_name_may_be_spelt_as_a_file_and_a_slip_gets_a_hint(learnsweep):
    assert (
        learnsweep("example", "Later_XOR.yaml").stdout == learnsweep("example", "later-xor").stdout
    )
    slip = learnsweep("example", "shopiece", expect=2)
    assert "Did you mean showpiece?" in slip.stderr
    assert not slip.stdout
