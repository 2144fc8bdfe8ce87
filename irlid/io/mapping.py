"""Nested mappings, {state: {action: outcomes}}, in Python or in a JSON file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from irlid.array_gate import is_number
from irlid.arrays import States
from irlid.budget import check
from irlid.errors import InputError
from irlid.io.files import NotAModelError
from irlid.io.label_checks import refuse_odd_states
from irlid.io.numerals import parse_number
from irlid.io.table import Column, read_labels
from irlid.labels import Label, Labels, quote
from irlid.model.assemble import NO_PAIRS, describe
from irlid.model.derive import TERMINAL
from irlid.model.edge_list import EdgeList
from irlid.model.fields import Fields
from irlid.model.label_codes import as_column, compact, encode

ROWS = (tuple, list)
PLAIN = (int, str, tuple)  # labels, which need no slow test for a Mapping
FORMS = "a next state, {next state: probability} or [(probability, next state), ...]"
ROW = "(probability, next state), then optionally the reward, then optionally whether it ends"
KEY = r'\s*"((?:[^"\\\x00-\x1f]++|\\.)*+)"\s*:\s*'
FIRST_KEY, NEXT_KEY = re.compile(r"\s*\{" + KEY), re.compile(r"\s*," + KEY)


class OtherJsonError(Exception):
    """The text is not a JSON object of objects."""


def read_json(data: bytes, verbatim: bool) -> EdgeList:
    """JSON's keys are text, so every label is read as it would be in a table."""
    text = data.decode()
    try:
        return _read_entries(_json_entries(text), (), True, verbatim)
    except OtherJsonError:
        pass
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}") from None
    raise NotAModelError("it is not of the form {state: {action: outcomes}}")


def _json_entries(text: str) -> Iterator[tuple[str, Any]]:
    """One state at a time. A whole tree takes ten times the text, and keeps the collector busy."""
    decode = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode
    end, pattern = 0, FIRST_KEY
    while key := pattern.match(text, end):
        try:
            offered, end = decode(text, key.end())
            state = json.loads(f'"{key[1]}"') if "\\" in key[1] else key[1]
        except InputError:
            raise
        except (ValueError, RecursionError):
            raise OtherJsonError from None
        if offered is not None and type(offered) is not dict:
            raise OtherJsonError
        yield state, offered
        pattern = NEXT_KEY
    if not end or text[end:].strip() != "}":
        raise OtherJsonError


