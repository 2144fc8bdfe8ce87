"""Brute force, straight from the definition. It shares no code with irlid.

A model is a list with one entry for each state: the list of its actions, each a dict from
successor to Fraction. A reward change is invisible if some values W_t(x) satisfy

    change(x, a) + discount * sum_y P(y|x,a) W_{t+1}(y) = W_t(x)

at every time t < horizon, state x in layer t and action a; W is 0 at the horizon and on terminal
states, and does not depend on t at infinite horizon. Subspaces are lists of spanning vectors.
"""

import math
from fractions import Fraction

from flint import fmpz_mat


def pairs_of(model):
    return [(x, a) for x, actions in enumerate(model) for a in range(len(actions))]


def layers_of(model, initial, count):
    """The layers 0 to count - 1."""
    layers = [set(initial)]
    while len(layers) < count:
        layers.append({y for x in layers[-1] for action in model[x] for y in action})
    return layers


def _integer_matrix(rows, width):
    scaled = []
    for row in rows:
        scale = math.lcm(*(entry.denominator for entry in row))
        scaled += [int(entry * scale) for entry in row]
    return fmpz_mat(len(rows), width, scaled)


def rank(rows):
    return _integer_matrix(rows, len(rows[0])).rank() if rows else 0


def null_space(rows, width):
    basis, nullity = _integer_matrix(rows, width).nullspace()
    return [[int(basis[i, j]) for i in range(width)] for j in range(nullity)]


def intersect(first, second, width):
    return null_space(null_space(first, width) + null_space(second, width), width)


def contains(space, vector):
    return rank([*space, vector]) == rank(space)


def invisible_space(model, initial, horizon, discount, each_successor=False):
    """K; or, with `each_successor`, the changes that add the same along all paths from a start."""
    index = {pair: i for i, pair in enumerate(pairs_of(model))}
    n_pairs = len(index)
    if horizon == math.inf:
        layers, step = [set().union(*layers_of(model, initial, len(model)))], 0
    else:
        layers, step = layers_of(model, initial, horizon), 1
    occupied = [(t, x) for t, layer in enumerate(layers) for x in sorted(layer) if model[x]]
    value = {point: n_pairs + i for i, point in enumerate(occupied)}
    width = n_pairs + len(value)
    rows = []
    for t, x in occupied:
        for a, action in enumerate(model[x]):
            for outcome in [{y: 1} for y in action] if each_successor else [action]:
                row = [0] * width
                row[index[x, a]] = 1
                row[value[t, x]] -= 1
                for y, chance in outcome.items():
                    if (t + step, y) in value:
                        row[value[t + step, y]] += Fraction(discount) * chance
                rows.append(row)
    return [vector[:n_pairs] for vector in null_space(rows, width)]


def reward_space(model, reward="state-action", known=()):
    """R. `reward` is a name or a row of features for each pair; `known` lists pair indices."""
    pairs = pairs_of(model)
    units = [[int(i == j) for j in range(len(pairs))] for i in range(len(pairs))]
    if reward == "state-action":
        space = units
    elif reward == "state":
        space = [[int(x == state) for x, _ in pairs] for state in range(len(model))]
    else:
        space = [[Fraction(entry) for entry in column] for column in zip(*reward, strict=True)]
    if not len(known):
        return space
    return intersect(space, [unit for i, unit in enumerate(units) if i not in known], len(pairs))


def ambiguity_of(space, n_pairs):
    return rank(space) - contains(space, [1] * n_pairs)


def ambiguous_space(model, initial, horizon, discount=1, reward="state-action", known=()):
    """K ∩ R."""
    invisible = invisible_space(model, initial, horizon, discount)
    if reward == "state-action" and not len(known):
        return invisible
    return intersect(invisible, reward_space(model, reward, known), len(pairs_of(model)))


def ambiguity(model, initial, horizon, discount=1, reward="state-action", known=()):
    space = ambiguous_space(model, initial, horizon, discount, reward, known)
    return ambiguity_of(space, len(pairs_of(model)))
