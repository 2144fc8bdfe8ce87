"""Catches text in a table that would silently become a state of its own."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from irlid.arrays import Mask, States
from irlid.errors import InputError, Option
from irlid.labels import Labels, Namer, Texts, quote
from irlid.model.fields import Fields, intern, look_up
from irlid.model.label_codes import encode

PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")
DRESSED_INTEGER = re.compile(r"\+?(-?\d{1,3}(?:[.,'\s]\d{3})+|-?\d+)(?:[.,]0+)?")
GROUPED_INTEGER = re.compile(r"-?[1-9]\d{0,2}([.,'\s]\d{3})+")
WHOLE = re.compile(r"-?\d\.\d{6,}e[-+]\d\d|-?(0|[1-9]\d*)(\.00?)?")  # from NumPy, and from pandas
ROUNDED = re.compile(rb"\d(?:[.,]\d+)?E\+\d\d")  # as a spreadsheet shows a long number
HAND_EDITED = 20_000  # rows; a larger table is taken to come from a program
UNIT = re.compile(r"[-–—]+|\([^,]*\)|\[[^,]*\]")
# What R, pandas, SQL and spreadsheets write where there is no value.
NULLS = ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "None", r"\N")
CELL_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")
OR_VERBATIM = (", or pass ", Option("verbatim", True), " to take every label as it is written")

Advice = Sequence[str | Option]


def composed(labels: Texts, codes: list[States]) -> tuple[Texts, list[States]]:
    """Give é one spelling: macOS writes it as e and an accent, and others as one character."""
    data = labels.data.tobytes()
    if data.isascii() or unicodedata.is_normalized("NFC", data.decode()):
        return labels, codes
    labels, (rank,) = intern(Fields.of_strings([unicodedata.normalize("NFC", t) for t in labels]))
    return labels, [look_up(rank, column) for column in codes]


def as_integers(labels: Texts, codes: list[States]) -> list[int] | None:
    """The labels as integers, if each column writes them all plainly or all as whole floats."""
    if labels and not (WHOLE.fullmatch(labels[0]) and WHOLE.fullmatch(labels[-1])):
        return None
    texts = labels.tolist()
    if all(map(PLAIN_INTEGER.fullmatch, texts)):
        return list(map(int, texts))
    if not all(map(WHOLE.fullmatch, texts)):
        return None
    is_float = np.array(["." in text for text in texts])
    if any(is_float[column].any() != is_float[column].all() for column in codes if len(column)):
        return None
    values = np.array(list(map(float, texts)))
    is_whole = (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64).tolist() if is_whole else None


def _are_integers(labels: Texts) -> Mask:
    if labels.data[labels.offsets[:-1]].min(initial=255) > ord("9"):
        return np.zeros(len(labels), bool)
    is_digit = (labels.data - ord("0") < 10) | (labels.data == ord("-"))
    return np.asarray(np.logical_and.reduceat(is_digit, labels.offsets[:-1]))


def _find_words(labels: Texts, words: Sequence[str]) -> list[int]:
    """The indices of those words that are labels. None can lie outside the labels' range."""
    low, high = (labels[0], labels[-1]) if labels else ("", "")
    return [i for word in words if low <= word <= high and (i := labels.find(word)) >= 0]


def _first_row(codes: list[States], index: int) -> int:
    return int(np.argmax(np.logical_or.reduce([column == index for column in codes])))


def refuse_twins(labels: Labels, codes: list[States], place: Namer, advice: Advice) -> None:
    """A spreadsheet may write 1300 in one column, and 1300.0 or 1,300 in the next."""
    if not isinstance(labels, Texts) or not (is_integer := _are_integers(labels)).any():
        return
    integers = set(labels.take(np.flatnonzero(is_integer)))
    others = np.flatnonzero(~is_integer)
    texts = labels.take(others).tolist()
    for index, text in zip(others.tolist(), texts, strict=True):
        if match := DRESSED_INTEGER.fullmatch(text):
            # 1.000 may be one or a thousand.
            readings = {re.sub(r"[^-\d]", "", match[1]), re.sub(r"[.,]0+$", "", text)}
            for twin in readings & integers:
                raise _twin_error(place(_first_row(codes, index)), text, twin, advice)
    if texts and all(map(GROUPED_INTEGER.fullmatch, texts)):
        raise InputError(
            f"{place(_first_row(codes, others[0]))}: {quote(texts[0])} may be text, or an integer "
            "like the other labels; save the integers without separators",
            *advice,
        )


def refuse_rounded(labels: Labels, codes: list[States], place: Namer) -> None:
    """A spreadsheet cuts long numbers to a form such as 1.23457E+11, which merges states."""
    if isinstance(labels, Texts) and b"E+" in labels.data.tobytes():
        for index, text in enumerate(labels):
            if ROUNDED.fullmatch(text.encode()):
                raise InputError(
                    f"{place(_first_row(codes, index))}: {quote(text)} may be a label that a "
                    "spreadsheet has rounded; save the labels as text",
                    *OR_VERBATIM,
                )


def refuse_misspelt(labels: Labels, codes: list[States], place: Namer) -> None:
    """A state that is only left, or only entered, may be a slip for one that is spelt nearly so."""
    if not isinstance(labels, Texts) or len(codes[0]) > HAND_EDITED:
        return
    is_left, is_entered = (np.bincount(column, minlength=len(labels)) > 0 for column in codes)
    if (is_left & is_entered).all():
        return
    for key, twins in _near_twins(labels):
        odd, other = sorted(twins, key=lambda i: bool(is_left[i] and is_entered[i]))
        # Single letters, such as a key a and its door A, often differ by case alone.
        is_meant = len(key) == 1 and labels[odd].swapcase() == labels[other]
        if not (is_meant or (is_left[odd] and is_entered[odd])):
            raise _twin_error(
                place(_first_row(codes, odd)), labels[odd], labels[other], OR_VERBATIM
            )


