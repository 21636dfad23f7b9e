"""`submit`, the batch scripts and the launch checks, with stand-ins for SLURM's commands."""

import shutil
import signal
import subprocess
import time

import pytest
from conftest import ROOT
from runs import DAWDLING, MIXED, mock_commands, planned, start_until_checkpoint

JOB = {"SLURM_JOB_ID": "42"}


@pytest.fixture(autouse=True)
def slurm(learnsweep, faulty):
    for program in (learnsweep, faulty):
        program.environment["XDG_CONFIG_HOME"] = str(program.folder / "config")
        mock_commands(
            program,
            sbatch='printf "%s\\0" "$SBATCH_PARTITION" "$@" >sbatch.called; echo 42',
            squeue='echo "${TIME_LEFT:-UNLIMITED}"',
            scontrol='[[ $1 != requeue ]] || echo "$@" >>scontrol.called',
        )


def run_script(program, script, *arguments, **environment):
    path, program.path = program.path, "bash"
    try:
        return program(script, *arguments, env=environment)
    finally:
        program.path = path


def test_awkward_names_stay_text(learnsweep):
    name = 'it\'s "a" $(touch oops) `touch oops` %j\n#SBATCH ;'
    sweep = learnsweep.write(name + ".yaml", MIXED)
    (learnsweep.folder / name).mkdir()
    site = learnsweep.write(
        name + ".sh", 'SBATCH_PARTITION=long\nLEARNSWEEP_LAUNCHER="mpirun --oversubscribe -n 2"'
    )
    options = ["-o", f"{name}/out $HOME.h5", "--set", "eta=[1, 2]", "--site", site]
    assert learnsweep("submit", sweep, *options, "--", "-n", "2", "-J", name).stdout == "42\n"
    *words, script, _ = (learnsweep.folder / "sbatch.called").read_text().split("\0")
    assert words == ["long", "--parsable", "-n", "2", "-J", name]
    assert "on 2 ranks" in run_script(learnsweep, script).stderr
    assert learnsweep.status(f"{name}/out $HOME.h5")["done"] == 672
    assert not (learnsweep.folder / "oops").exists()


def test_a_dry_run_prints_the_script_and_writes_nothing(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    before = set(learnsweep.folder.iterdir())
    script = learnsweep("submit", sweep, "--dry-run", "--launcher=srun", "--module=gcc/13").stdout
    assert "launcher=(srun)" in script
    assert "module load gcc/13" in script
    assert set(learnsweep.folder.iterdir()) == before
    if shutil.which("shellcheck"):
        subprocess.run(["shellcheck", "-"], input=script, text=True, check=True)


@pytest.mark.parametrize(
    "option", ["--set=noise=-1", "--memory=lots", "--points=1", "--output=no/such.h5", "--site=no"]
)
def test_nothing_is_submitted_that_would_fail_at_once(learnsweep, option):
    learnsweep("submit", learnsweep.write("mixed.yaml", MIXED), option, expect=2)
    assert not list(learnsweep.folder.glob("*sbatch*"))


@pytest.mark.parametrize("change", ["seed=12", "alpha=[0, 1.5]"])
def test_a_sweep_at_odds_with_its_results_is_not_submitted(learnsweep, change):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, "--set=replicas=1")
    before = (learnsweep.folder / "mixed.h5").read_bytes()
    errors = learnsweep("submit", sweep, "--set", change, expect=2).stderr
    assert errors == learnsweep("run", sweep, "--set", change, expect=2).stderr
    assert not list(learnsweep.folder.glob("*sbatch*"))
    assert learnsweep("submit", sweep, "--set", change, "--overwrite").stdout == "42\n"
    assert "alpha_max is ignored" in learnsweep("submit", sweep, "--set=alpha_max=2").stderr
    assert (learnsweep.folder / "mixed.h5").read_bytes() == before


def test_a_refusal_by_sbatch_is_an_error_and_no_script_is_replaced(learnsweep):
    mock_commands(learnsweep, sbatch="echo 'invalid partition' >&2; exit 1")
    mine = learnsweep.write("mixed.sbatch", "my own")
    errors = learnsweep("submit", learnsweep.write("mixed.yaml", MIXED), expect=1).stderr
    assert "invalid partition" in errors
    assert "mixed-2.sbatch" in errors
    assert mine.read_text() == "my own"


def test_the_scripts_in_jobs_run_a_sweep_its_rerun_and_its_report(learnsweep):
    scripts = ROOT / "jobs" / "slurm"
    learnsweep.write("my sweep.yaml", MIXED)
    mock_commands(learnsweep, **{"learnsweep-report": 'mkdir "$3" && echo "$1" >"$3/index.html"'})
    site = {
        "LEARNSWEEP_SITE": str(scripts / "site.sh"),
        "LEARNSWEEP_PROGRAM": str(learnsweep.path),
        "LEARNSWEEP_LAUNCHER": "env",
    }
    run_script(learnsweep, scripts / "sweep.sbatch", "my sweep.yaml", **site)
    rerun = run_script(learnsweep, scripts / "rerun.sbatch", "my sweep.h5", "--points=1", **site)
    assert planned(rerun) == (21, 0)
    run_script(learnsweep, scripts / "report.sbatch", "my sweep.h5", **site)
    assert (learnsweep.folder / "my sweep-report/index.html").read_text() == "my sweep.h5\n"
    assert "eg_mean" in (learnsweep.folder / "my sweep-report/summary.csv").read_text()
    assert " rerun " in learnsweep("submit", "my sweep.h5", "--dry-run").stdout


@pytest.mark.parametrize("source", ["squeue", "environment"])
def test_the_limit_is_found_and_a_job_without_progress_gives_up(faulty, source):
    sweep = faulty.write("sweep.yaml", DAWDLING)
    limit = {
        "squeue": {"TIME_LEFT": "0:00"},
        "environment": {"SLURM_JOB_END_TIME": str(int(time.time()))},
    }
    errors = faulty("run", sweep, "--requeue", env=JOB | limit[source], expect=75).stderr
    assert "time limit" in errors
    assert "giving up" in errors
    assert not (faulty.folder / "scontrol.called").exists()


@pytest.mark.parametrize(("number", "requeued"), [(signal.SIGUSR1, True), (signal.SIGTERM, False)])
def test_a_warned_job_requeues_and_does_not_start_afresh_again(faulty, number, requeued):
    run = ["run", faulty.write("sweep.yaml", DAWDLING), "--requeue", "--overwrite"]
    process = start_until_checkpoint(faulty, "sweep.h5", *run, env=JOB)
    process.send_signal(number)
    assert process.wait(timeout=120) == 75
    (faulty.folder / "armed").unlink()
    assert planned(faulty(*run, env=JOB | {"SLURM_RESTART_COUNT": "1"}))[1] >= 1
    called = faulty.folder / "scontrol.called"
    assert (called.exists() and called.read_text()) == (requeued and "requeue 42\n")


def test_many_one_rank_copies_are_refused(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    step = JOB | {"SLURM_STEP_NUM_TASKS": "4"}
    first = learnsweep("run", sweep, env=step | {"SLURM_PROCID": "0"}, expect=2)
    assert "--mpi=pmix" in first.stderr
    assert learnsweep("run", sweep, env=step | {"SLURM_PROCID": "1"}).stderr == ""
    assert not (learnsweep.folder / "mixed.h5").exists()


def test_a_forgotten_launcher_gets_a_warning(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    assert "has 4 tasks" in learnsweep("run", sweep, env=JOB | {"SLURM_NTASKS": "4"}).stderr
