"""Markdown with LaTeX between dollar signs, as HTML with MathML, which browsers draw themselves."""

from functools import cache
from textwrap import dedent
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin


def _mathml(latex: str, options: dict[str, Any]) -> str:
    return convert(latex, display="block" if options["display_mode"] else "inline")


_markdown = MarkdownIt().use(dollarmath_plugin, renderer=_mathml)


@cache
def typeset(text: str) -> Markup:
    """For the lessons' own text only: it is not escaped."""
    return Markup(_markdown.render(dedent(text)))
