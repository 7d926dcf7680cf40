"""A report as one HTML page that needs no other file and no network."""

import base64
import functools
import re
from html import escape
from typing import TYPE_CHECKING

from phugoid.display.content import Report
from phugoid.version import VERSION

if TYPE_CHECKING:
    import jinja2

# A space before a unit: after a number, or after the comma of a heading.
_BEFORE_A_UNIT = re.compile(
    r"(?<=[\d,]) (?=(?:%|°(?:/s)?|(?:k?[mNJg]|s|ha|Pa|rad|1)(?:²|/s)?(?<!1))(?![\w/]))"
)
_WITHIN_A_PATH = re.compile(r"(?<=[a-z\]]\.)(?=[a-z])")


def _pieces(text: str) -> list[str]:
    """Tie units to their numbers, and split dotted paths where a line may break."""
    return _WITHIN_A_PATH.split(_BEFORE_A_UNIT.sub("\N{NO-BREAK SPACE}", text))


@functools.cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phugoid.display", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["pieces"] = _pieces
    return environment.get_template("report.html")


def html_page(report: Report) -> str:
    """Return the whole page."""
    return _template().render(report=report, version=VERSION)


def notebook_html(report: Report, height: int = 720) -> str:
    """Return the page in a frame, so that its style does not leak into a notebook."""
    style = f"width:100%;height:{height}px;border:0"
    return f'<iframe sandbox="" style="{style}" srcdoc="{escape(html_page(report))}"></iframe>'
