"""GloVe a pair and a cell at a time, in float64."""

import numpy as np


def count_pairs(sentences, words, window, harmonic=True, symmetric=True):
    matrix = np.zeros((len(words), len(words)))
    for sentence in sentences:
        rows = [words.index(word) for word in sentence if word in words]
        for i, row in enumerate(rows):
            for distance, column in enumerate(rows[i + 1 : i + 1 + window], 1):
                matrix[row, column] += 1 / distance if harmonic else 1
    return matrix + matrix.T if symmetric else matrix


def loss_and_gradients(p, i, j, count, x_max, alpha):
    w, u = p["input_weights"][i], p["output_weights"][j]
    difference = w @ u + p["input_biases"][i] + p["output_biases"][j] - np.log(count)
    weighted = min(1, (count / x_max) ** alpha) * difference
    return weighted * difference / 2, {
        ("input_weights", i): weighted * u,
        ("output_weights", j): weighted * w,
        ("input_biases", i): weighted,
        ("output_biases", j): weighted,
    }


def train(parts, cells, rate, x_max, alpha, frozen):
    """Run AdaGrad as Stanford's code does, on `parts` in place. Return the summed loss."""
    total = 0
    for i, j, count in cells:
        loss, gradients = loss_and_gradients(parts, i, j, count, x_max, alpha)
        total += loss
        for (name, row), gradient in gradients.items():
            if name == "input_weights" and frozen[row]:
                continue
            step = np.clip(gradient, -100, 100) * (rate if "weights" in name else 1)
            sums = parts[name.replace("weights", "weight_sums").replace("biases", "bias_sums")]
            parts[name][row] -= step / np.sqrt(sums[row])
            sums[row] += step**2
    return total
