"""`submit`, the batch scripts and the launch checks, with stand-ins for SLURM's commands."""

import json
import re
import shutil
import signal
import subprocess
import time

import h5py
import pytest
from conftest import ROOT
from runs import DAWDLING, ENDLESS, MIXED, mock_commands, planned, start_until_checkpoint

JOB = {"SLURM_JOB_ID": "42"}
SHOW_VARIABLES = "env | grep -E '^(SLURM|SBATCH|SRUN|PMI)'"


@pytest.fixture(autouse=True)
def slurm(learnsweep, faulty):
    for program in (learnsweep, faulty):
        program.environment["XDG_CONFIG_HOME"] = str(program.folder / "config")
        mock_commands(
            program,
            sbatch='printf "%s\\0" "$SBATCH_PARTITION" "$@" >sbatch.called; echo 42',
            squeue='echo "${TIME_LEFT:-UNLIMITED}"',
            scontrol='[[ $1 == requeue ]] && echo "$@" >>scontrol.called || echo "$CONFIG"',
        )


def run_script(program, script, *arguments, **environment):
    path, program.path = program.path, "bash"
    try:
        return program(script, *arguments, env=environment)
    finally:
        program.path = path


def submit(program, *arguments, **options):
    """Returns the script that sbatch was given."""
    assert program("submit", *arguments, **options).stdout == "42\n"
    return (program.folder / "sbatch.called").read_text().split("\0")[-2]


def variables(text):
    return dict(line.partition("=")[::2] for line in text.splitlines())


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


def test_each_job_runs_the_sweep_as_it_was_submitted(learnsweep):
    (learnsweep.folder / "sweeps").mkdir()
    sweep = learnsweep.write("sweeps/mixed.yaml", MIXED)
    sweep.chmod(0o600)
    first = submit(learnsweep, sweep, "--overwrite")
    live = submit(learnsweep, sweep, "--overwrite", "--live")
    sweep.write_text(MIXED.replace("eta: [0.5, 1]", "eta: 2"))
    second = submit(learnsweep, sweep, "--overwrite")
    sweep.write_text(MIXED.replace("eta: [0.5, 1]", "eta: 3"))

    for script, rates in [(first, {0.5, 1}), (second, {2}), (live, {3}), ("mixed.sbatch", {3})]:
        log = run_script(learnsweep, script, LEARNSWEEP_LAUNCHER="env").stderr
        with h5py.File(learnsweep.folder / "mixed.h5") as file:
            assert set(file["eta"]) == rates
        assert (f"a copy of {sweep}" in log) == (script in (first, second))
    copies = list(sweep.parent.glob(".mixed.*.yaml"))
    assert [copy.stat().st_mode & 0o777 for copy in copies] == [0o400, 0o400]


def test_a_sweep_from_a_pipe_is_copied_to_the_current_folder(learnsweep):
    process = learnsweep.start("submit", "/dev/stdin", "-o", "piped.h5", stdin=subprocess.PIPE)
    assert process.communicate(MIXED)[0] == "42\n"
    assert [copy.read_text() for copy in learnsweep.folder.glob(".*.yaml")] == [MIXED]


def test_only_the_jobs_number_is_printed(learnsweep):
    mock_commands(learnsweep, sbatch="echo 'Your budget is low'; echo '42;west'")
    result = learnsweep("submit", learnsweep.write("mixed.yaml", MIXED))
    assert result.stdout == "42\n"
    assert "cluster west" in result.stderr
    assert "Your budget is low" in result.stderr


def test_the_cost_is_that_of_what_is_left(learnsweep):
    endless = learnsweep.write("endless.yaml", ENDLESS)
    errors = learnsweep("submit", endless, "--", "-n2", "--mem=1G", "-t", "2:00:00").stderr
    assert "2 ranks with 1 CPU each, 1.00 GiB per node, 2 h" in errors
    hours = json.loads(learnsweep("check", endless, "--json").stdout)["core_hours"]
    assert float(re.search(r"(\S+) core-hours", errors)[1]) == pytest.approx(hours, rel=0.01)
    assert "warning" not in errors

    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, "--set=replicas=20")
    for arguments, cost in [
        ([sweep], "32 trajectories"),
        ([sweep, "--set=noise=[0.30000000000000004, 0.4]"], "352 trajectories"),
        ([sweep, "--overwrite"], "672 trajectories"),
        ([sweep, "--set=alpha=[0, 1, 2, 3, 4, 5]"], "672 trajectories"),
        (["mixed.h5", "--points=3,4"], "40 trajectories"),
        (["mixed.h5"], "no trajectory"),
    ]:
        assert f"cost: {cost}" in learnsweep("submit", *arguments).stderr


LARGE = "replicas: 64\nalpha: [0, 1]\nsweep: {task: perceptron, learner: bayes, N: 2e4}"


