"""Draws points from the whole catalogue. Every third is near an edge.

A new key must be drawn here: test_drawn_sweeps.py fails while one is missing.
"""

import random
from dataclasses import dataclass

import direct
import h5py
import numpy as np

EDGES = ("critical rate", "large step", "few components")
RULES = {
    "classes": ["y * (y*h < 0.5)", "y * sigmoid(-y*h) / x2", "(y - tanh(h)) * (1 + alpha)^-0.5"],
    "real": ["tanh(y - h)", "(y - h)/x2", "sign(y - h)/2"],
}
POSTERIOR = ["bayes", "bayes-diagonal", "bayes-plugin", "natural-gradient"]
OFFLINE = ["batch-map", "batch-ml", "batch-bayes"]
FORGETFUL = ["bayes", "bayes-diagonal", "bayes-plugin", "bayes-scalar"]
OPTIMISERS = [
    "fast = 0.7*fast + g; slow = (1 - batch/(N + batch))*slow + g*batch/N; 0.2*fast + slow/2",
    "m = m/2 + g - 0.1*batch*w; m/2",
    "d = 2*g - last; last = g; d/(1 + alpha)",
]
DATA_FEATURES = 6


@dataclass(frozen=True)
class Drawn:
    #: With an N at which all weights can be recorded.
    keys: dict
    #: A size at which it follows its theory, and how many replicas are affordable there.
    large: int
    replicas: int
    alpha: float
    edge: str


class Dice(random.Random):
    def between(self, low, high):
        """Evenly on a log scale, to three digits."""
        return float(f"{low * (high / low) ** self.random():.3g}")

    def maybe(self, chance, keys):
        return keys if self.random() < chance else {}


def write_tables(folder):
    """The data files that drawn points name."""
    random = np.random.default_rng(0)
    x = random.standard_normal((200, DATA_FEATURES))
    y = x.sum(axis=1) / 3 + random.standard_normal(200) / 3
    for name, labels in (("real", y), ("classes", np.sign(y))):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["x"], file["y"] = x, labels
    with h5py.File(folder / "several.h5", "w") as file:
        file["x"], file["y"], file["classes"] = x, np.digitize(y, [-0.5, 0, 0.5]), list("abcd")


def input_law(dice, bounded):
    """Unless the errors are bounded, a direct test needs tails that give them a variance."""
    spectrum = {"spectrum": "j^-0.5"} | dice.maybe(0.5, {"teacher_spectrum": "j^-0.5"})
    shells = {"shells": 3} | dice.maybe(0.5, {"shell_edge": "N^(shell/3)"})
    return dice.choice(
        [
            *[{}] * 5,
            {"inputs": "sphere"},
            {"inputs": "binary"},
            {"inputs": "student-t", "dof": dice.between(2.2 if bounded else 9, 12)},
            {"inputs": "mixed", "atom": dice.choice(["zero", "teacher"])},
            dice.choice([spectrum, {"condition": dice.between(2, 50)}]),
            spectrum | shells,
        ]
    )


def update(dice, eta):
    keys = {"eta": dice.between(eta / 5, eta)}
    keys |= dice.maybe(0.2, {"batch": dice.randint(2, 6)})
    keys |= dice.maybe(0.15, {"momentum": dice.between(0.2, 0.6)})
    keys |= dice.maybe(0.15, {"weight_decay": dice.between(0.01, 0.5)})
    keys |= dice.maybe(0.15, {"eta_decay": dice.between(0.3, 1), "eta_time": dice.between(0.5, 5)})
    keys |= dice.maybe(0.1, {"schedule": dice.choice(["if(alpha < 1, 1, 0.3)", "exp(-alpha/5)"])})
    return keys | dice.maybe(0.12, {"constraint": dice.choice(["projected", "spherical"])})


def start(dice):
    exact = {"start": "exact", "q0": dice.between(0.3, 2), "r0": round(dice.uniform(-0.2, 0.4), 2)}
    return dice.choice([{}, exact, {"start": "random", "q0": dice.between(0.3, 2)}])


def rule_for(dice, classifies):
    names = ["hebb", "sgd", "formula", *["perceptron", "adatron"] * classifies]
    keys = {"learner": dice.choice(names)} | update(dice, 1.5 if classifies else 1)
    if keys["learner"] == "formula":
        keys["rule"] = dice.choice(RULES["classes" if classifies else "real"])
    return keys


