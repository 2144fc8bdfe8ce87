"""`Demonstrations`: recorded episodes, checked against a domain."""

from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from itertools import chain, compress
from typing import Any, Self

import numpy as np

from irlid.arguments import is_listing
from irlid.array_gate import as_array
from irlid.arrays import Array, Floats, Positions
from irlid.errors import InputError
from irlid.inference.steps import Column, Steps, read_steps, take
from irlid.labels import Indices, Integers, Labels, quote
from irlid.model.domain import Domain, require_domain
from irlid.model.label_codes import encode_column
from irlid.model.selection import find_labels


class Demonstrations:
    """Episodes of an expert, from columns of labels with a row for each decision.

    Episodes may differ in length, be cut short, and have their rows mixed with other episodes'.
    The last row of an episode may have `None` for its action; it then only tells the last state.
    If `action` itself is None, each move must tell its action. A step that the domain forbids is
    an `InputError` that names it.

    Args:
        time: how many decisions the episode had made before each row. Without it, an episode's
            rows are the times 0, 1, 2, ... With it, episodes may start late and skip steps.
        weight: how many times each row counts.

    >>> domain = Domain.from_successors([[0, 1], [1, 0]], initial=0)
    >>> Demonstrations(domain, ["a", "a", "b"], state=[0, 1, 0], action=[1, 0, 0])
    <Demonstrations: 2 episodes, 3 decisions>
    """

    domain: Domain
    steps: Steps

    def __init__(
        self,
        domain: Domain,
        episode: Any,
        state: Any,
        action: Any,
        *,
        time: Any = None,
        weight: Any = None,
    ) -> None:
        episodes, states = _labels(episode, "episode"), _labels(state, "state")
        actions = None if action is None else _actions(action)
        times, weights = _numbers(time, "time"), _numbers(weight, "weight")
        columns = {"state": states.codes, "action": actions and actions.codes}
        for name, column in {**columns, "time": times, "weight": weights}.items():
            if column is not None and len(column) != len(episodes.codes):
                raise InputError(
                    f"the columns differ in length: episode has {len(episodes.codes):,} rows, "
                    f"and {name} has {len(column):,}"
                )
        weights = None if weights is None else weights.astype(np.float64)
        self.domain = require_domain(domain)
        self.steps = read_steps(domain, episodes, states, actions, times, weights, "row {}".format)

    @classmethod
    def from_paths(cls, domain: Domain, paths: Any, *, weight: Any = None) -> "Demonstrations":
        """Episodes from sequences of states, where each move tells its action.

        `paths` is a list, or a dict from each episode's name to its path. `weight` has a number
        for each path.

        >>> domain = Domain.from_successors([[0, 1], [1, 0]], initial=0)
        >>> Demonstrations.from_paths(domain, [[0, 1, 1], [0, 0]]).counts().tolist()
        [1.0, 1.0, 1.0, 0.0]
        """
        if not is_listing(paths) or isinstance(paths, str):
            raise InputError(f"paths must be a list of sequences of states, not {quote(paths)}")
        names: Labels | None = None
        if isinstance(paths, Mapping):
            (names, codes), paths = encode_column(list(paths), "the paths' names"), paths.values()
        paths = list(paths)
        if names is None:
            names, codes = Indices(len(paths)), np.arange(len(paths), dtype=np.int32)
        for code, path in zip(codes.tolist(), paths, strict=True):
            if type(path) in (list, tuple) and path:
                continue
            is_sized = isinstance(path, Sequence) or getattr(path, "ndim", False)
            if isinstance(path, str) or not (is_sized and is_listing(path) and len(path)):
                raise InputError(
                    f"path {quote(names[code])} must be a sequence of states, not {quote(path)}"
                )
        lengths = np.fromiter(map(len, paths), np.int64, len(paths))
        if (weights := _numbers(weight, "weight")) is not None:
            if len(weights) != len(paths):
                raise InputError(f"there are {len(paths):,} paths, but {len(weights):,} weights")
            weights = np.repeat(weights.astype(np.float64), lengths)
        are_arrays = paths and all(
            isinstance(path, np.ndarray) and path.dtype.kind == "i" and path.ndim == 1
            for path in paths
        )
        states = _labels(np.concatenate(paths) if are_arrays else list(chain(*paths)), "the paths")
        episodes = Column(names, np.repeat(codes, lengths))

        def place(row: int) -> str:
            return f"a step of path {quote(episodes.labels[episodes.codes[row]])}"

        steps = read_steps(require_domain(domain), episodes, states, None, None, weights, place)
        return cls.of(domain, steps)

    @classmethod
    def of(cls, domain: Domain, steps: Steps) -> Self:
        """From steps that are known to be possible in the domain."""
        self = object.__new__(cls)
        self.domain, self.steps = domain, steps
        return self

    @property
    def episodes(self) -> Labels:
        """The labels of the episodes, sorted."""
        return self.steps.episodes

    @property
    def n_episodes(self) -> int:
        return len(self.steps.episodes)

    @property
    def n_decisions(self) -> int:
        return len(self.steps.pair)

    @property
    def lengths(self) -> Positions:
        """The number of decisions in each of `episodes`."""
        return self.steps.lengths.copy()

    def counts(self) -> Floats:
        """How often each of `domain.pairs` was chosen, by weight."""
        steps = self.steps
        return np.bincount(steps.pair, steps.weight, self.domain.n_pairs).astype(np.float64)

    def select(self, episodes: Any) -> "Demonstrations":
        """Some of the episodes, by their labels or by a boolean mask over `episodes`."""
        steps = self.steps
        is_kept = np.zeros(self.n_episodes, bool)
        if is_listing(episodes) and len(episodes := list(episodes)) == len(is_kept):
            is_mask = all(isinstance(item, bool | np.bool_) for item in episodes)
        else:
            is_mask = False
        if is_mask:
            is_kept[:] = episodes
        else:
            labels, _ = encode_column(episodes, "the episodes")
            if ((found := find_labels(steps.episodes, labels)) < 0).any():
                raise InputError(f"there is no episode {quote(labels[int(found.argmin())])}")
            is_kept[found] = True
        if not is_kept.any():
            raise InputError("no episode is selected")
        rows = np.repeat(is_kept, steps.lengths)
        time, weight = take(steps.given_time, rows), take(steps.weight, rows)
        names = steps.episodes.take(np.flatnonzero(is_kept))
        start = np.append(0, steps.lengths[is_kept].cumsum())
        return self.of(self.domain, Steps(names, start, steps.pair[rows], time, weight))

    def to_frame(self) -> Any:
        """A pandas frame with a row for each decision, which `load_demonstrations` reads back."""
        from irlid.text import to_frame

        def labelled(labels: Labels, codes: Array) -> Any:
            if isinstance(labels, Integers):
                return labels.values.astype(np.int64, copy=False)[codes]
            return np.fromiter(labels, object, len(labels))[codes].tolist()

        episode, state, action = self._columns()
        columns = {"episode": labelled(*episode), "time": self.steps.time}
        columns |= {"state": labelled(*state), "action": labelled(*action)}
        weight = self.steps.weight
        return to_frame(columns if weight is None else {**columns, "weight": weight})

    def steps_in(self, domain: Domain) -> Steps:
        """The steps by the pairs of a domain, which may be another one with the same labels."""
        steps = self.steps
        if domain is self.domain or not len(steps.pair):
            return steps
        return read_steps(domain, *self._columns(), steps.given_time, steps.weight, steps.place)

    def _columns(self) -> tuple[Column, Column, Column]:
        steps, pairs = self.steps, self.domain.pairs
        episode = np.repeat(np.arange(self.n_episodes, dtype=np.int32), steps.lengths)
        return (
            Column(steps.episodes, episode),
            Column(pairs.states, pairs.state_codes()[steps.pair]),
            Column(pairs.actions, pairs.action_codes()[steps.pair]),
        )

    def __len__(self) -> int:
        return self.n_episodes

    def __repr__(self) -> str:
        return f"<Demonstrations: {self.n_episodes:,} episodes, {self.n_decisions:,} decisions>"


def _labels(values: Any, what: str) -> Column:
    return Column(*encode_column(values, what))


def _actions(values: Any) -> Column:
    """None and NaN mean no action. In a typed column, the reader of tables finds them."""
    with suppress(InputError):
        if None not in (column := _labels(values, "action")).labels:
            return column
    if isinstance(values, list | tuple):
        is_given = [not (x is None or (isinstance(x, float) and x != x)) for x in values]
        labels, given = encode_column(list(compress(values, is_given)), "action")
        codes = np.full(len(values), -1, np.int32)
        codes[is_given] = given
        return Column(labels, codes)
    is_column = is_listing(values) and isinstance(values, Sized) and getattr(values, "ndim", 1) == 1
    if not is_column or isinstance(values, str | Mapping):
        return _labels(values, "action")
    from irlid.io.columns import read_columns

    table, roles = {"row": np.arange(len(values)), "action": values}, {"action": ["action"]}
    found = read_columns(table, labels=roles | {"row": ["row"]}, may_be_empty=roles)
    return Column(*found.labels("action"))


def _numbers(values: Any, what: str) -> Array | None:
    if values is None:
        return None
    array = as_array(values, what)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be a column of numbers, not {quote(values)}")
    return array
