"""Design a maze in which a mouse's choices reveal what it wants.

With a file name, as in `python examples/mouse_maze.py maze.png`, it also draws both designs.
"""

import random
import sys

import numpy as np

import irlid

SIZE = 9
MOVES = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1)}


def dig(cell, exits, rng):
    """Open a passage to each neighbour that has none yet, in random order."""
    for move, (down, right) in sorted(MOVES.items(), key=lambda _: rng.random()):
        row, column = cell[0] + down, cell[1] + right
        if 0 <= row < SIZE and 0 <= column < SIZE and (row, column) not in exits:
            back = next(name for name, step in MOVES.items() if step == (-down, -right))
            exits[cell][move], exits[row, column] = (row, column), {back: cell}
            dig((row, column), exits, rng)
    return exits


exits = dig((0, 0), {(0, 0): {}}, random.Random(4))
maze = irlid.Domain.explore(exits.get, initial=(0, 0))

# A mouse that must keep moving is on a black square at even times, and on a white one at odd times.
report = irlid.audit(maze, "some")
print(report.reason)
assert not report.identifiable and report.verify()

# The plan was for trials of 30 moves.
fixes = irlid.repair(maze, horizon=30)
for fix in fixes:
    print("-", fix.description)
fix = fixes[0]
assert [change.kind for change in fix.changes] == ["stay", "horizon"]

# In the repaired maze the mouse's policy gives its reward away, up to a constant.
wants = np.random.default_rng(0).normal(size=fix.domain.n_pairs)
policy = irlid.soft_policy(fix.domain, wants, fix.horizon)
found = irlid.recover(irlid.Expert(fix.domain, fix.horizon), policy)
assert np.ptp(found.reward - wants) < 1e-8

if len(sys.argv) > 1:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9.6, 4.2), layout="constrained")
    before, after = figure.subplots(1, 2, gridspec_kw={"wspace": 0.1})
    irlid.plot.witness(report, ax=before)
    irlid.plot.ambiguity(fix.domain, ax=after)
    before.set_title("As planned: this bonus alters no choice")
    after.set_title("With one action that stays at the start")
    figure.savefig(sys.argv[1], dpi=100)