def _without_repeats(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would hide the earlier one."""
    if len(found := dict(items)) < len(items):
        twice = next(a for a, b in pairwise(sorted(key for key, _ in items)) if a == b)
        raise InputError(f"an object has the key {quote(twice)} twice")
    return found


def read_mapping(table: Any) -> EdgeList:
    if not isinstance(table, Mapping | list | tuple | np.ndarray) or not np.iterable(table):
        raise InputError(f"expected {{state: {{action: outcomes}}}}, not {quote(table)}")
    return _read_entries(_items(table), table, False, True)


def _read_entries(
    entries: Iterable[tuple[Any, Any]], table: Any, is_json: bool, verbatim: bool
) -> EdgeList:
    counts, n_actions = [], []
    actions: list[Label] = []
    keys: list[Label] = []
    chances: list[Any] = []
    targets: list[Label] = []
    extras: list[Any] = []  # the rows that go on after the next state
    state = None
    try:
        for state, offered in entries:
            if not len(keys) % 1024:
                check()
            before = len(actions)
            for action, outcomes in () if offered is None else _items(offered):
                size, kind = len(targets), type(outcomes)
                if kind is list or (kind is tuple and _is_listed(outcomes, table)):
                    for row in outcomes:
                        if len(row) != 2 or not isinstance(row, ROWS):
                            extras.append((len(targets), *_checked(row)))
                        chances.append(row[0])
                        targets.append(row[1])
                elif kind is dict or (kind not in PLAIN and isinstance(outcomes, Mapping)):
                    chances += outcomes.values()
                    targets += outcomes
                else:
                    chances.append(1)
                    targets.append(outcomes)
                actions.append(action)
                counts.append(len(targets) - size)
            keys.append(state)
            n_actions.append(len(actions) - before)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"state {quote(state)} must map each action to {FORMS}; in a list each row is {ROW}"
        ) from None
    if not targets:
        raise InputError(NO_PAIRS)

    columns = {}
    if extras:
        rows, rewards, ends = map(np.array, zip(*extras, strict=True))
        columns["reward"] = np.full(len(targets), np.nan)
        columns["reward"][rows] = rewards
    check()
    _refuse_other_shapes(keys, actions, targets)
    check()
    if is_json:
        states, (own, target) = _text_labels(keys, targets)
        names, (code,) = _text_labels(actions)
        if str in set(map(type, chances)):  # such as "1/3"
            read = {text: parse_number(text) for text in chances if isinstance(text, str)}
            chances = [read[c] if isinstance(c, str) else c for c in chances]
    else:
        states, (own, target) = encode(*(as_column(c, "the states") for c in (keys, targets)))
        names, (code,) = encode(as_column(actions, "the actions"))
    if (times := np.bincount(own)).max() > 1:
        raise InputError(f"state {quote(states[int(times.argmax())])} has two entries")
    check()
    sizes = np.array(counts)
    source, action = own.repeat(n_actions).repeat(sizes), code.repeat(sizes)
    edges = EdgeList(states, source, target, names, action, chances, columns=columns)
    if not verbatim:
        refuse_odd_states(states, [source, target], partial(describe, edges))
    if extras and ends.any():
        edges.states, (old, end) = encode(states.tolist(), [TERMINAL])
        edges.source, edges.target = old[source], old[target]
        edges.target[rows[ends]] = end[0]
        if end[0] in edges.source:
            raise InputError(f"rows that end lead to the state {TERMINAL!r}, but that has actions")
    return edges


def _items(table: Any) -> Iterable[tuple[Any, Any]]:
    if type(table) is dict or isinstance(table, Mapping):
        return table.items()
    if isinstance(table, list | tuple | np.ndarray):
        return enumerate(table)
    raise TypeError


def _is_listed(outcomes: tuple[Any, ...], table: Any) -> bool:
    """A tuple is a label, unless it is no state's and its items begin with shares that sum to 1."""
    if not outcomes or type(outcomes[0]) is not tuple:
        return False
    are_rows = all(type(row) is tuple and len(row) > 1 and is_number(row[0]) for row in outcomes)
    return are_rows and abs(sum(row[0] for row in outcomes) - 1) < 0.01 and outcomes not in table


def _checked(row: Any) -> tuple[float, bool]:
    """The reward of a row, and whether it ends the episode."""
    _, _, reward, ends = (*row, False) if len(row) == 3 else row
    if not isinstance(row, ROWS) or ends not in (True, False):
        raise TypeError
    return float(reward), bool(ends)


def _refuse_other_shapes(keys: list[Label], actions: list[Label], targets: list[Label]) -> None:
    """A probability or a weight in the place of a next state would become a terminal state."""
    kinds = set(map(type, targets))
    are_pairs = all(type(key) is tuple and len(key) == 2 for key in keys)
    if are_pairs and tuple not in kinds and {key[0] for key in keys} & {*actions}:
        raise InputError(
            f"its keys, such as {quote(keys[0])}, look like pairs of a state and an action; write "
            "it as {state: {action: outcomes}}"
        )
    has_floats = any(issubclass(kind, float | np.floating) for kind in kinds)
    if not has_floats and (kinds != {int} or targets[0] in keys):
        return
    states = set(keys)
    if has_floats:
        for target in targets:
            is_share = isinstance(target, float | np.floating) and not float(target).is_integer()
            if is_share and target not in states:
                raise InputError(
                    f"the next state {quote(target)} looks like a probability; each action must "
                    f"map to {FORMS}"
                )
    is_weighted = kinds <= {int, float} and all(action in states for action in actions)
    are_floats = kinds == {float} and float not in map(type, keys)
    if is_weighted and (are_floats or not any(t in states or quote(t) in states for t in targets)):
        raise InputError(
            "its actions are states and its next states are not, as in a graph with weights; pass "
            "Domain.from_graph a NetworkX graph of it"
        )


def _text_labels(*columns: list[Any]) -> tuple[Labels, list[States]]:
    return read_labels(*map(_text_column, columns))


def _text_column(labels: list[Any]) -> Column:
    kinds = set(map(type, labels))
    if others := kinds - {str, int}:
        odd = next(label for label in labels if type(label) in others)
        raise InputError(f"a label must be a string or an integer, not {quote(odd)}")
    if isinstance(integers := compact(labels, kinds), np.ndarray):
        return integers
    try:
        texts = Fields.of_strings(list(map(str, labels)) if int in kinds else labels)
    except UnicodeError:
        raise InputError("a label is not valid Unicode") from None
    texts, n_empty = texts.stripped()
    if n_empty:
        raise InputError("a label is empty")
    return texts
