"""Findings in a terminal: the effect, the lines involved, and the remedy."""

from collections import Counter
from collections.abc import Iterable, Mapping

from loopsight.output.excerpts import Excerpts, Mark, place
from loopsight.output.terminal import Terminal, harmless
from loopsight.rules.finding import SEVERITIES, Finding
from loopsight.source import figures


def concise(finding: Finding, terminal: Terminal) -> str:
    """One line in the form of a compiler's, which editors and CI services know how to follow."""
    label = terminal.paint(f"{finding.severity}[{finding.code}]", finding.severity)
    return f"{terminal.paint(place(finding.location), 'bold')}: {label} {harmless(finding.message)}"


def tally(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = [figures.count(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
    return ", ".join(parts) or "no findings"


class FindingPrinter:
    """`texts` holds every file that a finding or one of its notes lies in."""

    def __init__(self, texts: Mapping[str, str], terminal: Terminal) -> None:
        self._terminal = terminal
        self._excerpts = Excerpts(texts, terminal)

    def render(self, finding: Finding) -> str:
        heading = f"{finding.severity}[{finding.code}]: "
        marks = [Mark(finding.location, "", "^", finding.severity)]
        marks += [Mark(note.location, note.text, "-", "hint") for note in finding.notes]
        lines = self._terminal.paragraph(heading, finding.message, finding.severity, indent=4)
        lines += self._excerpts.render(marks, f", in kernel {finding.kernel}" if finding.kernel else "")
        if finding.remedy:
            lines += self._terminal.paragraph("help: ", finding.remedy, "help")
        return "\n".join(lines)

    def render_briefly(self, finding: Finding) -> str:
        heading, text = (
            f"{finding.severity}[{finding.code}]: ",
            f"{place(finding.location)}: {finding.message}",
        )
        return "\n".join(self._terminal.paragraph(heading, text, finding.severity, indent=4))
