"""What a page that stands alone cites from other pages, so that its links lead somewhere."""

import re

from docutils.nodes import make_id

from relu_lit.publish import source
from relu_lit.publish.extension.statements import NUMBER, mentioned

STATEMENT = re.compile(r"^:::\{prf:(\w+)\} ([^\n(]*).*?^:::$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((\w+)\.ipynb")
REFERENCE = re.compile(r"\]\((reference/\w+)\.md")


def appendix(prose: str) -> str:
    """Markdown: each cited chapter's opening, and those of its statements that the prose names."""
    wanted, parts = mentioned(prose) - set(_statements(prose)), []
    for chapter in source.CHAPTERS:
        cells = source.read_chapter(chapter).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        boxes = dict.fromkeys(box for name, box in _statements(text).items() if name in wanted)
        if boxes or chapter in LINK.findall(prose):
            title, opening = text.split("\n\n")[:2]
            command = f"`relu-lit run {chapter} --out DIR` makes the whole chapter."
            parts += [f"({label(chapter)})=\n##{title}", opening, *boxes, command]
    for name in dict.fromkeys(REFERENCE.findall(prose)):
        if (path := source.source_root() / "book" / f"{name}.md").is_file():
            title = path.read_text("utf-8").partition("\n")[0]
            command = (
                f"This is the page `book/{name}.html` of the site that `relu-lit build` makes."
            )
            parts += [f"({label(name)})=\n##{title}", command]
    return "\n\n".join(["## From the rest of the book", *parts]) if parts else ""


def label(chapter: str) -> str:
    return make_id(f"elsewhere {chapter}")


def _statements(prose: str) -> dict[str, str]:
    return {
        f"{box[1].capitalize()} {number}": box[0]
        for box in STATEMENT.finditer(prose)
        for number in re.findall(NUMBER, box[2])
    }
