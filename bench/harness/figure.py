"""One result of a benchmark, with what it is compared with and its goal."""

import operator
from dataclasses import dataclass, field

RELATIONS = {"under": operator.lt, "at most": operator.le, "at least": operator.ge}


def show(number):
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


@dataclass
class Figure:
    what: str
    value: float
    unit: str
    # Baselines and other context, by a name that gives the unit where it differs.
    beside: dict[str, float] = field(default_factory=dict)
    # One of RELATIONS, and the limit.
    goal: tuple[str, float] | None = None

    @property
    def met(self):
        return None if self.goal is None else RELATIONS[self.goal[0]](self.value, self.goal[1])

    def __str__(self):
        text = f"{self.what}: {show(self.value)} {self.unit}".rstrip()
        if self.goal:
            text += f"  [{self.goal[0]} {show(self.goal[1])}: {'met' if self.met else 'MISSED'}]"
        context = "; ".join(f"{name} {show(value)}" for name, value in self.beside.items())
        return f"{text}\n      {context}" if context else text


def relative(what, ours, unit, beside, baseline, goal):
    """As a multiple of `beside[baseline]`, so that a slow machine can meet the goal too."""
    facts = {f"ours, {unit}": ours} | beside
    return Figure(what, ours / beside[baseline], f"times {baseline}", facts, goal)


def growth(things, small, large):
    """From one figure to that for ten times as many things. The goal leaves room for noise."""
    what = f"Ten times as many {things} take"
    return Figure(what, large.value / small.value, "times as long", goal=("under", 12))
