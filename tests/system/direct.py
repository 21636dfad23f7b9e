"""Errors and means measured directly, with NumPy, from recorded weights and fresh inputs."""

import itertools

import numpy as np
from scipy import special

ACTIVATIONS = {
    "erf": lambda u: special.erf(u / np.sqrt(2)),
    "relu": lambda u: np.maximum(u, 0),
    "linear": lambda u: u,
    "tanh": np.tanh,
    "u^2": np.square,
    "softplus(u)": lambda u: np.logaddexp(0, u),
}
MAPS = ACTIVATIONS | {"sign(u)": np.sign, "max(u - 0.5, 0)": lambda u: np.maximum(u - 0.5, 0)}
TARGETS = {
    "tanh(b)": lambda b: np.tanh(b[:, 0]),
    "sign(b)": lambda b: np.sign(b[:, 0]),
    "b^2": lambda b: b[:, 0] ** 2,
    "sign(b1*b2)": lambda b: np.sign(b[:, 0] * b[:, 1]),
    "tanh(b1*b2)": lambda b: np.tanh(b[:, 0] * b[:, 1]),
    "relu(b1) - b2/2": lambda b: np.maximum(b[:, 0], 0) - b[:, 1] / 2,
}
BIASES = {"0": lambda unit: 0 * unit, "unit/2 - 1": lambda unit: unit / 2 - 1}
SPECTRA = {"j^-0.5": 0.5, "j^-1": 1, "j^-2": 2}


def input_size(keys):
    """The number of components of the task's own input."""
    return int(keys.get("latent_size", keys["N"]))


def variances(keys):
    size = input_size(keys)
    j = np.arange(1.0, size + 1)
    if "shells" in keys:
        ends = [0]
        for shell in range(1, keys["shells"] + 1):
            end = np.floor(size ** (shell / keys["shells"]) + 0.5)
            ends.append(int(min(max(end, ends[-1] + 1), size - keys["shells"] + shell)))
        for before, last in itertools.pairwise(ends):
            j[before:last] = np.sqrt((before + 1) * last)
    if "spectrum" in keys:
        values = j ** -SPECTRA[keys["spectrum"]]
    else:
        values = float(keys.get("condition", 1)) ** (-(j - 1) / (size - 1))
    return values / values.mean()


def inputs(keys, teachers, count, random):
    """Fresh inputs, and on a mixture their clusters' labels. Few enough signs are all taken."""
    size, law = teachers.shape[1], keys.get("inputs", "gaussian")
    if law == "binary" and 2**size <= count:
        return 1.0 - 2 * (np.arange(2**size)[:, None] >> np.arange(size) & 1), None
    if law == "binary":
        return 1.0 - 2 * random.integers(2, size=(count, size), dtype=np.int8), None
    if law == "student-t":
        dof = keys["dof"]
        return random.standard_t(dof, (count, size)) * np.sqrt(1 - 2 / dof), None
    x = random.standard_normal((count, size)) * np.sqrt(variances(keys))
    if law == "sphere":
        x *= np.sqrt(size) / np.linalg.norm(x, axis=1, keepdims=True)
    if law == "mixed":
        x[::2] = teachers[0] / size if keys.get("atom") == "teacher" else 0
    if keys["task"] != "mixture":
        return x, None
    if keys.get("centres") == "orthogonal":
        centre = random.integers(len(teachers), size=count)
        return x + keys["signal"] * teachers[centre], centre
    is_xor = keys.get("centres") == "xor"
    side, centre = random.choice([-1, 1], count), random.integers(1 + is_xor, size=count)
    x += keys["signal"] * side[:, None] * teachers[centre]
    return x, 1 - 2 * centre if is_xor else side


def fields(x, vectors):
    """A field that is 0 but for rounding is 0."""
    values = x @ vectors.T
    sizes = np.abs(x).max(axis=1, keepdims=True) * np.linalg.norm(vectors, axis=1)
    return np.where(np.abs(values) < 1e-13 * sizes, 0, values)


def has_classes(keys):
    named = keys["task"] == "argmax" or keys.get("centres") == "orthogonal"
    return named or keys.get("file") == "several.h5"


