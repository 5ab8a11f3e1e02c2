"""Measures of planned paths against references, and tables of them."""

from daastar.exports import lazy_exports

__all__, __getattr__ = lazy_exports(
    __name__,
    {"formats": "as_csv as_json as_latex as_markdown", "measures": "route_gap", "table": "Row Table"},
)
