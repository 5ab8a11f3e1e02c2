"""Titled tables of text, for the terminal and as Markdown or LaTeX. The text stays text in each."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Section = tuple[str, list[list[str]]]  # a title, and the cells with their header first

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {special: f"\\{special}" for special in "&%$#_{}"}


def show(sections: Iterable[Section]) -> None:
    """Print the tables to the terminal."""
    console = Console()
    console.width = max(console.width, 300)  # Better a long line than a figure cut short.
    for title, (header, *lines) in sections:
        drawn = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
        for number, name in enumerate(header):
            drawn.add_column(Text(name), justify="right" if number else "left")
        for line in lines:
            drawn.add_row(*map(Text, line))
        console.print(drawn)


def as_markdown(sections: Iterable[Section]) -> str:
    """The tables as Markdown, each under its title in bold."""

    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<\[\]&~$]|>(?! ))", r"\\\1", text)

    parts = []
    for title, cells in sections:
        header, *lines = ("| " + " | ".join(map(escaped, line)) + " |" for line in cells)
        rule = "|---|" + "--:|" * (len(cells[0]) - 1)
        parts.append("\n".join([f"**{escaped(title)}**", "", header, rule, *lines, ""]))
    return "\n".join(parts)


def as_latex(sections: Iterable[Section]) -> str:
    """The tables as LaTeX floats, each with its title as the caption."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    parts = []
    for title, cells in sections:
        header, *lines = (" & ".join(map(escaped, line)) + r" \\" for line in cells)
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(title)}}}"]
        opening.append(rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}")
        body = [r"\hline", header, r"\hline", *lines, r"\hline"]
        parts.append("\n".join([*opening, *body, r"\end{tabular}", r"\end{table}", ""]))
    return "\n".join(parts)
