"""The figures that the manual shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import learnsweep
from learnsweep import plot, select

from .runs import Runs


@contextmanager
def _panels(path: Path, *titles: str) -> Iterator[list[Axes]]:
    with matplotlib.rc_context(plot.STYLE):
        figure = Figure((5.4 * len(titles), 3.1), layout="constrained")
        axes = [figure.add_subplot(1, len(titles), i + 1) for i in range(len(titles))]
        for ax, title in zip(axes, titles, strict=True):
            ax.set_title(title, loc="left")
        yield axes
        figure.savefig(path, dpi=110)


def draw_figures(runs: Runs) -> list[Path]:
    paths = [runs.folder / f"{name}.png" for name in ("self-averaging", "opper", "committee")]

    with _panels(paths[0], "The perceptron rule", "Mixed inputs with the atom on the teacher") as (
        left,
        right,
    ):
        mixed = select(runs.results("self-averaging-mixed"), q0=0, engine="reduced", atom="teacher")
        found = [
            *learnsweep.self_averaging(runs.results("self-averaging-perceptron")),
            *learnsweep.self_averaging(mixed),
        ]
        plot.variance_scaling(found, left, names=["Gaussian inputs", "mixed inputs"])
        plot.histogram(mixed, ax=right)

    with _panels(paths[1], "With noise, N = 10", "Without noise") as (left, right):
        plot.efficiency(
            select(runs.results("opper-cramer-rao"), task="perceptron", condition=1), ax=left
        )
        plot.learning_curves(select(runs.results("opper-noise-free"), N=[40, 10_000]), ax=right)

    with _panels(paths[2], "From given overlaps, N = 1000", "From a random start") as (left, right):
        plot.overlaps(select(runs.results("committee-flow"), K=2, N=1000, engine="full"), ax=left)
        plot.escape_times(learnsweep.escape_scaling(runs.results("committee-escape")), right)
    return paths