def refuse_split_runs(labels: Labels, codes: States, place: Namer) -> None:
    """A slip in the name of an episode would cut it in two. Short names may differ by case."""
    if not isinstance(labels, Texts) or len(codes) > HAND_EDITED:
        return
    for key, twins in _near_twins(labels):
        rows = np.isin(codes, twins)
        is_meant = len(key) <= 3 and labels[twins[0]].casefold() == labels[twins[1]].casefold()
        if not is_meant and (meets := rows[1:] & rows[:-1] & (codes[1:] != codes[:-1])).any():
            row = int(meets.argmax()) + 1
            raise _twin_error(place(row), labels[codes[row]], labels[codes[row - 1]], ())


def _near_twins(labels: Texts) -> Iterator[tuple[str, tuple[int, int]]]:
    """Two labels at a time that are alike once folded, with their folded form."""
    text = np.insert(labels.data, labels.offsets[1:], 0).tobytes().decode()
    if (folded := _folded(text)) == text or folded.count("\0") != len(labels):
        return
    keys = folded.split("\0")[:-1]
    first: dict[str, int] = {}
    for index, key in enumerate(keys if len(set(keys)) < len(keys) else ()):
        if first.setdefault(key, index) != index:
            yield key, (index, first[key])


def _twin_error(place: str, label: str, twin: str, advice: Advice) -> InputError:
    return InputError(
        f"{place}: {quote(label)} may or may not be the label {quote(twin)} of other rows; write "
        "each label in one way",
        *advice,
    )


def _folded(text: str) -> str:
    """Labels that each end in NUL, without case, invisible marks, extra blanks and full stops."""
    if not text.isascii():
        text = re.sub("[\u200b\u2060\ufeff\xad]", "", unicodedata.normalize("NFKC", text))
    return re.sub(r"\.(?<=\w\w\.)\0", "\0", " ".join(text.casefold().split()))


def refuse_odd_states(labels: Labels, codes: list[States], place: Namer) -> None:
    """All the checks of the states of some transitions, whose two ends are `codes`."""

    def is_left_and_entered(index: int) -> bool:
        return all((column == index).any() for column in codes)

    refuse_nulls(labels, codes, place, OR_VERBATIM, is_left_and_entered)
    refuse_twins(labels, codes, place, OR_VERBATIM)
    refuse_rounded(labels, codes, place)
    refuse_misspelt(labels, codes, place)


def refuse_nulls(
    labels: Labels,
    codes: list[States],
    place: Namer,
    advice: Advice,
    is_allowed: Callable[[int], bool],
) -> None:
    """A word for a missing value is a label only among other words, and where `is_allowed`."""
    if not isinstance(labels, Texts):
        return
    found = _find_words(labels, (*CELL_ERRORS, *NULLS))
    for index in found:
        is_among_numbers = 0 < _are_integers(labels).sum() == len(labels) - len(found)
        if labels[index] in CELL_ERRORS or is_among_numbers or not is_allowed(index):
            raise InputError(
                f"{place(_first_row(codes, index))}: {quote(labels[index])} may be a label or mark "
                "a missing one; delete the row",
                *advice,
            )


def without_nulls(labels: Labels, codes: States) -> tuple[Labels, States]:
    """Among integers, a word such as NA is an empty field, whose code is -1."""
    if not isinstance(labels, Texts):
        return labels, codes
    found = _find_words(labels, (*CELL_ERRORS, *NULLS))
    kept = np.setdiff1d(np.arange(len(labels) if found else 0), found)
    if len(kept) == 0 or isinstance(values := Fields.of_labels(labels.take(kept)).integers(), int):
        return labels, codes
    rank = np.full(len(labels) + 1, -1, np.int32)
    numbers, (rank[kept],) = encode(values)
    return numbers, rank[codes]


def refuse_headers(labels: Labels, codes: list[States], place: Namer, words: list[str]) -> None:
    """Joined files may repeat the header in another order or case, and the rows may differ too."""
    if not isinstance(labels, Texts):
        return
    found = _find_words(labels, [t for w in words for t in (w, w.lower(), w.upper(), w.title())])
    if not found:
        return
    rows = np.isin(codes[0], found) & np.isin(codes[1], found) & (codes[0] != codes[1])
    if rows.any():
        raise InputError(
            f"{place(int(rows.argmax()))} looks like a second header, unlike the first; give the "
            "table one order of columns",
            *OR_VERBATIM,
        )


def refuse_captions(labels: Labels, source: States, target: States, place: Namer) -> None:
    """A first row of units, or a last row of totals, shares no label with the other rows."""
    if not isinstance(labels, Texts) or len(source) < 2:
        return
    last = len(source) - 1
    for row, neighbour in ((0, 1), (last, last - 1)):
        own, usual = labels[source[row]], labels[source[neighbour]]
        is_odd = (
            (PLAIN_INTEGER.fullmatch(usual) and not own.lstrip("-").isdecimal())
            or (UNIT.fullmatch(own) and not UNIT.fullmatch(usual))
            or (
                row == last and own.lower().rstrip(":") in ("total", "totals", "sum", "grand total")
            )
        )
        if is_odd and is_lone_row(source, target, row):
            raise InputError(
                f"{place(row)}: {quote(own)} looks like a unit or a total, not a state; delete "
                "the row",
                *OR_VERBATIM,
            )


def is_lone_row(source: States, target: States, row: int) -> bool:
    """Does no other row have either of this row's labels?"""
    ends = {source[row], target[row]}
    return sum(np.count_nonzero(column == end) for column in (source, target) for end in ends) == 2
