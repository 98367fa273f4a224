"""Which cells of a chapter a test must run.

Many cells hold a fixed experiment, which nbval has already checked. A rerun with other parameters
needs only the cells that those parameters reach, and a test of one claim needs only its cell. Both
also need whatever computes their inputs. ``cells`` is always the code of all the code cells.

This follows names, so it misses an object that is changed through a second name, and draws from a
generator that is not called ``rng``. `make test-edges` compares its choice with whole chapters.
"""

import ast
import dis
import re
from types import CodeType
from typing import NamedTuple

SET_UP = {0, 1}  # the parameters and the imports, which always run
# Nearly every cell calls its methods, but what one cell shows does not change what another does.
SHOWS_RESULTS = {"chapter"}
# A stored claim is "**✓ Checked.** Its statement.\n\nLemma 4.2, Lemma B.1 (its form). Evidence."
CLAIM = re.compile(r"\*\*[✓✗○△·] .*\n\n(?P<headlines>.*?) \([^()]*\)\. ")


class Statement(NamedTuple):
    cell: int
    code: str
    reads: set[str]  # the names whose earlier values it uses
    binds: set[str]
    changes: set[str]  # those that it changes in place, or binds in only some branches

    @property
    def writes(self):
        return self.binds | self.changes


def reached_by(parameters, cells):
    """The indices of the cells whose results may change with these parameters."""
    varying = set(parameters)
    reached = set()
    for statement in statements_of(cells):
        if statement.reads & varying:
            reached.add(statement.cell)
            varying |= statement.writes - SHOWS_RESULTS
        elif statement.cell > 0:  # cell 0 binds the defaults, which a rerun replaces
            varying -= statement.binds
    return reached


def making_claim(headline, stored_cells):
    """The indices of the cells whose stored outputs have a claim with this headline."""
    return {index for index, cell in enumerate(stored_cells) if headline in headlines_in(cell)}


def headlines_in(cell):
    texts = [output.get("data", {}).get("text/markdown", "") for output in cell.outputs]
    claims = filter(None, map(CLAIM.match, texts))
    return {headline for claim in claims for headline in claim["headlines"].split(", ")}


def with_their_inputs(wanted, cells):
    """The code to run: the wanted cells, and of the others only the statements that they need.

    It walks backwards, and keeps each statement that writes a name which a kept one reads.
    """
    whole = wanted | SET_UP | {len(cells) - 1}  # the last one has the table of verdicts
    parts = [[] for _ in cells]
    still_needed = set()
    for statement in reversed(statements_of(cells)):
        if statement.cell in whole or statement.writes & still_needed:
            parts[statement.cell].insert(0, statement.code)
            still_needed = (still_needed - statement.binds) | statement.reads
    return [code if index in whole else "\n".join(parts[index]) for index, code in enumerate(cells)]


def statements_of(cells):
    statements = []
    functions = {}
    for index, code in enumerate(cells):
        for node in ast.parse(code).body:
            reads, binds = reads_and_bindings(compile(ast.Module([node], []), "", "exec"))
            changes = changed_in_place(node)
            for name in reads & functions.keys():  # a call does whatever its function does
                reads |= functions[name].reads
                changes |= functions[name].changes
            if "globals" in reads:  # through which it may read anything
                reads = reads.union(*(earlier.writes for earlier in statements))

            if isinstance(node, ast.FunctionDef):
                functions[node.name] = Statement(index, ast.unparse(node), reads, binds, changes)
            else:
                uncertain = binds & bound_in_branches(node)  # their earlier values may survive
                binds -= uncertain
                changes |= uncertain
            statements.append(Statement(index, ast.unparse(node), reads, binds, changes))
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
            inner_reads, _ = reads_and_bindings(value)
            reads |= inner_reads - bindings
    return reads, bindings


def bound_in_branches(statement):
    branches = [node for node in ast.walk(statement) if isinstance(node, ast.If)]
    names = [node for branch in branches for node in ast.walk(branch) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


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
    return changed - SHOWS_RESULTS


def first_name(node):
    """Of ``rows[key].append``, it is ``rows``."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return ast.unparse(node)
