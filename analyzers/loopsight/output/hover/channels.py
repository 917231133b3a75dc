"""The page on a channel or pipe: both ends' rates, and the depth that they need."""

from loopsight.output.document import Line, Section, paragraph
from loopsight.output.hover.context import HoverContext, listed
from loopsight.output.hover.labels import SEPARATOR
from loopsight.output.wording import sentence
from loopsight.source.figures import count, number
from loopsight.timing.results import ChannelEnd, ChannelTiming


def describe_channel(context: HoverContext, timing: ChannelTiming) -> Section:
    verdict = [f"depth {count(timing.channel.depth)} asked for", f"{count(timing.built_depth)} built"]
    if timing.needed_depth is not None:
        verdict.append(f"{count(timing.needed_depth)} needed")
    ends = [_end(context, "writes", end) for end in timing.writers]
    ends += [_end(context, "reads", end) for end in timing.readers]
    blocks = (
        paragraph(sentence(timing.summary)),
        *listed("Ends:", ends),
        paragraph(f"Area: {context.area(timing.area)}."),
    )
    kind = "pipe" if context.analysis.design.dialect == "sycl" else "channel"
    return Section(f"{kind} `{timing.channel.name}`", blocks, SEPARATOR.join(verdict))


def _end(context: HoverContext, verb: str, end: ChannelEnd) -> Line:
    figures = [
        "" if end.tokens is None else count(end.tokens, "token"),
        end.pattern
        or ("at a rate that depends on data" if end.rate is None else f"{number(end.rate)} a cycle"),
    ]
    return (
        context.line(end.calls[0].span),
        f": `{end.kernel.kernel.name}` {verb} {', '.join(filter(None, figures))}",
    )
