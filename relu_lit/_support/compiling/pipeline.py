"""numba's compiler with more passes, which put in the stand-ins and the guards, and mark sums.

A pass edits numba's intermediate form of a function. That is a set of blocks of statements, in
which every operation is an assignment of its own: ``g(x) * 2`` becomes ``a = g``, ``b = a(x)``,
``c = 2`` and ``d = b * c``.
"""

from collections.abc import Iterator
from typing import Any

import numba
from numba import types
from numba.core import analysis, ir, ir_utils
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes

from relu_lit._support.compiling import bytecode, guards, sums
from relu_lit._support.compiling.functions import is_jitted, is_vectorised
from relu_lit._support.compiling.stand_ins import stand_in_for


class Pipeline(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_ReplaceCallees, InlineClosureLikes)
        passes.add_pass_after(_GuardVariables, _ReplaceCallees)
        passes.add_pass_after(_GuardOperations, NopythonTypeInference)
        passes.add_pass_after(_MarkSums, _GuardOperations)
        passes.finalize()
        return [passes]


class _Pass(FunctionPass):
    def __init__(self) -> None:  # numba declares it abstract
        super().__init__()


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReplaceCallees(_Pass):
    """Call the stand-ins. Also look up ``f.derivative``, since a jitted f has no attributes."""

    _name = "relu_lit_replace_callees"

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        replacements = {}
        for assignment in _assignments(function):
            call = assignment.value
            if _kind(call) == "call":
                source = _source(function, call.func)
                replacements[id(source)] = _replacement(_constant(function, source), call)
        for assignment in _assignments(function):
            replacement = replacements.get(id(assignment.value))
            if replacement is not None:
                assignment.value = ir.Global(replacement.__name__, replacement, assignment.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def _assignments(function: Any) -> Iterator[Any]:
    for block in function.blocks.values():
        yield from block.find_insts(ir.Assign)


def _kind(expression: Any) -> str | None:
    """Such as "call", "getattr" or "binop"."""
    return expression.op if isinstance(expression, ir.Expr) else None


def _source(function: Any, variable: Any) -> Any:
    """The expression that is assigned to a variable, or None if there are several."""
    return ir_utils.guard(ir_utils.get_definition, function, variable)


def _constant(function: Any, expression: Any) -> Any:
    """The value of an outer name such as ``np.linalg.norm``, or None for any other expression."""
    if isinstance(expression, ir.Global | ir.FreeVar):
        return expression.value
    if _kind(expression) == "getattr":
        owner = _constant(function, _source(function, expression.value))
        return getattr(owner, expression.attr, None)
    return None


def _replacement(callee: Any, call: Any) -> Any:
    if is_jitted(callee) or is_vectorised(callee):
        return callee
    if call.vararg is not None:
        return None
    return stand_in_for(callee, call.args, dict(call.kws))


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardVariables(_Pass):
    """Give a flag to each variable that some path reads before it is set, and check the flag."""

    _name = "relu_lit_guard_variables"

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        may_be_unset = bytecode.comprehension_variables(state.func_id.code)
        for name in sorted(_read_before_set(blocks)):
            if name.partition(".")[0] not in may_be_unset:  # numba numbers them: k, k.1, k.2
                _flag_variable(name, blocks)
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


def _read_before_set(blocks: Any) -> set[str]:
    """The variables that some path from the first block reads without having set them."""
    reads, sets = analysis.compute_use_defs(blocks)  # a read counts if it precedes the block's set
    needed = {label: set(names) for label, names in reads.items()}  # on entering each block
    changed = True
    while changed:
        changed = False
        for label, block in blocks.items():
            for following in block.terminator.get_targets():
                missing = needed[following] - sets[label] - needed[label]
                needed[label] |= missing
                changed = changed or bool(missing)
    return needed[min(blocks)]


def _flag_variable(name: str, blocks: Any) -> None:
    entry = blocks[min(blocks)]
    is_set = entry.scope.redefine("is_set", entry.loc)
    for block in blocks.values():
        statements = []
        for statement in block.body:
            is_assignment = isinstance(statement, ir.Assign)
            read = [variable.name for variable in statement.list_vars()]
            if is_assignment:
                read.remove(statement.target.name)
            if name in read:
                statements += _call_of(guards.variable_is_set, [is_set], entry.scope, statement.loc)
            statements.append(statement)
            if is_assignment and statement.target.name == name:
                statements.append(ir.Assign(ir.Const(True, statement.loc), is_set, statement.loc))
        block.body = statements
    entry.prepend(ir.Assign(ir.Const(False, entry.loc), is_set, entry.loc))


def _call_of(guard: Any, operands: list[Any], scope: Any, place: Any) -> list[Any]:
    """Two statements: one names the guard, and the other calls it."""
    callee = ir.Var(scope, ir_utils.mk_unique_var("$guard"), place)
    result = ir.Var(scope, ir_utils.mk_unique_var("$guarded"), place)
    return [
        ir.Assign(ir.Global(guard.__name__, guard, place), callee, place),
        ir.Assign(ir.Expr.call(callee, operands, (), place), result, place),
    ]


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardOperations(_Pass):
    """Call a guard before each operation that needs one. The types are known by now."""

    _name = "relu_lit_guard_operations"

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            statements = []
            for statement in block.body:
                if isinstance(statement, ir.Assign):
                    statements += _guarding(statement.value, block.scope, state)
                statements.append(statement)
            block.body = statements
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _guarding(expression: Any, scope: Any, state: Any) -> list[Any]:
    """The statements that call this expression's guard, if it has one."""
    if _kind(expression) in ("binop", "inplace_binop"):
        operation = expression.fn
        operands = [expression.lhs, expression.rhs]
    elif _kind(expression) == "call" and expression.vararg is None:
        operation = getattr(state.typemap[expression.func.name], "typing_key", None)
        operands = expression.args
    else:
        return []
    signature = state.calltypes[expression]
    guard = guards.guard_for(operation, signature)
    if guard is None:
        return []

    # numba has already typed the other statements, so we must type the new ones.
    naming, calling = _call_of(guard, list(operands), scope, expression.loc)
    guard_type = numba.typeof(guard)
    operand_types = tuple(map(types.unliteral, signature.args))
    guard_signature = state.typingctx.resolve_function_type(guard_type, operand_types, {})
    state.typemap[naming.target.name] = guard_type
    state.typemap[calling.target.name] = types.none
    state.calltypes[calling.value] = guard_signature
    return [naming, calling]


@register_pass(mutates_CFG=False, analysis_only=False)
class _MarkSums(_Pass):
    """In a function of arrays, let each plain sum of floats be added in any order."""

    _name = "relu_lit_mark_sums"

    def run_pass(self, state: Any) -> bool:
        # A function of numbers may sum a series that nearly cancels, and must agree with Python.
        if not any(isinstance(argument, types.Array) for argument in state.args):
            return False
        for addition in sums.plain_sums(state.func_ir.blocks):
            if state.calltypes[addition].args == (types.float64, types.float64):
                addition.immutable_fn = sums.add_in_any_order  # what numba calls on numbers
        return True
