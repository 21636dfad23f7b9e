"""The figures that the manual shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import learnsweep
from learnsweep import plot, select
from learnsweep.plot import style

from . import later, opper, structured
from .claims import mean
from .runs import Runs, largest, one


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
        plot.variance_scaling(found, left, labels=["Gaussian inputs", "mixed inputs"])
        plot.histogram(mixed, ax=right)

    with _panels(paths[1], "With noise, N = 10", "Without noise") as (left, right):
        plot.efficiency(
            select(runs.results("opper-cramer-rao"), task="perceptron", condition=1), ax=left
        )
        plot.learning_curves(select(runs.results("opper-noise-free"), N=[40, 10_000]), ax=right)

    with _panels(paths[2], "From given overlaps, N = 1000", "From a random start") as (left, right):
        plot.overlaps(select(runs.results("committee-flow"), K=2, N=1000, engine="full"), ax=left)
        plot.escape_times(learnsweep.escape_scaling(runs.results("committee-escape")), right)
    return [*paths, draw_noise_free(runs)]


def draw_noise_free(runs: Runs) -> Path:
    ds, curves = runs.results("opper-noise-free"), runs.theory("opper-curves")
    path = runs.folder / "noise-free.png"
    with _panels(path, "The perceptron without noise", "The same, times α") as (left, right):
        for index, learner in enumerate(("bayes-scalar", "bayes", "batch-bayes")):
            point = largest(ds, learner=learner).dropna("alpha", subset=["eg"], how="all")
            alpha = point["alpha"].values
            found = [
                mean(point["eg"].sel(alpha=time))
                if learner == "bayes-scalar"
                else opper.at_infinite_size(ds, learner, time)
                for time in alpha
            ]
            value, error = np.array([(each.value, 2 * each.error) for each in found]).T
            curve = curves[(curves["learner"] == learner) & curves["alpha"].between(0.5, 2000)]
            for ax, power in ((left, 0), (right, 1)):
                scale = alpha**power
                ax.errorbar(alpha, scale * value, scale * error, label=learner, **style.dots(index))
                line = curve["alpha"] ** power * curve["theory_eg"]
                ax.plot(curve["alpha"], line, color=style.colour(index), linewidth=1.1)
        left.set(xscale="log", yscale="log")
        right.set(xscale="log", ylim=(0, 1))
        _finish(left, style.ALPHA_LABEL, style.axis_label("eg"), "theory")
        _finish(right, style.ALPHA_LABEL, r"$\alpha\,\epsilon_g$", "theory")
    return path


def _finish(ax: Axes, x: str, y: str, theory: str) -> None:
    ax.set(xlabel=x, ylabel=y)
    style.legend(ax, [*ax.get_legend_handles_labels()[0], style.line_key(theory)])


def _graded_teacher(runs: Runs, left: Axes, right: Axes) -> None:
    point = one(runs.results("later-graded-teacher"))
    alpha = point["alpha"]
    lines = left.plot(alpha, point["eg"].T, color=style.colour(5), linewidth=0.4)
    lines[0].set_label("single runs")
    left.plot(alpha, point["theory_eg"], color=style.GREY)
    left.set(xlim=(0, 280), ylim=(0, 0.12))
    _finish(left, style.ALPHA_LABEL, style.axis_label("eg"), "flow")
    for n in range(point.sizes["teacher_unit"]):
        some = point.isel(teacher_unit=n, alpha=slice(None, None, 3))
        lines = right.plot(some["alpha"], some["R"].median("replica"), **style.dots(n))
        lines[0].set_label(f"teacher unit {n + 1}")
        right.plot(alpha, point["theory_R"].isel(teacher_unit=n), color=style.colour(n), lw=1.1)
    _finish(right, style.ALPHA_LABEL, "median overlaps $R$", "flow")


def _overparameterised(runs: Runs, left: Axes, right: Axes) -> None:
    ds = runs.results("later-overparameterised")
    widths, rates = later.values(ds, "K"), later.values(ds, "eta")
    series = [(0, eta, "fixed") for eta in rates] + [(1, eta, "trained") for eta in rates]
    for index, (output, eta, name) in enumerate(series):
        errors = [later.settled_error(one(ds, K=k, eta=eta, eta_output=output)) for k in widths]
        scaled = np.mean(errors, axis=1) / (eta * float(ds["noise"][0]) ** 2)
        left.plot(widths, scaled, label=f"{name}, η = {eta:g}", **style.dots(index))
    left.plot(widths, [later.spare_unit_law(k, int(ds["M"][0])) for k in widths], color=style.GREY)
    left.set(xticks=widths, ylim=(0, None))
    _finish(left, "student units $K$", r"final $\epsilon_g$ / (η·noise²)", "fixed, η → 0")
    point = one(ds, K=widths[-1], eta=rates[0], eta_output=1)
    for index, (unit, name) in enumerate(((0, "matched unit"), (-1, "spare unit"))):
        some = point.isel(unit=unit, alpha=slice(None, None, 2))
        right.plot(some["alpha"], some["v"].mean("replica"), label=name, **style.dots(index))
        right.plot(point["alpha"], point["theory_v"].isel(unit=unit), color=style.colour(index))
    _finish(right, style.ALPHA_LABEL, "output weight $v$", "flow")


def _phase_retrieval(runs: Runs, left: Axes, right: Axes) -> None:
    ds = runs.results("later-phase-retrieval")
    noise = later.values(ds, "noise")[-1]
    for index, eta in enumerate(later.values(ds, "eta", noise=noise)):
        point = one(ds, noise=noise, eta=eta)
        alpha, error = point["alpha"].values, point["eg"].mean("replica").values
        left.semilogy(alpha[::3], error[::3], label=f"η = {eta:g}", **style.dots(index))
        r = later.retrieval_overlap(alpha, float(point["r0"]), eta, noise)
        left.plot(alpha, 2 * (1 - r**2), color=style.colour(index), linewidth=1.1)
    _finish(left, style.ALPHA_LABEL, style.axis_label("eg"), "flow")
    rates = np.array(later.values(ds, "eta", noise=0))
    growth = [later.retrieval_growth(ds, eta).mean() for eta in rates]
    right.plot(rates, growth, label="simulation", **style.dots(0))
    right.plot(rates, 8 * (1 - 6 * rates), color=style.GREY, linewidth=1.1)
    right.axhline(0, color=style.GREY, linewidth=0.5)
    right.axvline(1 / 6, color=style.GREY, linewidth=0.5, linestyle=":")
    _finish(right, "learning rate η", "rate of ln[r²/(1 − r²)], over η", "8(1 − 6η)")


def _hermite(runs: Runs, left: Axes, right: Axes) -> None:
    for index, degree in enumerate((1, 2, 3)):
        sizes, rows = later.search_times(runs.results("later-hermite"), degree)
        times, law = rows.mean(axis=1), (np.ones(sizes.size), np.log(sizes), sizes)[index]
        look = style.dots(index) | {"label": f"degree {degree}"}
        left.loglog(sizes, sizes * times, **look)
        left.plot(sizes, sizes * law * times[-1] / law[-1], color=style.colour(index), lw=1.1)
        if degree == 2:
            slope = later.logarithmic_slope(runs.results("later-hermite"))
            right.semilogx(sizes, times, **look)
            right.plot(sizes, times[-1] + slope * (law - law[-1]), color=style.GREY, lw=1.1)
    _finish(left, "size $N$", "examples needed", "∝ N, N ln N, N²")
    _finish(right, "size $N$", "examples needed / $N$", "slope 1/(2λ)")


def _forgetting(runs: Runs, left: Axes, right: Axes) -> None:
    ds = runs.results("later-forgetting")
    similarities, final = later.values(ds, "similarity"), []
    for index, similarity in enumerate(similarities):
        point = one(ds, similarity=similarity)
        error = later.first_task_error(point).mean("replica")
        label = f"similarity {similarity:g}"
        left.plot(error["alpha"][::2], error[::2], label=label, **style.dots(index))
        flow = later.first_task_error(point, "theory_")
        left.plot(flow["alpha"], flow, color=style.colour(index), linewidth=1.1)
        final.append(float(error[-1]))
    left.set_xlim(0, 2.5 * later.SWITCH)
    _finish(left, style.ALPHA_LABEL, "error on the first task", "flow")
    right.plot(similarities, final, label="simulation", **style.dots(0))
    fine = np.linspace(0, 1, 50)
    right.plot(fine, later.forgotten(fine), color=style.GREY, linewidth=1.1)
    _finish(right, "similarity of the tasks", "final error on the first task", "closed form")


def _structured(runs: Runs, left: Axes, right: Axes) -> None:
    point = one(runs.results("later-power-law"))
    steps, curve = structured.power_law_curve(point)
    left.loglog(steps, point["eg"].mean("replica"), label="simulation", **style.dots(0))
    left.plot(steps, curve, color=style.GREY, linewidth=1.1)
    _finish(left, "examples $t$", style.axis_label("eg"), "exact mean")
    point = one(runs.results("later-xor"))
    right.semilogy(point["alpha"], point["eg"].mean("replica"), label="simulation", **style.dots(0))
    best = structured.best_xor_error(float(point["signal"]))
    right.axhline(best, color=style.GREY, linewidth=1.1)
    _finish(right, style.ALPHA_LABEL, style.axis_label("eg"), "best possible")


def _phase_diagram(runs: Runs, left: Axes, right: Axes) -> None:
    rows = runs.stability("later-phase-diagram")
    plot.map(rows, "eta", "weight_decay", "growth", ax=left, labels=["growth"])
    last = rows.drop_duplicates(["eta", "weight_decay"], keep="last")
    plot.map(last, "eta", "weight_decay", "eg", ax=right)


def draw_later_figures(runs: Runs) -> list[Path]:
    paths = []
    for name, draw, *titles in (
        ("graded-teacher", _graded_teacher, "Two plateaus", "The units specialise"),
        ("overparameterised", _overparameterised, "M = 2", "Trained, K = 4 and η = 0.04"),
        ("phase-retrieval", _phase_retrieval, "With noise", "The critical rate, without noise"),
        ("hermite", _hermite, "To reach an overlap of ½", "The logarithm of degree 2"),
        ("forgetting", _forgetting, "The task changes at α = 20", "After learning the second task"),
        ("structured", _structured, "A power-law spectrum, N = 10⁹", "xor clusters, K = 8"),
        ("stability", _phase_diagram, "The plateau", "The last fixed point"),
    ):
        paths.append(runs.folder / f"{name}.png")
        with _panels(paths[-1], *titles) as (left, right):
            draw(runs, left, right)
    return paths
