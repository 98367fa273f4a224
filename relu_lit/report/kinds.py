"""Kinds of chapter parameter. Each converts what people type, and states what it accepts."""

from dataclasses import dataclass
from typing import Any, Protocol


class Kind(Protocol):
    def convert(self, value: Any) -> Any: ...

    def describe(self) -> str: ...


@dataclass(frozen=True)
class Real:
    low: float
    high: float

    def convert(self, value: Any) -> float:
        if not self.low <= float(value) <= self.high:
            raise ValueError(value)
        return float(value)

    def describe(self) -> str:
        return f"a number from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Whole(Real):
    def convert(self, value: Any) -> int:
        return int(super().convert(value))


@dataclass(frozen=True)
class ListOf:
    item: Real
    longest: int = 32

    def convert(self, value: Any) -> list[float]:
        return sorted(self.item.convert(entry) for entry in value)

    def describe(self) -> str:
        return f"a list, each {self.item.describe()}"


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    def convert(self, value: Any) -> str:
        return self.options[self.options.index(value)]

    def describe(self) -> str:
        return "one of " + ", ".join(self.options)


class Flag:
    def convert(self, value: Any) -> bool:
        return bool(value)

    def describe(self) -> str:
        return "true or false"


class Text:
    def convert(self, value: Any) -> str:
        return str(value)

    def describe(self) -> str:
        return "text"


class File(Text):
    def describe(self) -> str:
        return "the path of a file, or empty"
