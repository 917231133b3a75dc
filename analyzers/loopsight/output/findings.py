"""A finding as a card, as one line, and counted with others."""

from collections import Counter
from collections.abc import Iterable

from loopsight.output.document import Card, Cards
from loopsight.output.excerpts import place
from loopsight.output.terminal import Terminal, harmless
from loopsight.rules.finding import SEVERITIES, Finding
from loopsight.source import figures


def finding_cards(findings: Iterable[Finding], title: str = "What to do first") -> Cards:
    cards = [
        Card(
            label(each),
            each.severity,
            each.message,
            each.remedy,
            each.location,
            f"in kernel {each.kernel}" if each.kernel else "",
            tuple((note.location, note.text) for note in each.notes),
        )
        for each in findings
    ]
    return Cards(cards, title)


def label(finding: Finding) -> str:
    return f"{finding.severity}[{finding.code}]"


def concise(finding: Finding, terminal: Terminal) -> str:
    """One line in the form of a compiler's, which editors and CI services know how to follow."""
    painted = terminal.paint(label(finding), finding.severity)
    return f"{terminal.paint(place(finding.location), 'bold')}: {painted} {harmless(finding.message)}"


def tally(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = [figures.count(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    return ", ".join(parts) or "no findings"