def one_field(dice):
    task = dice.choice(["perceptron", "logistic", "linear"])
    classifies = task != "linear"
    keys = {"task": task, "noise": dice.between(0.1, 1)} | input_law(dice, classifies)
    keys |= dice.maybe(0.25 * classifies, {"flip": dice.between(0.01, 0.2)})
    if dice.random() < 0.65:
        keys |= rule_for(dice, classifies) | start(dice)
        quiet = task != "logistic" and (keys["learner"] != "sgd" or not classifies)
        return keys | dice.maybe(0.3 * quiet, {"noise": 0})
    keys["learner"] = dice.choice([*["bayes-scalar"] * 4, *POSTERIOR, *OFFLINE])
    if keys["learner"] != "batch-ml":
        keys |= dice.maybe(0.3, {"prior_variance": dice.between(0.5, 3)})
    wrong = {"model_noise": dice.between(0.3, 1)}
    if classifies:
        wrong |= {"model": "logistic"} | dice.maybe(0.3, {"model_flip": 0.02})
    typed = "-softplus(-2*y*h)" if classifies else "-log(cosh(2*(y - h)))"
    if keys["learner"] in ("bayes-scalar", "batch-map"):
        wrong = dice.choice([wrong, {"model": "formula", "log_likelihood": typed}])
    return keys | dice.maybe(0.3, wrong)


def student(dice, units):
    keys = {"learner": "network", "K": units, "activation": dice.choice(list(direct.ACTIVATIONS))}
    gentle = {"u^2": 0.01, "relu": 0.3, "softplus(u)": 0.2, "linear": 0.3}
    keys |= update(dice, gentle.get(keys["activation"], 1) / units)
    keys |= dice.maybe(0.25, {"output_weights": dice.choice(["1/unit", "z"])})
    return keys | dice.maybe(0.25, {"eta_output": keys["eta"] / 2})


def network_teacher(dice):
    keys = dice.maybe(0.5, {"noise": dice.between(0.05, 0.5)})
    if dice.random() < 0.5:
        return keys | {"task": "formula", "target": dice.choice(list(direct.TARGETS))}
    keys |= {"task": "committee", "M": dice.randint(1, 3)}
    keys |= dice.maybe(0.2, {"teacher_activation": dice.choice(["erf", "relu"])})
    keys |= dice.maybe(0.2, {"teacher_weights": "1/unit", "teacher_lengths": "sqrt(unit)"})
    return keys | dice.maybe(0.15, {"teacher_overlap": 0.3})


def network(dice):
    keys = student(dice, dice.randint(1, 3)) | network_teacher(dice)
    if "sign" in keys.get("target", ""):
        keys |= dice.maybe(0.6, {"loss": dice.choice(["logistic", "hinge"])})
    exact = {"start": "exact", "q0": dice.between(0.5, 1), "r0": dice.between(0.03, 0.2)}
    return keys | dice.maybe(0.8, exact) | input_law(dice, False)


def without_shells(keys):
    """Over shells, a theory whose averages are sampled takes minutes."""
    return {name: value for name, value in keys.items() if not name.startswith("shell")}


def network_on_one_field(dice):
    task = dice.choice(["perceptron", "logistic", "linear"])
    keys = {"task": task, "noise": dice.between(0.1, 1)} | student(dice, dice.randint(1, 3))
    if task != "linear":
        keys |= dice.maybe(0.25, {"flip": dice.between(0.01, 0.2)})
        keys |= dice.maybe(0.6, {"loss": dice.choice(["logistic", "hinge"])})
    keys |= start(dice) | input_law(dice, False)
    return keys if task == "linear" else without_shells(keys)


def one_field_on_network(dice):
    keys = network_teacher(dice) | without_shells(input_law(dice, False))
    if keys["task"] == "committee":
        keys["activation"] = dice.choice(["erf", "relu", "tanh"])
    classifies = "sign" in keys.get("target", "") and "noise" not in keys
    if dice.random() < 0.6:
        # On these tasks, sgd is a network.
        while (rule := rule_for(dice, classifies))["learner"] == "sgd":
            pass
        return keys | rule | start(dice)
    # On a committee, bayes has units of its own.
    posterior = POSTERIOR[keys["task"] == "committee" :]
    keys["learner"] = dice.choice([*["bayes-scalar"] * 4, *posterior, *OFFLINE])
    model = dice.choice(["linear", *["logistic", "perceptron"] * classifies])
    return keys | {"model": model, "model_noise": dice.between(0.3, 1)}


def mixture(dice):
    keys = {"task": "mixture", "signal": dice.between(0.7, 3)} | dice.maybe(0.3, {"flip": 0.1})
    if dice.random() < 0.5:
        return keys | rule_for(dice, True) | start(dice)
    keys |= student(dice, dice.randint(1, 3)) | {"centres": dice.choice(["pair", "xor"])}
    return keys | {"loss": "logistic", "start": "exact", "q0": 0.5, "r0": 0.1}


