"""What is done to each page once it is parsed."""

import re
from collections import defaultdict
from typing import Any

import nbformat
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from relu_lit.publish import handout
from relu_lit.publish.extension import chapters, elements, elsewhere, statements


def dress(app: Sphinx, doctree: nodes.document) -> None:
    env = app.env
    chapter = env.docname.rpartition("/")[2]
    if chapters.docnames(env).get(chapter) == env.docname:
        _dress_outputs(env, chapter, doctree)
        _fold_cells(doctree)
        title = next(doctree.findall(nodes.title))
        title.parent.insert(title.parent.index(title) + 1, _rerun_bar(env, chapter))
    _fold_dropdowns(doctree)
    statements.anchor(env, doctree)
    _keep_punctuation_with_formulas(doctree)
    _set_tags_aside(doctree)
    _forget_automatic_labels(env)
    if env.config.relu_lit_alone:
        _relink_other_pages(doctree)
    if app.builder.name == "singlehtml" and env.docname == env.config.root_doc:
        _add_contents(env, doctree)


def _parts(node: nodes.Element, kind: str) -> list[nodes.container]:
    return [part for part in node.findall(nodes.container) if part.get("nb_element") == kind]


def _dress_outputs(env: BuildEnvironment, chapter: str, doctree: nodes.document) -> None:
    by_cell = defaultdict(list)
    for output in chapters.outputs(env, chapter):
        by_cell[output.cell].append(output)
    for cell in _parts(doctree, "cell_code"):
        shown = list(zip(by_cell[cell["cell_index"]], _parts(cell, "mime_bundle"), strict=True))
        captions = {o.details["caption"]: b for o, b in shown if "caption" in o.details}
        for output, bundle in shown:
            if "figure" in output.details:
                caption = captions[output.details["figure"]["name"]]
                caption.parent.remove(caption)
                words = _markdown(caption)
                if "live" in output.details["figure"]:  # the still picture's own read-out
                    [each for each in words if isinstance(each, nodes.paragraph)][-1][
                        "classes"
                    ] += ["still-note"]
                _swap(bundle, elements.chapter_figure(env, chapter, output, words))
            elif "source" in output.details:
                _swap(bundle, nodes.container("", *_markdown(bundle), classes=["source"]))
            elif "claim" in output.details:
                claim, (line, *evidence) = output.details["claim"], _markdown(bundle)
                folded = elements.fold(line.children, evidence, "claim")
                folded["classes"] += ["claim", nodes.make_id(f"claim {claim['verdict']}")]
                folded["classes"] += [f"grade-{claim['grade']}"] if "grade" in claim else []
                folded["ids"] = [output.anchor]
                _swap(bundle, folded)
            elif "table" in output.details:
                name, csv = (output.details["table"][key] for key in ("name", "csv"))
                path = elements.saved(env, f"{chapter}-{name}.csv", csv.encode())
                line = next(_markdown(bundle)[0].findall(nodes.paragraph))
                line += [nodes.Text(" "), elements.download(env, path, "Download (CSV)")]
            elif "parameters" in output.details:
                _swap(bundle, nodes.container("", *_markdown(bundle), classes=["this-run"]))


def _markdown(bundle: nodes.container) -> list[nodes.Node]:
    forms = bundle.findall(nodes.container)
    return next(form for form in forms if form.get("mime_type") == "text/markdown").children


def _swap(old: nodes.Element, new: nodes.Node | list[nodes.Node]) -> None:
    old.parent.replace(old, new)  # replace_self would hand the old node's classes on


def _fold_cells(doctree: nodes.document) -> None:
    for cell in _parts(doctree, "cell_code"):
        mode = cell.attributes.pop("hide_mode", None)
        if mode == "all":
            cell[:] = [elements.fold([nodes.Text("Show solution")], cell.children, "solution")]
        elif mode == "input":
            is_first = "tag_parameters" in cell["classes"]
            title = nodes.Text("Show the parameters" if is_first else "Show code")
            cell[0] = elements.fold([title], [cell[0]], "code")


