"""Silences one finding with a comment."""

import re

from loopsight.analysis import Analysis
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.fix import Edit, Fix
from loopsight.rules.finding import Finding

_COMMENT = re.compile(r"//\s*loopsight:\s*ignore\[[^\]]*(?=\])")


def suppress(analysis: Analysis, finding: Finding) -> Fix | None:
    """None on a line that continues the one above, as in a `#define`, where a comment would end it."""
    path = finding.location.path
    if path not in analysis.design.sources.texts:
        return None
    layout = Layout(analysis.design.sources.texts[path])
    if not (above := layout.comment_above(finding.location.start, f"loopsight: ignore[{finding.code}]")):
        return None
    line = layout.line_start(finding.location.start)
    first = layout.with_directives(line + len(layout.indent(line)))
    if comment := _COMMENT.search(layout.text, layout.with_comments(first), layout.line_end(line)):
        above = comment.end(), f", {finding.code}"
    edit = Edit(path, above[0], *above)
    return Fix("suppress", f"Ignore {finding.code} here", (edit,), finding=finding)
