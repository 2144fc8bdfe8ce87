"""Runs the command in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from irlid.cli import main

ROOT = Path(__file__).parents[1]
MAZE = ROOT / "examples" / "maze.csv"
CAO = [("A", "b", "B"), ("A", "c", "C"), ("B", "a", "A"), ("C", "b", "B")]
RING = [(x, step, (x + step) % 4) for x in range(4) for step in (-1, 1)]


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def values(self, key):
        return [line[key] for line in self.lines]

    @property
    def words(self):
        """The output without its layout."""
        return " ".join(self.out.split())


def irlid_command(*words):
    """A string is split at its spaces; anything else is one argument, and a list holds several."""
    arguments = []
    for word in words:
        is_text = isinstance(word, str)
        arguments += word.split() if is_text else word if isinstance(word, list) else [str(word)]
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(arguments)
    return Run(status, out.getvalue(), err.getvalue())


def audit(*words):
    return irlid_command("audit", *words)


def table(path, rows, *more_columns):
    header = ("state", "action", "next_state", *more_columns)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]), "utf-8")
    return path


def wielandt(path, n):
    """At discount 1 its least horizon is n² - n + 1."""
    return table(path, [*((x, 0, (x + 1) % n) for x in range(n)), (n - 1, 1, 1)])