@pytest.mark.parametrize(
    ("sweep", "options", "site", "warning"),
    [
        (LARGE, "-- --mem-per-cpu=100", "", "a rank will have 100 MiB"),
        (LARGE, "-- -c2", "SBATCH_MEM_PER_CPU=100", "a rank will have 200 MiB"),
        (LARGE, "-- -N2 -n8 --mem 2G", "", "a rank will have 512 MiB"),
        (LARGE, "-- -n8 --mem 8G", "", "on a node with more than"),
        (LARGE, "--memory=300M -- --mem=0", "", "a rank will have 300 MiB"),
        (LARGE, "", "", "the site's default"),
        (LARGE, "-- -n8 --mem-per-cpu=16G", "SBATCH_MEM_PER_NODE=100", None),
        (MIXED, "-- -n 256", "", "256 ranks, but has work for"),
        (ENDLESS, "-- -N16 --ntasks-per-node=64", "", "1024 ranks, but has work for"),
        (MIXED, "-- -a 1-4", "", "would all write"),
        (MIXED, "", "SBATCH_ARRAY_INX=1-4%2", "would all write"),
        (MIXED, "-- -n4 --array=1-4%1", "", None),
        (MIXED, "--overwrite -- --array=1-4%1", "", "each task of this array erases"),
    ],
    ids=lambda value: "sweep" if value in (LARGE, MIXED, ENDLESS) else None,
)
def test_an_allocation_that_does_not_fit_gets_a_warning(learnsweep, sweep, options, site, warning):
    files = [learnsweep.write("sweep.yaml", sweep), "--site", learnsweep.write("site.sh", site)]
    result = learnsweep("submit", *files, *options.split())
    assert result.stdout == "42\n"
    assert result.stderr.count("warning") == (warning is not None)
    assert warning is None or warning in result.stderr


def test_a_job_that_submits_keeps_its_variables_to_itself(learnsweep):
    own = JOB | variables(
        "SLURM_ARRAY_JOB_ID=40\nSLURM_MEM_PER_NODE=100\nSLURM_RESTART_COUNT=1\nSLURM_MPI_TYPE=none\n"
        "SLURM_PTY_PORT=1\nSRUN_CPUS_PER_TASK=2\nPMIX_RANK=0"
    )
    settings = variables("SLURM_CONF=/my.conf\nSBATCH_ACCOUNT=physics\nPMIX_MCA_gds=hash")
    site = learnsweep.write("site.sh", "SLURM_CPU_BIND=cores")
    mock_commands(learnsweep, sbatch=f"{SHOW_VARIABLES} >sbatch.env")
    learnsweep("submit", learnsweep.write("mixed.yaml", MIXED), "--site", site, env=own | settings)
    passed = variables((learnsweep.folder / "sbatch.env").read_text())
    assert not own.keys() & passed.keys()
    assert (settings | {"SLURM_CPU_BIND": "cores"}).items() <= passed.items()


@pytest.mark.parametrize("script", ["mixed.sbatch", "sweep.sbatch", "rerun.sbatch"])
def test_the_launcher_gets_the_settings_that_suit_it(learnsweep, script):
    submit(learnsweep, learnsweep.write("mixed.yaml", MIXED))
    mock_commands(learnsweep, srun=SHOW_VARIABLES, mpirun=SHOW_VARIABLES)
    path = script if script == "mixed.sbatch" else ROOT / "jobs/slurm" / script

    def seen(launcher, default, **given):
        given |= {"LEARNSWEEP_LAUNCHER": launcher, "CONFIG": f"MpiDefault      = {default}"}
        found = variables(run_script(learnsweep, path, SLURM_CPUS_PER_TASK="2", **given).stdout)
        assert not {"SLURM_STEP_ID", "SLURM_MEM_PER_NODE"} & found.keys()
        return found.get("SLURM_MPI_TYPE"), found.get("SRUN_CPUS_PER_TASK")

    assert seen("mpirun", "none", SRUN_CPUS_PER_TASK="2") == (None, None)
    assert seen("srun", "pmi2") == (None, "2")
    assert seen("srun", "none") == ("pmix", "2")
    assert seen(f"{learnsweep.folder}/bin/srun -l", "(null)") == ("pmix", "2")
    assert seen("srun", "none", SLURM_MPI_TYPE="pmi2") == ("pmi2", "2")
    shell = {"SLURM_STEP_ID": "0", "SLURM_MPI_TYPE": "none", "SLURM_MEM_PER_NODE": "1"}
    assert seen("srun", "pmi2", SLURM_MEM_PER_CPU="1", **shell) == (None, "2")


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


@pytest.mark.parametrize(("array", "name"), [("42", "42_7"), ("30", "42")])
def test_a_job_requeues_itself_alone(faulty, array, name):
    run = ["run", faulty.write("sweep.yaml", DAWDLING), "--requeue"]
    task = JOB | {"SLURM_ARRAY_JOB_ID": array, "SLURM_ARRAY_TASK_ID": "7"}
    process = start_until_checkpoint(faulty, "sweep.h5", *run, env=task)
    process.send_signal(signal.SIGUSR1)
    assert process.wait(timeout=120) == 75
    assert (faulty.folder / "scontrol.called").read_text() == f"requeue {name}\n"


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
