"""Turns folders into their model files, and a source into its domain."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from irlid.errors import InputError
from irlid.model.domain import Domain
from irlid.model.load import FORMATS, format_of, load

Source: TypeAlias = Domain | str | os.PathLike[str]


def model_files(folder: str | os.PathLike[str]) -> list[str]:
    """The files at any depth whose suffix `load` knows, sorted; hidden ones are left out."""
    found: list[str] = []

    def keep_unreadable(error: OSError) -> None:
        found.append(error.filename)

    for parent, folders, names in os.walk(folder, onerror=keep_unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [os.path.join(parent, n) for n in names if format_of(n) and n[0] != "."]
    return sorted(found)


def expand(source: str) -> list[str]:
    """A folder without model files stays, so that it is reported like any bad source."""
    return (os.path.isdir(source) and model_files(source)) or [source]


def open_source(
    source: Source, base: str | None = None, *, reachable: bool = False, **options: Any
) -> Domain:
    """`base` is the caller's working folder, which a worker elsewhere need not share."""
    if isinstance(source, Domain):
        ends = {name: options.get(name) for name in ("initial", "terminal")}
        is_changed = any(states is not None for states in ends.values())
        domain = source.replace(**ends) if is_changed else source
    else:
        if isinstance(source, str | os.PathLike) and not os.fspath(source).startswith("gym:"):
            source = source if base in (None, os.getcwd()) else Path(base or "", source)
            if os.path.isdir(source) and not model_files(source):
                raise InputError(f"the folder has no model file ({', '.join(FORMATS)})")
        domain = load(source, **options)
    return domain.reachable() if reachable else domain
