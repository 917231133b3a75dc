"""The outline of kernels and loops, and the way to the other end of a channel."""

from collections.abc import Iterator

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.output.hover.labels import loop_headline
from loopsight.output.hover.places import calls_of, places_at
from loopsight.output.wording import kernel_time
from loopsight.source.files import printable
from loopsight.source.positions import Location, Span
from loopsight.timing.results import ChannelTiming, KernelTiming
from loopsight_lsp.positions import Codec
from loopsight_lsp.server import Server, request


def register(server: Server) -> None:
    server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, lsp.DocumentSymbolOptions(label="loopsight"))(outline)
    server.feature(lsp.TEXT_DOCUMENT_DEFINITION)(other_ends)


@request
async def outline(
    ls: Server, params: lsp.DocumentSymbolParams
) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    found = await ls.analysed(params.text_document.uri)
    if not found or not (analysis := found[1].analysis):
        return []
    document = found[0]
    known = ls.supports("text_document.document_symbol.symbol_kind.value_set")
    loop_kind = lsp.SymbolKind.Event if known else lsp.SymbolKind.Namespace  # the first versions lack `Event`
    kernels = [
        symbol
        for kernel in analysis.timing.kernels
        for symbol in _kernel(kernel, analysis, document.path, ls.codec, loop_kind)
    ]
    if ls.supports("text_document.document_symbol.hierarchical_document_symbol_support"):
        return kernels
    return [flat for symbol in kernels for flat in _flattened(symbol, document.uri, None)]


@request
async def other_ends(ls: Server, params: lsp.DefinitionParams) -> list[lsp.Location] | None:
    """From a write to the reads, from a read to the writes, and from the declaration to both."""
    if not (found := await ls.analysed(params.text_document.uri)):
        return None
    document, outcome = found
    if not outcome.analysis:
        return None
    locate = outcome.analysis.design.sources.locate
    targets: set[Location] = set()
    offset = ls.codec.offset(document.text, params.position)
    for here, channel, _ in places_at(outcome.analysis, document.path, params.position.line + 1, offset):
        if isinstance(channel, ChannelTiming):
            calls = [(call.op, locate(call.span)) for call in calls_of(channel)]
            own_side = {op for op, location in calls if location == here}
            targets |= {location for op, location in calls if op not in own_side}
    return [
        lsp.Location(ls.uri_of(each.path), ls.codec.range(outcome.texts[each.path], each))
        for each in sorted(targets)
    ] or None


def _kernel(
    kernel: KernelTiming, analysis: Analysis, path: str, codec: Codec, loop_kind: lsp.SymbolKind
) -> list[lsp.DocumentSymbol]:
    """The kernel with its loops; or its loops alone, if the kernel begins in another file."""
    sources = analysis.design.sources

    def symbol(name: str, kind: lsp.SymbolKind, detail: str, whole: Span, head: Span) -> lsp.DocumentSymbol:
        outer, inner = (codec.range(sources.texts[path], sources.locate(span)) for span in (whole, head))
        inner = inner if _holds(outer, inner) else lsp.Range(outer.start, outer.start)
        return lsp.DocumentSymbol(printable(name), kind, outer, inner, detail, children=[])

    loops = {sources.locate(loop.source.header): loop for loop in reversed(kernel.estimate.loops)}
    symbols = [
        symbol(
            _name(sources.texts[path], header),
            loop_kind,
            loop_headline(loop),
            loop.source.span,
            loop.source.header,
        )
        for header, loop in sorted(loops.items())
        if header.path == path
    ]
    source = kernel.estimate.kernel
    if sources.locate(source.span).path != path:
        return _nested(symbols)
    top = symbol(source.name, lsp.SymbolKind.Function, kernel_time(kernel), source.span, source.name_span)
    top.children = _nested(symbols)
    return [top]


def _name(text: str, header: Location) -> str:
    return " ".join(text[header.start : header.end].split()) or "loop"


def _nested(symbols: list[lsp.DocumentSymbol]) -> list[lsp.DocumentSymbol]:
    """`symbols` are in the order of the text."""
    outermost: list[lsp.DocumentSymbol] = []
    around: list[lsp.DocumentSymbol] = []
    for symbol in symbols:
        while around and not _holds(around[-1].range, symbol.range):
            around.pop()
        if around:
            around[-1].children = [*(around[-1].children or ()), symbol]
        else:
            outermost.append(symbol)
        around.append(symbol)
    return outermost


def _holds(outer: lsp.Range, inner: lsp.Range) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _flattened(
    symbol: lsp.DocumentSymbol, uri: str, container: str | None
) -> Iterator[lsp.SymbolInformation]:
    yield lsp.SymbolInformation(
        lsp.Location(uri, symbol.range), symbol.name, symbol.kind, container_name=container
    )
    for child in symbol.children or ():
        yield from _flattened(child, uri, symbol.name)