def fold_fine_print(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """In raw HTML, and late, because Sphinx needs a heading to be its section's first child."""
    marks = (
        '<details class="fold fold-print"><summary>',
        '</summary><div class="fold-body">',
        "</div></details>",
    )
    for part in list(doctree.findall(nodes.section)):
        if part[0].astext() == "Fine print":
            for section in (each for each in part.children if isinstance(each, nodes.section)):
                opening, middle, closing = (nodes.raw("", mark, format="html") for mark in marks)
                section[:] = [opening, section[0], middle, *section[1:], closing]


def _fold_dropdowns(doctree: nodes.document) -> None:
    for box in list(doctree.findall(nodes.admonition)):
        if "dropdown" in box["classes"]:
            title, *body = box.children
            folded = elements.fold(title.children, body, "proof")
            folded["ids"] = box["ids"]
            _swap(box, folded)


def _keep_punctuation_with_formulas(doctree: nodes.document) -> None:
    """A browser would break the line between a typeset formula and the comma after it."""
    for formula in list(doctree.findall(nodes.math)):
        siblings = formula.parent
        position = siblings.index(formula)
        after = siblings[position + 1] if position + 1 < len(siblings) else None
        if isinstance(after, nodes.Text) and (marks := re.match(r"[.,;:?)]+", after)):
            joined = nodes.inline("", "", formula, nodes.Text(marks[0]), classes=["unbroken"])
            siblings[position : position + 2] = [joined, nodes.Text(after[marks.end() :])]


def _set_tags_aside(doctree: nodes.document) -> None:
    """MathJax keeps room for a tag on both sides, and refuses one on a formula of several lines."""
    for formula in list(doctree.findall(nodes.math_block)):
        if tag := re.search(r"\\tag\{([\w .-]+)\}\s*$", formula.astext()):
            formula[:] = [nodes.Text(formula.astext()[: tag.start()].strip())]
            _swap(formula, row := nodes.container(classes=["tagged"]))
            row += [formula, nodes.inline("", f"({tag[1]})")]


def _rerun_bar(env: BuildEnvironment, chapter: str) -> nodes.container:
    bar = nodes.container(classes=["rerun"])
    if env.config.relu_lit_alone:
        note = f"A run of one notebook, made with the library of “{env.config.project}”."
        bar += nodes.paragraph("", note)
        bar["classes"].append("alone")
        return bar
    content = handout.portable_bytes(nbformat.read(chapters.notebook_path(env, chapter), 4))
    notebook = elements.saved(env, f"{chapter}.ipynb", content)
    line = nodes.paragraph("", "", elements.download(env, notebook, "Download the notebook"))
    for service, address in handout.launch_links(chapter).items():
        line += [nodes.Text(", open it on "), nodes.reference("", service, refuri=address)]
        if service == "Colab":
            line += [
                nodes.Text(" (after "),
                nodes.literal("", handout.install_line()),
                nodes.Text(")"),
            ]
    line += nodes.Text(", or rerun this chapter:")
    bar += line
    command = f"relu-lit run {chapter} --out {chapter}-run"
    bar += nodes.literal_block(command, command, language="text")
    return bar


def _add_contents(env: BuildEnvironment, doctree: nodes.document) -> None:
    """The PDF has no menu."""
    parts = list(doctree.findall(addnodes.toctree))
    contents = nodes.container("", nodes.rubric("", "Contents"), classes=["printed-contents"])
    for part in parts:
        contents += nodes.paragraph("", "", nodes.strong("", part.get("caption") or ""))
        for docname in part["includefiles"]:
            target = {"refdomain": "std", "reftype": "doc", "reftarget": f"/{docname}"}
            link = addnodes.pending_xref(
                "", nodes.inline("", docname), refdoc=env.docname, refexplicit=False, **target
            )
            contents += nodes.paragraph("", "", link)
    wrapper = parts[0].parent
    wrapper.parent.insert(wrapper.parent.index(wrapper), contents)


def _forget_automatic_labels(env: Any) -> None:
    """sphinx-proof calls each page's first statement "lemma-0", then warns of the duplicates."""
    statements = getattr(env, "proof_list", {})
    for label, statement in list(statements.items()):
        if label.removeprefix(f"{statement['realtype']}-").isdigit():
            del statements[label]


def _relink_other_pages(doctree: nodes.document) -> None:
    """On a page that stands alone, a link into the book leads to an excerpt, and others go."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link["reftype"] == "myst" and link.get("refdomain") != "doc":
            target = elsewhere.label(re.split(r"\.ipynb|\.md", link["reftarget"])[0])
            kind = nodes.reference if target in doctree.ids else nodes.inline
            _swap(link, kind("", "", *link[0].children, refid=target))
