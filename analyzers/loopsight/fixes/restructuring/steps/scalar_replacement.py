"""Keep an element that a loop updates in a variable.

`y[i] += ...` in a loop over `k` goes to DDR and back in every iteration. The loop works on a variable
instead, which is stored once. Unless the element is set just before the loop, it is assumed to exist even
where the loop does not reach it.
"""

from loopsight.analyses.subscripts import Reference
from loopsight.fixes.draft import OTHER_ROUNDING
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer
from loopsight.ir import expressions as ir
from loopsight.ir.queries import jumps
from loopsight.ir.statements import Evaluate, Loop, Return, Statement
from loopsight.ir.types import FLOAT
from loopsight.ir.walk import walk


def propose(view: KernelView) -> Step | None:
    for store in view.subscripts.references:
        if store.writes and view.is_buffer(store.array) and not store.in_helper:
            for loop in store.loops:
                if alike := _all_alike(view, store, loop):
                    return _replace(Writer(view), store, alike, loop)
    return None


def _all_alike(view: KernelView, store: Reference, loop: Loop) -> list[Reference]:
    """The loop's references to that buffer, if all are to one element, which one of them reads."""
    subscript, used = (
        store.subscript,
        view.slice([store.place.pointer] if isinstance(store.place, ir.Dereference) else [], loop),
    )
    if subscript is None or view.subscripts.varies_in(subscript, loop) or used is None or used.declarations:
        return []
    others = [each for each in view.references(loop) if view.may_overlap(store.array, each.array)]
    is_one = all(
        (each.array, each.subscript, each.place.type) == (store.array, subscript, store.place.type)
        and not each.in_helper
        for each in others
    )
    returns = any(isinstance(jump, Return) for jump in jumps(loop))
    is_plain = isinstance(store.place, ir.Dereference) and not getattr(
        store.place.pointer.type, "volatile", True
    )
    return others if is_one and is_plain and not returns and any(each.reads for each in others) else []


def _replace(writer: Writer, store: Reference, alike: list[Reference], loop: Loop) -> Step:
    view, quote = writer.view, writer.quote
    assert store.array is not None
    view.require_plain(loop)
    element, name = quote.text(store.place), writer.name(f"{store.array.name}_value")
    inside = quote.lines([loop], {each.place.span: name for each in alike})
    setting = _setting_before(view, loop, store)
    if setting is None and store.place.type == FLOAT and all(_only_adds(view, each) for each in alike):
        # A DSP block accumulates only from zero.
        writer.assumptions += [OTHER_ROUNDING, f"`{element}` exists even if the loop does not reach it"]
        writer.replace(loop, f"{writer.element_of(store)} {name} = 0.0f;", inside, f"{element} += {name};")
        return writer.step(f"Add up the terms of `{element}` in a variable")
    start: Lines = []
    if setting is not None:
        target = setting.expression.target if isinstance(setting.expression, ir.Assign) else None
        place = view.site.place(target.span if target else setting.span)
        writer.patch.splice(place.path, place.start, place.end, f"{writer.element_of(store)} {name}")
    else:
        start = [f"{writer.element_of(store)} {name} = {element};"]
        writer.assumptions.append(f"`{element}` exists even if the loop does not reach it")
    writer.replace(loop, start, inside, f"{element} = {name};")
    return writer.step(f"Keep `{element}` in a variable during its loop")


def _only_adds(view: KernelView, reference: Reference) -> bool:
    update = view.site.code.parents[reference.place]
    total = update.value if isinstance(update, ir.Assign) and update.target is reference.place else None
    is_sum = (
        isinstance(total, ir.Binary)
        and total.operator in ("add", "sub")
        and isinstance(total.left, ir.Current)
    )
    return is_sum and isinstance(view.site.code.parents[update], Evaluate)


def _setting_before(view: KernelView, loop: Loop, store: Reference) -> Evaluate | None:
    """The statement just before the loop, if it gives the element a value."""
    siblings: tuple[Statement, ...] = getattr(view.site.code.parents[loop], "statements", (loop,))
    before = siblings[siblings.index(loop) - 1] if siblings[0] is not loop else None
    if not (isinstance(before, Evaluate) and isinstance(before.expression, ir.Assign)):
        return None
    target = next((each for each in view.references(before) if each.place is before.expression.target), None)
    is_same = target and (target.array, target.subscript, target.place.type) == (
        store.array,
        store.subscript,
        store.place.type,
    )
    is_update = any(isinstance(node, ir.Current) for node in walk(before))
    return (
        before
        if is_same and not is_update and view.site.sources.editable(before.expression.target.span)
        else None
    )
