"""Which cells of a chapter a test must run.

Many cells hold a fixed experiment, which nbval has already checked. A rerun with other parameters
needs only the cells that those parameters reach, and a test of one claim needs only its cell. Both
also need whatever computes their inputs. ``cells`` is always the code of all the code cells.
"""

import ast
import dis
import re
from types import CodeType
from typing import NamedTuple

SET_UP = {0, 1}  # the parameters and the imports, which always run
CLAIM = re.compile(r"\*\*[✓✗○△·] .*\n\n(.*?) \([^()]*\)\. ")


class Statement(NamedTuple):
    cell: int
    code: str
    reads: set[str]  # the names whose earlier values it uses
    writes: set[str]  # those that it binds, or changes in place


def reached_by(names, cells):
    """The indices of the cells whose results may change with the values of these names."""
    varying = set(names)
    reached = set()
    for statement in statements_of(cells):
        if statement.reads & varying:
            reached.add(statement.cell)
            varying |= statement.writes - {"chapter"}  # which only shows what it is given
        else:
            varying -= statement.writes - set(names)
    return reached


def making_claims(headlines, stored_cells):
    """The indices of the cells whose stored outputs have a claim with one of these headlines."""
    return {index for index, cell in enumerate(stored_cells) if claimed_in(cell) & set(headlines)}


def claimed_in(cell):
    """The second paragraph of a claim begins as in "Lemma 4.2, Lemma B.1 (as we sharpen it)"."""
    texts = [output.get("data", {}).get("text/markdown", "") for output in cell.outputs]
    sources = [found[1] for found in map(CLAIM.match, texts) if found]
    return {headline for source in sources for headline in source.split(", ")}


def with_their_inputs(wanted, cells):
    """The code to run: the wanted cells, and of the others only the statements that they need."""
    whole = wanted | SET_UP | {len(cells) - 1}  # the last one has the table of verdicts
    parts = [[] for _ in cells]
    missing = set()
    for statement in reversed(statements_of(cells)):
        if statement.cell in whole or statement.writes & missing:
            parts[statement.cell].insert(0, statement.code)
            missing = (missing - statement.writes) | statement.reads
    return [code if index in whole else "\n".join(parts[index]) for index, code in enumerate(cells)]


def statements_of(cells):
    statements = []
    functions = {}
    for index, code in enumerate(cells):
        for node in ast.parse(code).body:
            reads, writes = reads_and_bindings(compile(ast.Module([node], []), "", "exec"))
            changed = changed_in_place(node)
            for name in reads & functions.keys():  # a call does whatever its function does
                reads |= functions[name].reads
                changed |= functions[name].writes
            if "globals" in reads:
                reads = reads.union(*(earlier.writes for earlier in statements))
            statements.append(Statement(index, ast.unparse(node), reads, writes | changed))
            if isinstance(node, ast.FunctionDef):
                functions[node.name] = statements[-1]._replace(writes=changed)
    return statements


def reads_and_bindings(code):
    """The bytecode has them in the order in which they happen, and without local variables."""
    reads = set()
    bindings = set()
    for instruction in dis.get_instructions(code):
        value = instruction.argval
        if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            reads |= {value} - bindings
        elif instruction.opname == "STORE_NAME":
            bindings.add(value)
        elif isinstance(value, CodeType):
            reads |= reads_and_bindings(value)[0] - bindings
    return reads, bindings


def changed_in_place(statement):
    """As in ``rows[key] = value`` and ``lines.append(line)``. A draw changes its generator too."""
    changed = set()
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                changed.add(first_name(node))
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                changed.add(first_name(method))
            case ast.Name("rng"):
                changed.add("rng")
    return changed - {"chapter"}


def first_name(node):
    """Of ``rows[key].append``, it is ``rows``."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return ast.unparse(node)
