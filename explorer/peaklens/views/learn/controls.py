"""What a student can set or press. A control that has a `name` sets that attribute of a lesson."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Slider:
    """Its values have the type of `step`. `shown` is the format in which they are written."""

    kind: ClassVar[str] = "slider"
    name: str
    label: str
    help: str
    low: float
    high: float
    step: float
    shown: str = "{:g}"

    def parse(self, text: str) -> float:
        return type(self.step)(min(max(float(text), self.low), self.high))


@dataclass(frozen=True)
class Choice:
    """`options` maps each value to its label."""

    kind: ClassVar[str] = "choice"
    name: str
    label: str
    help: str
    options: Mapping[Any, str]

    def parse(self, text: str) -> Any:
        return {str(value): value for value in self.options}[text]


@dataclass(frozen=True)
class Button:
    kind: ClassVar[str] = "button"
    press: Callable[[], None]
    label: str
    help: str
    primary: bool = False
    enabled: bool = True


Control = Slider | Choice | Button
