"""`#pragma pack`, whose state runs on from one declaration to the next."""

import re

Packing = tuple[int, ...]
"""The pushed limits on the alignment of fields, and last the one in force. 0 is no limit."""

NATURAL: Packing = (0,)
_PACK = re.compile(r"#[ \t]*pragma[ \t]+pack[ \t]*\(([^)\n]*)\)")


def packing_after(packing: Packing, text: str) -> Packing:
    for pragma in _PACK.finditer(text):
        for word in pragma[1].replace(",", " ").split() or ["0"]:
            if word == "push":
                packing = (*packing, packing[-1])
            elif word == "pop":
                packing = packing[:-1] or packing
            elif word in ("0", "1", "2", "4", "8", "16"):
                packing = (*packing[:-1], int(word))
    return packing