def rarer(dice):
    axis = {"task": "axis", "potential": dice.choice(["shift", "spike", "clusters"])}
    axis |= {"signal": dice.between(0.5, 2), "q0": 0.5, "r0": dice.between(0.1, 0.5)}
    labels = dice.choice(["classes", "real"])
    data = {"task": "data", "file": f"{labels}.h5", "test_share": dice.choice([0.1, 0.25])}
    bayes = {"task": "committee", "learner": "bayes", "activation": "erf", "noise": 0.5, "q0": 0.5}
    return dice.choice(
        [
            axis | {"learner": "sgd", "eta": dice.between(0.05, 0.5)},
            axis | {"learner": "bayes-scalar"},
            data | {"learner": dice.choice(["sgd", "bayes", "batch-map"])},
            data | student(dice, 3),
            bayes | {"K": dice.randint(1, 2)},
            {"task": "walk", "q0": dice.between(0.1, 0.9), "confine": 4},
        ]
    )


def several_classes(dice):
    noise = dice.maybe(0.5, {"noise": dice.between(0.05, 1)})
    argmax = {"task": "argmax"} | noise | dice.maybe(0.3, {"teacher_bias": "unit/2 - 1"})
    clusters = {"task": "mixture", "centres": "orthogonal", "signal": dice.between(0.7, 3)}
    count = {"M": dice.randint(2, 5)}
    keys = dice.choice(
        [
            argmax | count | without_shells(input_law(dice, True)),
            clusters | count | dice.maybe(0.3, {"flip": 0.1}),
            {"task": "data", "file": "several.h5", "test_share": 0.25},
        ]
    )
    layered = student(dice, dice.choice([2, 5, 40])) | {"output_weights": "z", "loss": "softmax"}
    return keys | dice.choice([{"learner": "sgd"} | update(dice, 1.5), layered])


def wide_network(dice):
    clusters = {"task": "mixture", "centres": "xor", "signal": dice.between(0.7, 3)}
    one = {"task": dice.choice(["perceptron", "linear"]), "noise": 0.2}
    taught = dice.choice([network_teacher(dice), network_teacher(dice), one])
    keys = dice.choice([clusters, *[taught | input_law(dice, False)] * 4])
    return keys | student(dice, round(dice.between(8, 300)))


def biases(dice, keys):
    if ("K" not in keys and not direct.has_classes(keys)) or keys["learner"] == "bayes":
        return {}
    own = dice.maybe(0.25, {"eta_bias": dice.between(0.05, 0.5) / keys.get("K", 1)})
    own |= dice.maybe(0.2, {"student_bias": dice.choice(["unit/K", "z/2"]) if "K" in keys else "z"})
    return own | dice.maybe(0.2 * (keys["task"] == "committee"), {"teacher_bias": "unit/2 - 1"})


def near_critical_rate(dice):
    share = 1 - dice.between(0.0005, 0.05)
    linear = {"task": "linear", "learner": "sgd", "eta": 2 * share}
    unit = {"task": "committee", "learner": "network", "activation": "erf", "K": 1, "M": 1}
    keys = dice.choice([linear, unit | {"eta": 4.056 * share, "start": "exact", "r0": 0.9}])
    step = dice.choice([{}, {"batch": dice.choice([10, 100])}, {"momentum": 0.99}])
    keys["eta"] = round(keys["eta"] * (1 - step.get("momentum", 0)), 7)
    return keys | step | dice.maybe(0.3, {"noise": 0.1})


def with_large_step(dice):
    while "eta" not in (keys := dice.choice([one_field, network])(dice)):
        pass
    memory = dice.between(0.002, 0.1)
    return keys | dice.choice(
        [
            {"batch": f"ceil({dice.between(0.002, 0.5)}*N)"},
            {"batch": f"ceil({memory}*N)", "weight_decay": dice.between(1, 10)},
            {"momentum": f"1/(1 + 1/({memory}*N))", "eta": f"{keys['eta']}/(1 + {memory}*N)"},
        ]
    )


def with_few_components(dice):
    task = dice.choice(["linear", "linear", "perceptron"])
    keys = {"task": task, "noise": dice.between(0.1, 0.5), "q0": dice.choice([0, 1])}
    keys |= {"learner": "sgd" if task == "linear" else "hebb", "eta": dice.between(0.05, 0.4)}
    return keys | {"spectrum": dice.choice(["j^-1", "j^-2"]), "shells": dice.randint(2, 6)}


