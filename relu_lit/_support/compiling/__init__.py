"""Compiling a reader's function into our loops. It gives what its Python gives, or it is refused.

A ``Rule``, an ``Update`` or an ``Activation`` is a Python function, and a run may call it billions
of times. So numba compiles it. But numba freezes outer variables, rejects some everyday code, and
gives another number than Python for some more. A function goes through these steps:

1. ``compilable`` wraps it and checks its arguments. Nothing is compiled until it is used.
2. At each use, ``snapshot`` records its code and all that it reads from outside, helpers included.
   If an equal snapshot has been compiled before, that work is used again.
3. ``copies`` hands a private copy to numba, so the reader's own objects never change. ``pipeline``
   edits the copy on its way: ``stand_ins`` replace calls that numba lacks, and ``guards`` raise an
   error where compiled code would silently go wrong. ``sums`` lets a sum over a loop be vectorised.
4. ``trials`` run the compiled copy beside its Python, and refuse it if they differ.
5. ``compiled`` drives the last two steps, and puts the result into a loop. ``Compiled.into``
   explains how a loop calls it by the name ``rule``.

``errors`` words every refusal. ``functions`` and ``bytecode`` look inside function objects.
"""

from relu_lit._support.compiling.compilable import Compilable
from relu_lit._support.compiling.compiled import (
    REAL,
    Compiled,
    CompiledUpdate,
    of_numbers,
    of_update,
    pointer,
)

__all__ = ["REAL", "Compilable", "Compiled", "CompiledUpdate", "of_numbers", "of_update", "pointer"]
