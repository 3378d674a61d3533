"""The colour that a label has in every tool."""

import colorsys

# Mostly Okabe and Ito's colour-blind-safe set, led by those that stand out on pink and purple.
_COLOURS = (
    *("#f0e442", "#00b4ff", "#009e73", "#d55e00", "#0050b2", "#e69f00"),
    *("#cc79a7", "#8cff8c", "#7f3fbf", "#999999"),
)
_GOLDEN_TURN = 0.381966


def colour_of(label: int) -> str:
    if 1 <= label <= len(_COLOURS):
        return _COLOURS[label - 1]
    shares = colorsys.hls_to_rgb(label * _GOLDEN_TURN % 1, (0.3, 0.55, 0.8)[label % 3], 0.8)
    return "#" + bytes(round(255 * share) for share in shares).hex()
