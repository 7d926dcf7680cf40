"""How results show: reprs, numbers as text, the style of figures, and the blocks of a page.

Importing this package loads no plotting library.
"""

from phugoid.display.colours import (
    AMBER,
    BLUE,
    COLOURS,
    EARTH,
    GREEN,
    GREY,
    GRID,
    INK,
    MUTED,
    PURPLE,
    RED,
    SKY,
)
from phugoid.display.content import (
    Chapter,
    Chart,
    DataTable,
    Headline,
    Report,
    Text,
    failing_first,
    summary_lines,
    summary_text,
)
from phugoid.display.html import html_page, notebook_html
from phugoid.display.numbers import (
    format_amount,
    format_lat_lon,
    format_number,
    format_offset,
    format_percent,
)
from phugoid.display.reprs import described, fields_repr
from phugoid.display.style import in_legend, logarithmic, show_figure
from phugoid.display.thinning import thinned

__all__ = [
    "AMBER",
    "BLUE",
    "COLOURS",
    "EARTH",
    "GREEN",
    "GREY",
    "GRID",
    "INK",
    "MUTED",
    "PURPLE",
    "RED",
    "SKY",
    "Chapter",
    "Chart",
    "DataTable",
    "Headline",
    "Report",
    "Text",
    "described",
    "failing_first",
    "fields_repr",
    "format_amount",
    "format_lat_lon",
    "format_number",
    "format_offset",
    "format_percent",
    "html_page",
    "in_legend",
    "logarithmic",
    "notebook_html",
    "show_figure",
    "summary_lines",
    "summary_text",
    "thinned",
]
