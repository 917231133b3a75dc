"""Asks for fixes on source text, and reads the examples in the rewrites' pages."""

import re
from dataclasses import dataclass
from itertools import islice
from textwrap import dedent

from loopsight.fixes.builds.replay import proven
from loopsight.fixes.draft import Refuse
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.offers import fixes_for, refactoring_places, refactors_at
from loopsight.fixes.registry import all_rewrites
from loopsight.fixes.site import Site
from support import analyse_text

SYCL_HEADERS = "#include <sycl/sycl.hpp>\n#include <sycl/ext/intel/fpga_extensions.hpp>\n"


@dataclass(frozen=True)
class Example:
    rewrite: str
    before: str
    after: str
    settings: dict

    @property
    def name(self):
        return f"{self.rewrite}-{'sycl' if is_sycl(self.before) else 'opencl'}"


def examples():
    for rewrite in all_rewrites().values():
        for words, block in re.findall(r"```diff(.*)\n((?:.*\n)*?)```", rewrite.page):
            lines = block.splitlines(keepends=True)
            before, after = ("".join(line[1:] or line for line in lines if line[0] != gone) for gone in "+-")
            headers = SYCL_HEADERS * is_sycl(before)
            settings = dict(word.split("=") for word in words.split())
            yield Example(rewrite.name, headers + before, headers + after, settings)


def is_sycl(source):
    return "sycl" in source


def analysed(source, **settings):
    if is_sycl(source) and "#include" not in source:
        source = SYCL_HEADERS + dedent(source)
    return analyse_text(source, "k.cpp" if is_sycl(source) else "k.cl", **settings)


def all_offers(analysis, select=()):
    """For each finding, then at each kernel and loop."""
    for finding in analysis.findings:
        yield fixes_for(analysis, finding, select=select)
    for place in refactoring_places(analysis):
        yield refactors_at(analysis, place.path, place.start, select=select)


def applied(analysis, fix):
    return apply_edits(analysis.design.sources.texts, fix.edits)[analysis.paths[0]]


def fix_by(rewrite, source, **settings):
    """The first fix that this rewrite offers anywhere, and the text that it leaves."""
    analysis, reasons = analysed(source, **settings), []
    for offers in all_offers(analysis, [rewrite]):
        if offers.fixes:
            return offers.fixes[0], applied(analysis, offers.fixes[0])
        reasons += [refusal.reason for refusal in offers.refusals]
    raise AssertionError(f"no fix: {reasons}; findings: {[each.code for each in analysis.findings]}")


def drafts_by(rewrite, source):
    """The texts that a rewrite would write first, whatever they gain, and why it would write no others."""
    analysis, rewrite = analysed(source), all_rewrites()[rewrite]
    texts, reasons = {}, []
    for kernel in analysis.estimate.kernels:
        findings = [each for each in analysis.findings if each.code in rewrite.codes]
        sites = [Site(analysis, each.subject, each, kernel) for each in findings]
        subjects = {"kernel": [kernel], "loop": kernel.loops}.get(rewrite.on, ())
        for site in sites + [Site(analysis, each, None, kernel) for each in subjects]:
            try:
                for draft in islice(rewrite.propose(site), 1):
                    draft = proven(draft, site, rewrite.propose)
                    texts[applied(analysis, draft)] = draft
            except Refuse as reason:
                reasons.append(str(reason))
    return texts, "\n".join(reasons)


def refusal_by(rewrite, source, **settings):
    """Why the rewrite is offered nowhere."""
    offers = list(all_offers(analysed(source, **settings), [rewrite]))
    assert [fix.title for each in offers for fix in each.fixes] == []
    return "\n".join(refusal.reason for each in offers for refusal in each.refusals)
