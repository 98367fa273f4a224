"""Each numbered statement gets the anchor of its name, and every mention of it becomes a link."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

KINDS = "Assumption|Corollary|Definition|Lemma|Theorem|Proposition"
NUMBER = r"(?:[A-D\d]\.\d+|\d)(?!\.?\d)"
# "Lemmas 4.3 and C.7" mentions two.
MENTION = re.compile(
    rf"\b({KINDS}|Corollarie)s?\s{NUMBER}(?:(?:,|,? and|,? or| to) (?=\S\.\d){NUMBER})*"
)
UNLINKED = (
    nodes.reference,
    addnodes.pending_xref,
    nodes.title,
    nodes.literal,
    nodes.FixedTextElement,
)


def boxes(doctree: nodes.Node) -> Iterator[tuple[nodes.Element, list[str], str]]:
    """Each statement's box, its names, such as "Lemma 4.2", and its title."""
    for box in doctree.findall(nodes.Element):
        if box.get("realtype"):
            title, kind = box[0].astext().strip(), box["realtype"].capitalize()
            numbers = re.findall(NUMBER, title.partition("(")[0])
            yield box, [f"{kind} {number}" for number in numbers], f"{kind} {title}"


def anchor(env: Any, doctree: nodes.document) -> None:
    places = env.__dict__.setdefault("relu_lit_statements", {})
    for box, names, title in boxes(doctree):
        box["ids"] = [nodes.make_id(name) for name in names or [title]]
        places |= dict.fromkeys(names, env.docname)


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with the statement that it names, if any."""
    done = 0
    for mention in MENTION.finditer(text):
        kind = mention[1].replace("Corollarie", "Corollary")
        for k, number in enumerate(re.compile(NUMBER).finditer(text, *mention.span())):
            start = number.start() if k else mention.start()
            yield text[done:start], ""
            yield text[start : number.end()], f"{kind} {number[0]}"
            done = number.end()
    yield text[done:], ""


def mentioned(text: str) -> set[str]:
    return {name for _, name in _pieces(text) if name}


def link_mentions(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    places = getattr(app.env, "relu_lit_statements", {})

    def piece(words: str, name: str) -> nodes.Node:
        if name not in places:
            return nodes.Text(words)
        page = app.builder.get_relative_uri(docname, places[name]).partition("#")[0]
        target = f"{page}#{nodes.make_id(name)}"
        return nodes.reference("", words, refuri=target, internal=True, classes=["mention"])

    for text in list(doctree.findall(nodes.Text)):
        ancestor = text.parent
        while ancestor is not None and not isinstance(ancestor, (*UNLINKED, nodes.math)):
            ancestor = ancestor.parent
        if ancestor is None and isinstance(text.parent, nodes.TextElement) and MENTION.search(text):
            text.parent.replace(text, [piece(*each) for each in _pieces(str(text))])
