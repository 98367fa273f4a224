"""One conversion and one set of checks, for the command line and for the notebook."""

from collections.abc import MutableMapping
from typing import Any

from relu_lit.report.limits import LIMITS


def convert_in_place(chapter: str, namespace: MutableMapping[str, Any]) -> dict[str, Any]:
    values = {name: kind.convert(namespace[name]) for name, kind in LIMITS[chapter].items()}
    namespace.update(values)
    return values
