"""A chapter's Markdown as text for a terminal."""

import html
import re

from IPython.core.latex_symbols import latex_symbols

SYMBOLS = latex_symbols | {r"\le": "≤", r"\ge": "≥", r"\times": "×", r"\approx": "≈", r"\pm": "±"}
SYMBOLS |= {r"\cdot": "·", r"\mathrm": "", r"\text": "", r"\,": " ", r"\%": "%", r"\|": "‖"}
SYMBOLS |= {r"\top": "ᵀ", r"\sum": "Σ", r"\prod": "Π", r"\sqrt": "√", r"\int": "∫", r"\infty": "∞"}
SYMBOLS |= {r"\in": "∈", r"\to": "→", r"\sim": "∼", r"\propto": "∝", r"\mid": "|", r"\dots": "…"}
SYMBOLS |= {r"\preceq": "⪯", r"\succeq": "⪰", r"\lesssim": "≲", r"\gtrsim": "≳", r"\circ": "∘"}
SYMBOLS |= {r"\langle": "⟨", r"\rangle": "⟩", r"\lfloor": "⌊", r"\rfloor": "⌋", r"\;": " "}
TYPOGRAPHY = re.compile(
    r"\\(?:math(?:bb|bf|cal)|operatorname|[bB]igg?|left|right|q?quad)(?![a-zA-Z]) ?|\^(?=\\top)"
)
FRACTION = re.compile(r"\\t?frac ?(\{[^{}]*\}|\d|\\[a-z]+) ?(\{[^{}]*\}|\w)")
MARKUP = re.compile(
    r"\$(?P<formula>[^$]+)\$|`(?P<code>[^`]+)`|\[(?P<link>[^\[\]]+)\]\([^()\s]*\)"
    r"|\{[a-z:]+\}(?=`)|\*\*|\*(?=\w)|(?<=\S)\*|\\$|^#+ "
)


def _unmarked(found: re.Match[str]) -> str:
    if not found["formula"]:
        return found["code"] or found["link"] or ""
    text = FRACTION.sub(r"\1/\2 ", TYPOGRAPHY.sub("", found["formula"]))
    text = re.sub(r"\\([a-zA-Z]+|.)", lambda name: SYMBOLS.get(name[0], name[1]), text)
    text = re.sub(r"\{(\w+)\}", r"\1", text).translate(str.maketrans("{}", "()"))
    return re.sub(r"\^2\b", "²", text).strip()


def _line(markdown: str) -> str:
    """Users' text is spelled in entities, so it is restored last, less any control character."""
    text = html.unescape(MARKUP.sub(_unmarked, markdown))
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _table(lines: list[str]) -> list[str]:
    rows = [[_line(cell.strip()) for cell in line[1:-1].split("|")] for line in lines]
    del rows[1:2]  # the rule under the header
    widths = [max(map(len, column)) for column in zip(*rows, strict=False)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def plain(markdown: str) -> str:
    r"""Emphasis and links go, common TeX becomes symbols, and tables are aligned.

    >>> plain(r"**GLM-tron** wins: $R^2$ = 0.5 at $\gamma \le 1$.")
    'GLM-tron wins: R² = 0.5 at γ ≤ 1.'
    >>> print(plain("| fit | error |\n|:--|--:|\n| a&#124;b | $\\frac{1}{n - 1}$ |"))
    fit  error
    a|b  1/(n - 1)
    """
    blocks = []
    for block in markdown.strip().split("\n\n"):
        lines = block.splitlines()
        is_table = all(line[:1] + line[-1:] == "||" for line in lines)
        blocks.append("\n".join(_table(lines) if is_table else map(_line, lines)))
    return "\n\n".join(blocks)
