"""What the user should know of a change before it is made."""

from collections.abc import Iterable, Mapping

from loopsight.fixes.fix import Fix
from loopsight.output.document import Block, Card, Cards, paragraph
from loopsight.output.wording import sentence


def fix_blocks(fix: Fix) -> list[Block]:
    gain = [paragraph(sentence(fix.effect))] if fix.effect else []
    return [*gain, conditions(filter(None, [fix.assumption]), filter(None, [fix.host]))]


def conditions(assumptions: Iterable[str], host: Iterable[str]) -> Block:
    return _checklist({"It assumes that": assumptions, "The host program must": host})


def caveats(notes: Iterable[str]) -> Block:
    return _checklist({"Caveats": map(sentence, notes)})


def _checklist(lists: Mapping[str, Iterable[str]]) -> Block:
    cards = [
        Card(label, "warning", "", notes=listed)
        for label, texts in lists.items()
        if (listed := tuple((None, text) for text in texts))
    ]
    return (
        Cards(cards, "Check before you apply it", None) if cards else paragraph("It rests on no assumption.")
    )


def fix_notes(fix: Fix) -> list[str]:
    """For a change that was made unseen. The title of its action has named any assumption."""
    return [f"The host program must change: {fix.host}"] if fix.host else []
