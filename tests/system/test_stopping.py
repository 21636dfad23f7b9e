"""Stops, checkpoints and extension cost only the work that is missing, and change no bit."""

import os
import re
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from runs import (
    DAWDLING,
    ENDLESS,
    MIXED,
    Results,
    checkpoints,
    planned,
    rank_pids,
    start_until_checkpoint,
)

LONG = {
    "full": "alpha: [0, 9, 30]\nsweep: {task: perceptron, learner: hebb, N: 5000, engine: full}",
    "reduced": "alpha: [0, 1, 2, 4]\nsweep: {task: perceptron, learner: adatron, N: 4e6}",
}


@pytest.mark.parametrize("engine", LONG)
def test_one_long_trajectory_survives_many_stops(learnsweep, engine):
    sweep = learnsweep.write("long.yaml", "replicas: 1\n" + LONG[engine])
    learnsweep("run", sweep, "-o", "whole.h5")
    resumed, limit = 0, 0.01
    while True:
        result = learnsweep("run", sweep, "--time-limit", f"{limit}s", expect=None)
        resumed += planned(result)[1]
        if result.returncode != 75:
            break
        limit *= 1.2
    assert result.returncode == 0
    assert resumed >= 2
    Results(learnsweep.folder / "long.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))
    assert not (learnsweep.folder / "long.h5.checkpoints").exists()


def on_hangup(action):
    return lambda: signal.signal(signal.SIGHUP, action)


def start_computing(program, *arguments, **options):
    """Returns once the run has told `status` its time left, and so has taken some steps."""
    process = program.start(*arguments, **options)
    assert "to compute" in process.stderr.readline()
    program.wait_until(lambda: program.status("sweep.h5")["seconds_left"])
    return process


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_checkpoints_and_exits_75(learnsweep, number):
    sweep = learnsweep.write("sweep.yaml", ENDLESS)
    process = start_computing(learnsweep, "run", sweep, preexec_fn=on_hangup(signal.SIG_DFL))
    assert not checkpoints(learnsweep.folder / "sweep.h5")
    process.send_signal(number)
    assert process.wait(timeout=120) == 75
    assert checkpoints(learnsweep.folder / "sweep.h5")


def test_a_hangup_stays_ignored_under_nohup(faulty):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    nohup = on_hangup(signal.SIG_IGN)
    process = start_until_checkpoint(faulty, "sweep.h5", "run", sweep, preexec_fn=nohup)
    process.send_signal(signal.SIGHUP)
    ignored = re.search(r"SigIgn:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())
    assert int(ignored[1], 16) & 1 << (signal.SIGHUP - 1)
    (faulty.folder / "armed").unlink()
    assert process.wait(timeout=120) == 0


@pytest.mark.parametrize("target", ["mpirun", "worker"])
def test_ranks_stop_together_and_resume_under_another_count(faulty, target):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    process = start_until_checkpoint(faulty, "sweep.h5", "run", sweep, ranks=3)
    os.kill(process.pid if target == "mpirun" else rank_pids(process)[2], signal.SIGUSR1)
    assert process.wait(timeout=120) == 75
    (faulty.folder / "armed").unlink()
    result = faulty("run", sweep, ranks=2)
    assert planned(result)[1] >= 1
    assert "died" not in result.stderr
    faulty("run", sweep, "-o", "whole.h5")
    Results(faulty.folder / "sweep.h5").assert_equals(Results(faulty.folder / "whole.h5"))


def test_a_damaged_checkpoint_means_a_warning_and_a_recomputation(faulty):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    process = start_until_checkpoint(faulty, "sweep.h5", "run", sweep)
    process.terminate()
    assert process.wait(timeout=120) == 75
    for path in checkpoints(faulty.folder / "sweep.h5"):
        damaged = bytearray(path.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        path.write_bytes(damaged)
    (faulty.folder / "armed").unlink()
    assert "damaged" in faulty("run", sweep).stderr
    faulty("run", sweep, "-o", "whole.h5")
    Results(faulty.folder / "sweep.h5").assert_equals(Results(faulty.folder / "whole.h5"))
    assert not checkpoints(faulty.folder / "sweep.h5")


@pytest.mark.parametrize("keep", [[], ["--keep-state"]])
def test_an_extended_sweep_equals_one_run_whole(learnsweep, keep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, "-o", "whole.h5")
    early, few = "--set=alpha=[0, 1, 2]", "--set=replicas=5"
    assert planned(learnsweep("run", sweep, *keep, early, few, "--set=N=500")) == (80, 0)
    assert planned(learnsweep("run", sweep, *keep, early, few)) == (80, 0)
    assert planned(learnsweep("run", sweep, *keep, early)) == (512, 0)
    assert planned(learnsweep("run", sweep, *keep, ranks=2)) == (672, 672 if keep else 336)
    Results(learnsweep.folder / "mixed.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))


def test_later_times_take_on_all_the_replicas_of_the_file(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, "-o", "whole.h5")
    learnsweep("run", sweep, "--set=alpha=[0, 1, 2]")
    # The run that extends the file finishes nothing, so the next must see for itself what is owed.
    assert planned(learnsweep("run", sweep, "--set=replicas=2", "--memory=1B", expect=3))[0] == 672
    assert planned(learnsweep("run", sweep, "--set=replicas=2")) == (672, 336)
    Results(learnsweep.folder / "mixed.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))


def test_replicas_that_never_finished_can_be_taken_back(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, "--memory=1B", expect=3)
    assert planned(learnsweep("run", sweep, "--set=replicas=2")) == (64, 0)


def test_a_lower_alpha_max_gets_a_warning(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    assert "ignored" not in learnsweep("run", sweep, "--set=alpha_max=3.5").stderr
    assert "ignored" not in learnsweep("run", sweep, "--set=alpha_max=3").stderr
    errors = learnsweep("run", sweep, "--set=alpha_max=2").stderr
    for part in ("ignored for 32 points", "alpha = 3, not 2", "with -o", "--overwrite"):
        assert part in errors


@pytest.mark.parametrize("engine", ["reduced", "full"])
def test_an_extension_that_proves_too_dear_can_be_taken_back(learnsweep, engine):
    grid = f"sweep: {{task: perceptron, learner: hebb, N: 100, engine: {engine}}}\nreplicas: 3\n"
    sweep = learnsweep.write("sweep.yaml", grid + "alpha: [0, 1, 2]")
    learnsweep("run", sweep)
    before = Results(learnsweep.folder / "sweep.h5")
    learnsweep.write("sweep.yaml", grid + "alpha: [0, 1, 2, 3, 1e12]")
    process = start_until_checkpoint(learnsweep, "sweep.h5", "run", sweep)
    process.terminate()
    assert process.wait(timeout=120) == 75

    lower = learnsweep("run", sweep, "--set=alpha_max=1", "--time-limit=0.05s", expect=75)
    assert "alpha_max is ignored" in lower.stderr
    assert "warning" not in learnsweep("run", sweep, "--set=alpha_max=2").stderr
    after = Results(learnsweep.folder / "sweep.h5")
    assert after.finished() == before.finished()
    before.assert_agrees_with(after)
    assert np.isnan(after.values["q"][..., 3:]).all()
    assert not checkpoints(learnsweep.folder / "sweep.h5")

    assert planned(learnsweep("run", sweep, "--set=alpha_max=3")) == (3, 3 * (engine == "reduced"))
    learnsweep("run", sweep, "--set=alpha_max=3", "-o", "whole.h5")
    Results(learnsweep.folder / "sweep.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))


@pytest.mark.parametrize("output", [[], ["-o", "./sweep.h5"]])
def test_results_never_replace_their_sweep(learnsweep, output):
    sweep = learnsweep.write("sweep.h5", MIXED)
    assert "the sweep itself" in learnsweep("run", sweep, "--overwrite", *output, expect=2).stderr
    assert sweep.read_text() == MIXED


def test_a_dropped_point_stays_but_gets_no_more_time(learnsweep):
    sweep = learnsweep.write("sweep.yaml", ENDLESS)
    learnsweep("run", sweep, "--time-limit", "0.05s", expect=75)
    result = learnsweep("run", sweep, "--set", "N=2", "--set", "replicas=1")
    assert "lacks 64 more trajectories" in result.stderr
    status = learnsweep.status("sweep.h5")
    assert (status["points"], status["done"], status["pending"]) == (2, 1, 64)


@pytest.mark.parametrize("change", ["seed=12", "alpha=[0, 1.5]", "record=[weights]"])
def test_a_change_that_is_no_extension_is_refused(learnsweep, change):
    sweep = learnsweep.write("mixed.yaml", MIXED.replace("[full, reduced]", "full"))
    learnsweep("run", sweep, "--set", "replicas=1")
    before = (learnsweep.folder / "mixed.h5").read_bytes()
    errors = learnsweep("run", sweep, "--set", change, expect=2).stderr
    assert change.partition("=")[0] in errors
    assert "--overwrite" in errors
    assert (learnsweep.folder / "mixed.h5").read_bytes() == before


def test_readers_and_a_run_do_not_hinder_each_other_but_a_second_run_is_refused(faulty):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    results = faulty.folder / "sweep.h5"
    process = start_until_checkpoint(faulty, "sweep.h5", "run", sweep)
    assert faulty.status(results)["pending"] == 2
    for command in (["run", sweep], ["run", sweep, "--overwrite"], ["rerun", results]):
        assert f"process {process.pid}" in faulty(*command, expect=2).stderr
    with xarray.open_dataset(results, engine="h5netcdf") as dataset, h5py.File(results) as file:
        assert dataset.sizes["replica"] == 2
        assert not file["status"][:].any()
        faulty.kill(process)
        (faulty.folder / "armed").unlink()
        faulty("run", sweep)
    assert faulty.status(results)["done"] == 2


def test_resuming_with_a_build_whose_numbers_differ_warns(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, "--set", "replicas=1")
    results = learnsweep.folder / "mixed.h5"
    older, found = re.subn(rb"(revision=)\d", rb"\g<1>0", results.read_bytes())
    assert found == 1
    results.write_bytes(older)
    assert "differ" in learnsweep("run", sweep, "--set", "replicas=2").stderr
    first, second = (run["algorithm_revision"] for run in learnsweep.status(results)["runs"])
    assert first == 0 < second


@pytest.mark.parametrize("erase", [["run", "--overwrite"], ["rerun", "--points=0-31"]])
def test_a_requeued_job_starts_afresh_exactly_once(learnsweep, erase):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    command = [erase[0], sweep if erase[0] == "run" else "mixed.h5", erase[1], "--requeue"]

    def computes(words, job, restarts):
        env = {"SLURM_JOB_ID": job, "SLURM_RESTART_COUNT": restarts, "SLURM_JOB_END_TIME": "9" * 10}
        return "672 trajectories to compute" in learnsweep(*words, env=env).stderr

    assert computes(["run", sweep], "42", "1")
    assert computes(command, "42", "1"), "the job was requeued before it came to this command"
    assert not computes(command, "42", "2")
    assert computes(command, "43", "2")


def test_theory_can_be_left_for_later(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED.replace("N: [30, 500]", "N: 30\n  inputs: mixed"))
    learnsweep("run", sweep, "--no-theory")
    status = learnsweep.status("mixed.h5")
    assert (status["pending"], status["theory_pending"], status["complete"]) == (0, 16, False)
    assert planned(learnsweep("run", sweep, ranks=2)) == (0, 0)
    assert learnsweep.status("mixed.h5")["complete"]
    learnsweep("run", sweep, "-o", "whole.h5")
    Results(learnsweep.folder / "mixed.h5").assert_equals(Results(learnsweep.folder / "whole.h5"))


def test_the_theory_note_is_stored_and_outlasts_extension(learnsweep):
    text = "alpha: [0, 1]\nsweep: {task: linear, learner: hebb, N: 10, condition: [1, 10]}"
    sweep = learnsweep.write("sweep.yaml", text)
    for replicas in (1, 2):
        learnsweep("run", sweep, f"--set=replicas={replicas}", ranks=2)
        ds = xarray.load_dataset(learnsweep.folder / "sweep.h5")
        assert [bool(note) for note in ds.theory_note.values] == [False, True]
        assert list(ds.theory_var_eg.isnull().all("alpha")) == [False, True]
