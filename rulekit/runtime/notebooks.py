"""A notebook asks a value to draw itself. The runtime cannot draw, so it only names who can, as a plug-in would."""

from pkgutil import resolve_name

_PAINTER = "rulekit.drawing.html:as_html"


def html_of(value: object) -> str:
    return str(resolve_name(_PAINTER)(value))