def answers_to(keys, h, outputs, biases):
    """With classes, a column for each."""
    if "K" in keys:
        return ACTIVATIONS[keys["activation"]](h + biases) @ outputs
    return h + biases if has_classes(keys) else h[:, 0]


def mistakes(scores, classes):
    """A student guesses among equal outputs."""
    is_highest = scores == scores.max(axis=1, keepdims=True)
    return 1 - is_highest[np.arange(len(scores)), classes.astype(int)] / is_highest.sum(axis=1)


def answers_and_labels(keys, weights, teachers, scalars, count, random, features=None):
    """The student's answers to fresh inputs, and their noiseless labels."""
    x, labels = inputs(keys, teachers, count, random)
    b = fields(x, teachers)
    if features is not None:
        x = MAPS[keys.get("feature_map", "linear")](x @ features.T / np.sqrt(x.shape[1]))
    h = fields(x, weights)
    b += BIASES[keys.get("teacher_bias", "0")](np.arange(1, len(teachers) + 1))
    if keys["task"] == "axis" and keys["potential"] != "shift":
        h *= np.sign(b[:, 0] @ h)
    answers = answers_to(keys, h, *scalars)
    if keys["task"] == "argmax":
        labels = b.argmax(axis=1)
    if keys["task"] == "committee":
        units = ACTIVATIONS[keys.get("teacher_activation", keys["activation"])](b)
        shares = 1 / np.arange(1, len(teachers) + 1) if "teacher_weights" in keys else 1
        labels = (shares * units).sum(axis=1)
    if keys["task"] == "formula":
        labels = TARGETS[keys["target"]](b)
    return answers, b[:, 0] if labels is None else labels


def errors(keys, answers, labels):
    """Each observable's value for each input."""
    if has_classes(keys):
        # In a formula, f is the class that is answered, counted from 1.
        chosen = answers.argmax(axis=1) + 1.0
        return {"eg": mistakes(answers, labels), "size": chosen, "high": 1.0 * (chosen > 0.4321)}
    wrong = np.abs(np.sign(answers) - np.sign(labels)) / 2
    classifies = keys["task"] in ("perceptron", "logistic", "mixture", "axis")
    return {
        "eg": wrong if classifies else (answers - labels) ** 2 / 2,
        "eg_sign": wrong,
        "size": np.abs(answers),
        "high": 1.0 * (answers > 0.4321),
    }


MEASURES = {"size": "mean(abs(f))", "high": "mean(f > 0.4321)"}


def scalars_of(file, replica, time, units):
    """The output weights and the biases of a file's first point."""
    at = (0, replica, time)
    outputs = next((file[name][at] for name in ("v", "v_class") if name in file), np.ones(units))
    return outputs, file["biases"][at] if "biases" in file else 0


def vectors_of(file, keys, replica, time):
    """Its students, teachers and scalars."""
    weights, teachers = (
        row[np.isfinite(row)].reshape(-1, length)
        for row, length in (
            (file["w"][0, replica, time], int(keys["N"])),
            (file["teacher"][0, replica], input_size(keys)),
        )
    )
    return weights, teachers, scalars_of(file, replica, time, len(weights))


def measured(file, keys, replica, time, count, random):
    """The mean and its standard error, for each observable that the file has."""
    vectors = vectors_of(file, keys, replica, time)
    is_exact = keys.get("inputs") == "binary" and 2 ** input_size(keys) <= count
    features = file["feature_matrix"][0, replica] if "latent_size" in keys else None
    rows = (
        count if is_exact else min(count, 2**22 // max(int(keys["N"]), keys.get("K", 1)) // 2 * 2)
    )
    parts = [
        errors(keys, *answers_and_labels(keys, *vectors, rows, random, features))
        for _ in range(count // rows)
    ]
    values = {name: np.concatenate([p[name] for p in parts]) for name in parts[0] if name in file}
    return {
        name: (each.mean(), 0 if is_exact else each.std() / np.sqrt(each.size))
        for name, each in values.items()
    }
