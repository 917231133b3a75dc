"""A generated program, and the other ways in which it is built and run."""

import re
from dataclasses import dataclass, field

# Each has its value in force first. A switch is undefined at first.
NUMBERS = {
    "BINS": (128, 256, 32, 64),
    "LANES": (8, 2, 3, 5),
    "COUNT": (48, 100, 1, 7, 0, 65),
    "WIDTH": (64, 3, 17, 128),
    "GAP": (64, 1, 3, 0),
    "SHIFT": (0, 1, 2),
    "STEP": (1, 2, 3),
    "FLAG": (0, 1),
}
SWITCHES = ("EXTRA", "TWICE", "OTHER")


@dataclass
class Program:
    name: str
    text: str
    builds: list
    words: list
    """Command lines."""
    settings: dict = field(default_factory=dict)
    present: dict = field(default_factory=dict)

    def commands(self, assumed):
        return [tuple(map(str, each)) for each in self.words]

    def runnable(self, text, rewritten):
        return text

    def is_excused(self, assumed, defines, command):
        """Whether the user was told of the very thing that this run does otherwise."""
        return any(f"`{name}`" in assumed for name in defines)


def with_macros(dice, text):
    """The text with the macros that it uses, of which most can be set, and some builds that set them."""
    head, choices = "", {}
    for name, values in NUMBERS.items():
        if re.search(rf"\b{name}\b", text):
            value = dice.choice([values[0]] * 4 + [f"({values[0]})"])
            definition = f"#define {name} {value}\n"
            if dice.random() < 0.7:
                choices[name], definition = values[1:], f"#ifndef {name}\n{definition}#endif\n"
            head += definition
    choices |= {name: (1,) for name in SWITCHES if re.search(rf"\b{name}\b", text)}
    picks = [dice.sample(sorted(choices), min(len(choices), count)) for count in (1, 1, 3)]
    builds = [tuple((name, str(dice.choice(choices[name]))) for name in sorted(each)) for each in picks]
    return head + text, list(dict.fromkeys([(), *builds]))
