"""Tells whether two pieces of IR are alike in every way, spans included."""


def alike(first: object, second: object) -> bool:
    """Parts that one of them shares, such as a variable, the other must share as well."""
    partners: dict[int, object] = {}
    pending = [(first, second)]
    while pending:
        mine, theirs = pending.pop()
        kind = type(mine)
        if kind is not type(theirs):
            return False
        if (names := getattr(mine, "__dataclass_fields__", None)) is not None:
            if id(mine) not in partners:
                partners[id(mine)] = theirs
                pending += [(getattr(mine, name), getattr(theirs, name)) for name in names]
            elif partners[id(mine)] is not theirs and mine != theirs:
                return False
        elif kind is tuple and isinstance(mine, tuple) and isinstance(theirs, tuple):
            if len(mine) != len(theirs):
                return False
            pending += zip(mine, theirs, strict=True)
        elif mine != theirs:
            return False
    return True
