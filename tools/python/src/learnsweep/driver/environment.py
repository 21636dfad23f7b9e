"""Keeps the program out of any MPI job or SLURM step that Python itself belongs to."""

import os
import re

_SIGNS_OF_A_LAUNCHER = (
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_ID",
    "SLURM_STEP_NUM_TASKS",
)
#: What launchers tell their processes. The user's settings of MPI, and the SLURM job, remain.
_FROM_A_LAUNCHER = re.compile(
    r"OMPI_(?!MCA_|ALLOW_)|OMPI_MCA_(ess|orte_|pmix$|initial_wdir)|PMIX_(?!MCA_)|PMI_|MPI_LOCAL"
    r"|SLURM_(STEP_|STEPID|PROCID|LOCALID|TASK_PID|CPU_BIND)"
)


def program_environment(*, launched: bool = False) -> dict[str, str]:
    """`launched` says that the program gets a launcher of its own.

    Always pass it to a child. By default that would also get what MPI has set behind the back of
    `os.environ`, as it does when mpi4py is imported.
    """
    if not any(name in os.environ for name in _SIGNS_OF_A_LAUNCHER):
        return dict(os.environ)
    kept = {name: value for name, value in os.environ.items() if not _FROM_A_LAUNCHER.match(name)}
    if not launched:
        kept.pop("SLURM_NTASKS", None)  # the other tasks are not idle, as the program would warn
    return kept
