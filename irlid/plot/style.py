"""The colours and text settings that all plots share."""

from typing import Any

from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap

from irlid.labels import Label, quote

INK, WALL, GREY, UNSEEN, PALE = "#22252a", "#4a4f57", "#979ea8", "#cfd3d8", "#e9ebee"
BLUE, RED, GREEN, GOLD = "#2166ac", "#b2182b", "#1b9e57", "#f2b705"
SIGNED = LinearSegmentedColormap.from_list("signed", ["#2b7bba", "white", "#e8664f"], 255)
ORDERED = colormaps["viridis"]
DISTINCT = ["#8ec1e8", "#f5b971", "#9bd49b", "#e99a9a", "#c3abe0", "#e8df8a", "#8fd6cf", "#d2b29c"]

# For any text that holds a user's label.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def short(label: Label, width: int = 14) -> str:
    text = label if isinstance(label, str) and label.isprintable() else quote(label)
    return text if len(text) <= width else text[: width - 1] + "…"
