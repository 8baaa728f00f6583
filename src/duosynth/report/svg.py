"""A Matplotlib figure as an image inside a page, the same bytes every time.

Matplotlib's own switches for this are process-wide settings, which a library must leave alone.
"""

import base64
import io
import re
import unicodedata
from typing import Any

from markupsafe import Markup
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

POINTS_PER_INCH = 72
LETTER_EMS = 0.56
_FONTS = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_RANDOM_ID = re.compile(r'(?<=id=")\w+(?=")|(?<=url\(#)\w+|(?<=href="#)\w+')
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
# Where along its width a text is pinned, so that another font grows the right way.
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}


def ems(text: str) -> float:
    """About how wide a browser will set it."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    capitals = sum(map(str.isupper, text))
    return wide + 0.7 * capitals + LETTER_EMS * (len(text) - wide - capitals)


class _Renderer(RendererSVG):
    """Writes text as text, for the browser to set: it has glyphs that Matplotlib's font lacks."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return ems(s) * size, size, 0.22 * size

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        pinned = mtext is not None and (angle == 0 or mtext.get_rotation_mode() == "anchor")
        anchor, along = _ANCHORS[mtext.get_horizontalalignment() if mtext and pinned else "center"]
        attributes = {
            "transform": f"translate({x:.1f} {y:.1f}) rotate({-angle:g})",
            "x": f"{along * self.get_text_width_height_descent(s, prop, ismath)[0]:.1f}",
            "text-anchor": anchor,
            "font-family": _FONTS,
            "font-size": f"{prop.get_size_in_points():g}",
            "font-weight": str(prop.get_weight()),
            "fill": to_hex(gc.get_rgb()),
        }
        self.writer.element("text", _NOT_XML.sub(" ", s), attrib=attributes)


class _Canvas(FigureCanvasBase):
    """Hands the layout engine the renderer that will draw, so that both measure text alike."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self.text = io.StringIO()
        width, height = figure.get_size_inches() * POINTS_PER_INCH
        self._renderer = _Renderer(width, height, self.text, metadata=_NO_METADATA)

    def get_renderer(self) -> RendererSVG:
        return self._renderer


def embed(figure: Figure, description: str) -> Markup:
    """An `<img>` element. `description` is read out to those who cannot see the chart."""
    figure.set_dpi(POINTS_PER_INCH)
    canvas = _Canvas(figure)
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False)
    figure.draw(canvas.get_renderer())
    canvas.get_renderer().finalize()
    encoded = base64.b64encode(_with_stable_ids(canvas.text.getvalue()).encode()).decode()
    element = Markup('<img class="chart" alt="{}" src="data:image/svg+xml;base64,{}">')
    return element.format(description, encoded)


def _with_stable_ids(svg: str) -> str:
    ids: dict[str, str] = {}

    def renumber(tag: re.Match[str]) -> str:
        return _RANDOM_ID.sub(lambda found: ids.setdefault(found[0], f"i{len(ids)}"), tag[0])

    return re.sub(r"\s*(<[^>]+>)", renumber, svg)
