"""Files of any length, made of copies of one kernel, and edits to them."""

import itertools
import re
from pathlib import Path

_MARKED = re.compile(r"0\.1\d*f( - \S+)?; // edited")
_REPEAT = "// REPEAT\n"
_serial = itertools.count(1)


class Source:
    """No two copies are alike, and no edit repeats an earlier text."""

    def __init__(self, folder, template, copies):
        text = Path(__file__).with_name(template).read_text(encoding="utf-8")
        self._head, self.kernel, self._tail = text.split(_REPEAT) if _REPEAT in text else ("", text, "")
        self.path = folder / f"{next(_serial)}{template}"
        self._term = "centre" if "centre" in text else "in[i]"
        self._kernels = [
            self._changed(self.kernel.replace("COPY", str(next(_serial)))) for _ in range(copies)
        ]
        self._turns = itertools.cycle(range(copies))
        self.edited = 0

    @property
    def text(self):
        return "".join([self._head, *self._kernels, self._tail])

    def edit(self):
        self.edited = next(self._turns)
        self._kernels[self.edited] = self._changed(self._kernels[self.edited])
        return self.text

    def _changed(self, kernel):
        """Another coefficient on the marked line, and in turn one more operation or none."""
        return _MARKED.sub(
            lambda old: f"0.1{next(_serial):06}f{'' if old[1] else f' - {self._term}'}; // edited", kernel
        )
