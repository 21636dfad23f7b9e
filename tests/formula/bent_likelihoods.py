"""Writes bent_likelihoods.txt, the Gaussian averages of likelihoods that bend away from h = 0.

Usage: python bent_likelihoods.py [SEED [CASES]] > bent_likelihoods.txt
"""

import random
import sys

import mpmath as mp

# The formula, whether it classifies, P(y|h), and the fields at which it bends for a label.
LIKELIHOODS = [
    ("log(y*h > 1)", True, lambda y, h: y * h > 1, lambda y: [y]),
    ("log(0.1 + 0.8*(y*h > 0.5))", True, lambda y, h: 0.1 + 0.8 * (y * h > 0.5), lambda y: [y / 2]),
    ("-max(0, 1 - y*h)", True, lambda y, h: mp.exp(-max(0, 1 - y * h)), lambda y: [y]),
    ("-300*max(0, 1 - y*h)", True, lambda y, h: mp.exp(-300 * max(0, 1 - y * h)), lambda y: [y]),
    ("-max(0, 1 - y*h)^2", True, lambda y, h: mp.exp(-(max(0, 1 - y * h) ** 2)), lambda y: [y]),
    (
        "log(0.1 + 0.8*sigmoid(1000*(y*h - 1)))",
        True,
        lambda y, h: 0.1 + 0.8 * mp.sigmoid(1000 * (y * h - 1)),
        lambda y: [y],
    ),
    ("log(abs(y - h) < 0.3)", False, lambda y, h: abs(y - h) < 0.3, lambda y: [y - 0.3, y + 0.3]),
    (
        "log(0.01 + (abs(y - h - 1) < 0.02))",
        False,
        lambda y, h: 0.01 + (abs(y - h - 1) < 0.02),
        lambda y: [y - 1.02, y - 0.98],
    ),
    (
        "-4*max(0, abs(y - h) - 0.5)",
        False,
        lambda y, h: mp.exp(-4 * max(0, abs(y - h) - 0.5)),
        lambda y: [y - 0.5, y + 0.5],
    ),
    (
        "-min((y - h)^2, 1)",
        False,
        lambda y, h: mp.exp(-min((y - h) ** 2, 1)),
        lambda y: [y - 1, y + 1],
    ),
    ("-3*abs(y - 2*h)", False, lambda y, h: mp.exp(-3 * abs(y - 2 * h)), lambda y: [y / 2]),
    (
        "log(0.01 + exp(-(y - 2*h)^2/0.0002))",
        False,
        lambda y, h: 0.01 + mp.exp(-((y - 2 * h) ** 2) / 0.0002),
        lambda y: [y / 2],
    ),
]


def averages(density, bends, label, field, deviation):
    """ln Z, g1 and g2, from the moments of u in h = field + deviation * u."""

    def weight(u):
        return mp.npdf(u) * density(label, field + deviation * u)

    places = [(mp.mpf(bend) - field) / deviation for bend in bends(label)]
    mode = max([0, *mp.linspace(min(0, *places), max(0, *places), 400)], key=weight)
    edges = {mode + n for n in range(-12, 13, 3)} | set(range(-12, 13, 3))
    edges |= {u + side * 4.0**n for u in places for side in (-1, 0, 1) for n in range(-7, 3)}
    edges = sorted(edges)
    # mpmath's tolerance is absolute.
    peak = max(map(weight, edges))
    mass, first, second = (
        mp.quad(lambda u, n=n: weight(u) / peak * u**n, edges, method="gauss-legendre")
        for n in range(3)
    )
    mean = first / mass
    return mp.log(mass * peak), mean / deviation, (second / mass - mean**2 - 1) / deviation**2


def main(seed=1, cases=8):
    mp.mp.dps = 22
    dice = random.Random(seed)
    print("# By bent_likelihoods.py: classifies, y, h, deviation, ln Z, g1, g2, log_likelihood")
    for text, classifies, density, bends in LIKELIHOODS:
        for _ in range(cases):
            label = dice.choice([-1, 1]) if classifies else round(dice.gauss(0, 1), 3)
            deviation = round(10 ** dice.uniform(-2, 0.5), 4)
            distance = deviation * dice.gauss(0, dice.choice([1, 3, 12]))
            field = round(dice.choice(bends(label)) + distance, 4)
            values = averages(density, bends, label, mp.mpf(field), mp.mpf(deviation))
            print(int(classifies), label, field, deviation, *(mp.nstr(x, 14) for x in values), text)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
