"""SYCL's properties and the library's controls: each is read by lowering, irrelevant, or named."""

import re
from collections import defaultdict
from collections.abc import Iterator

from loopsight.ir.declarations import Notice
from loopsight.source.figures import listing
from loopsight.source.positions import Span
from loopsight.syntax.brackets import closing
from loopsight.syntax.tree import Chunk

_LIST = re.compile(r"\b(?:properties|accessor_property_list)(?:\s+\w+)?\s*(?=[({])")
_ANOTHER_KIND = re.compile(r"(?:\.|->|[\w>&*](?<!return)(?<!const)(?<!constexpr)(?<!static)\s+)$")
"""What stands before a variable or a function that is merely called `properties`."""
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>|\([^()]*\)|\{[^{}]*\}")
_LAST_NAME = re.compile(r"(\w+)\s*(?:,|$)")
_READ = re.compile(
    r"no_alias|buffer_location|resource(?:_mlab|_block_ram)|num_banks|stride_size|word_size|clock_2x(?:_true|_false)?"
    r"|max_private_copies|num_replicates|ram_stitching_(?:min_ram|max_fmax)|bi_directional_ports(?:_true|_false)?"
    r"|(?:max_)?work_group_size|(?:invocation|response)_capacity"
)
_IRRELEVANT = re.compile(
    r"no_?init|no_offset|device_image_scope|host_access\w*|init_mode\w*|work_group_size_hint|sub_group_size|device_has"
    r"|bits_per_symbol|first_symbol_in_high_order_bits\w*|uses_valid\w*|protocol\w*|ready_latency"
)
_INSTEAD = {
    r"register_map|conduit|stable|[ad]width|latency|maxburst|alignment|wait_request\w*|read_write_mode\w*": (
        "arguments arrive as usual, and accesses are timed as if they went to the board's DDR"
    ),
    r"(?:streaming|register_map)_interface\w*|pipelined": "each launch is timed alone, with the usual start",
    r"latency_anchor_id|latency_constraint": "operations are scheduled freely",
    r".*": "the estimate is made as without it",
}
_CONTROLS = {
    "math_dsp_control": "operators go to DSPs or to logic as they do by default",
}
_CONTROL = re.compile(rf"\b({'|'.join(_CONTROLS)})\s*[<({{]")


def audit_properties(chunk: Chunk) -> Iterator[Notice]:
    text = chunk.text
    for control in _CONTROL.finditer(text):
        message = f"`{control[1]}` is not modelled: {_CONTROLS[control[1]]}"
        yield Notice("unmodelled", Span(chunk.id, *control.span(1)), message)
    left_out: dict[str, dict[str, Span]] = defaultdict(dict)
    for name, span in _properties(chunk):
        # A functor's own properties, from `get(properties_tag)`, are not read at all.
        is_read = _READ.fullmatch(name) and not ("work_group" in name and "properties_tag" in text)
        is_read = is_read and not (name == "buffer_location" and "accessor_property_list" in text)
        if not is_read and not _IRRELEVANT.fullmatch(name):
            instead = next(instead for names, instead in _INSTEAD.items() if re.fullmatch(names, name))
            left_out[instead].setdefault(f"`{name}`", span)
    for instead, spans in left_out.items():
        message = f"{listing(list(spans))} {'are' if len(spans) > 1 else 'is'} not modelled: {instead}"
        yield Notice("unmodelled", next(iter(spans.values())), message)


def _properties(chunk: Chunk) -> Iterator[tuple[str, Span]]:
    for opening in _LIST.finditer(chunk.text) if "properties" in chunk.text else ():
        start, end = opening.end() + 1, closing(chunk.text, opening.end())
        if end is None or _ANOTHER_KIND.search(chunk.text, max(opening.start() - 40, 0), opening.start()):
            continue
        listed, blanked = chunk.text[start : end - 1], 1
        while blanked:
            listed, blanked = _TEMPLATE_ARGUMENTS.subn(lambda match: " " * len(match[0]), listed)
        for name in _LAST_NAME.finditer(listed):
            yield name[1], Span(chunk.id, start + name.start(1), start + name.end(1))
