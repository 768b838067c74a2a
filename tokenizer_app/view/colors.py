"""A tokenizer's one colour."""

from tokenizer_core.training.kinds import KINDS

# Okabe and Ito's palette, then some of Paul Tol's: apart for colour-blind readers, and visible
# on both themes.
_PALETTE = (
    "#8C96A3",
    "#E69F00",
    "#2F86D0",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    "#9A6FD6",
    "#999933",
    "#CC6677",
    "#44AA99",
    "#A6761D",
    "#B0548F",
    "#6C7FD8",
    "#7FA83C",
)
NEUTRAL = _PALETTE[2]


def color(slot: int) -> str:
    return _PALETTE[slot % len(_PALETTE)]


def kind_color(kind: str) -> str:
    """That of the kind's first run."""
    return color(list(KINDS).index(kind)) if kind in KINDS else NEUTRAL