def later_keys(dice, keys, edge):
    """An optimiser, averaging and drift, for a point that has been drawn without them."""
    later = {}
    if "eta" in keys and "momentum" not in keys:
        adam = {"optimiser": "adam", "adam_beta2": 0.99, "adam_epsilon": 0.1}
        linear = [{"optimiser": formula} for formula in OPTIMISERS]
        linear.append({"optimiser": "nesterov", "momentum": dice.between(0.1, 0.5)})
        choices = linear if edge else [*linear, adam, {"optimiser": "sign"}]
        later |= dice.maybe(0.3 * (edge != EDGES[0]), dice.choice(choices))
    if "eta" in keys:
        later |= dice.maybe(0.2, {"averaging": dice.choice(["1/t", "min(1, 2*batch/N)", "0.1"])})
    is_isotropic = not {"spectrum", "condition"} & keys.keys()
    if is_isotropic and keys["task"] not in ("data", "walk"):
        later |= dice.maybe(0.2, {"teacher_drift": dice.between(0.01, 0.5)})
    if "teacher_drift" in later and keys["learner"] in FORGETFUL:
        later |= dice.maybe(0.5, {"model_drift": dice.between(0.01, 0.5)})
    return later


def teacher_and_feature_keys(dice, keys, edge):
    """A fixed teacher, a matrix of cosines and features, for a point drawn without them."""
    later, teachers = {}, keys.get("M", 2 if keys["task"] in ("committee", "formula") else 1)
    if keys["task"] in ("data", "walk"):
        return later
    is_gaussian = keys["task"] not in ("axis", "mixture") and "inputs" not in keys
    is_free = not {"teacher_spectrum", "teacher_drift", "condition"} & keys.keys()
    if is_gaussian and is_free and (teachers == 1 or "shells" not in keys):
        formula = "j^-0.3" if teachers == 1 else "cos(unit*j)"
        later |= dice.maybe(0.15, {"teacher_components": formula})
    if "teacher_overlap" in keys:
        cosines = [[1, 0.3, -0.2], [0.3, 1, 0.1], [-0.2, 0.1, 1]]
        later |= dice.maybe(0.5, {"teacher_overlap": [r[:teachers] for r in cosines[:teachers]]})
    if not edge and "shell_edge" not in keys:
        maps = ["linear"] * 4 + ["relu", "tanh", "softplus(u)"]
        features = {"latent_size": dice.randint(6, 30), "feature_map": dice.choice(maps)}
        later |= dice.maybe(0.15, features)
    return later


def draw(seed):
    dice = Dice(seed)
    edge = EDGES[seed // 3 % 3] if seed % 3 == 0 else ""
    makers = [near_critical_rate, with_large_step, with_few_components]
    usual = [*[one_field] * 5, *[network] * 3, mixture, rarer]
    if seed % 6 == 5:
        usual = [network_on_one_field, one_field_on_network]
    if seed % 6 == 2:
        usual = [several_classes, wide_network]
    keys = (makers[EDGES.index(edge)] if edge else dice.choice(usual))(dice)
    if not edge and keys["task"] not in ("data", "walk"):
        order = dice.choice(["shuffled", "random"])
        keys |= dice.maybe(0.07, {"pool": dice.between(0.5, 3), "order": order})
        keys |= dice.maybe(0.07, {"until": "q > 1e6", "until_every": 0.5})
    has_units = "K" in keys or keys["task"] in ("committee", "formula") or direct.has_classes(keys)
    if keys["task"] != "data":
        fewest = max(2, (keys.get("K", 1) + 3) * has_units, 2 * keys.get("shells", 0))
        if seed % 6 == 2:
            fewest = max(keys.get("M", 2), 2 * keys.get("shells", 0))
        keys["N"] = round(dice.between(fewest, 12 if keys.get("learner") == "bayes" else 40))
    keys |= later_keys(Dice(f"later {seed}"), keys, edge)
    keys |= teacher_and_feature_keys(Dice(f"features {seed}"), keys, edge)
    if "teacher_drift" in keys:
        keys["N"] = max(keys["N"], 6, 2 * keys.get("M", 0))
    if not edge:
        keys |= biases(Dice(f"biases {seed}"), keys)
    times = {EDGES[0]: (20, 100), EDGES[2]: (0.01, 3)}.get(edge, (1, 10))
    alpha = dice.between(*times)
    is_spread_out = keys.get("inputs") in ("binary", "student-t") or "condition" in keys
    is_slow = is_spread_out or ("spectrum" in keys and "shells" not in keys)
    is_slow |= keys.get("optimiser") in ("adam", "sign")
    is_slow |= "shells" in keys and "eta" not in keys
    is_slow |= "batch" in keys and ("inputs" in keys or "x2" in keys.get("rule", ""))
    large = 1000 if is_slow else {EDGES[0]: 100_000, EDGES[2]: 3000}.get(edge, 20_000)
    affordable = 1e8 / (alpha * large * keys.get("shells", 1))
    replicas = 16 if is_slow else 32 if has_units else int(min(max(affordable, 32), 4096))
    return Drawn(keys, large, replicas, alpha, edge)
