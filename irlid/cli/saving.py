"""Writes the witness and the basis, with a row for each pair."""

import csv
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from irlid.arrays import Floats
from irlid.cli.lines import Line
from irlid.cli.show import horizon_of
from irlid.engine.report import Report
from irlid.errors import InputError


def save_vectors(reports: Sequence[tuple[Line, Report]], options: Namespace) -> list[str]:
    """Save those of the first no, and say what was done."""
    line, report = next((pair for pair in reports if not pair[1].identifiable), (None, None))
    if line is None or report is None:
        return ["No audit said no, so there is no witness or basis to save."]
    notes = []
    if options.witness:
        assert report.witness is not None
        _write(Path(options.witness), report, report.witness, ["change"])
        line |= {"witness_file": options.witness, "witness_horizon": report.witness_horizon}
        where = report.witness_horizon or horizon_of(line)
        where = "any finite" if where == "some finite" else where
        notes.append(f"Saved a witness (horizon: {where}) to {options.witness}")
    if options.basis:
        basis = report.basis()
        names = [f"change_{k + 1}" for k in range(basis.shape[1])]
        _write(Path(options.basis), report, basis, names)
        line["basis_file"] = options.basis
        notes.append(f"Saved a basis (horizon: {horizon_of(line)}) to {options.basis}")
    return notes


def _write(path: Path, report: Report, values: Floats, names: list[str]) -> None:
    try:
        if path.suffix.lower() == ".npy":
            with path.open("wb") as binary:
                np.save(binary, values)
            return
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["state", "action", *names])
            rows = values.reshape(len(values), -1) + 0.0  # no negative zeros
            writer.writerows([*p, *row.tolist()] for p, row in zip(report.pairs, rows, strict=True))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
