"""Every directive with right and wrong arguments, in every place, and beside every other: one line each."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from loopsight.lowering.vendor_directives import DIRECTIVES

OPENCL_HEAD = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n"
SYCL_HEAD = "#include <sycl/sycl.hpp>\n"
_OPENCL = (
    "typedef struct {type} {{ int a[4] {field}; }} S{at} {typedef}; channel int c{at} {channel}; "
    "constant int b{at}[4] {constant} = {{1, 2, 3, 4}}; "
    "{function} int f{at}(int v {formal}) {{ return v; }} "
    "{kernel} kernel void k{at}(global int *y {global}, {local_pointer} local int *l, int n) {trailing} {{ "
    "const int C = 2; int t[64] {variable}; {leading} local int u[64], w[64] {second}; S{at} s; "
    "{statement} y[0] = f{at}(b{at}[n]) + read_channel_intel(c{at}); {block} {{ y[1] = s.a[n]; }} "
    "{loop} for (int i = 0; i < n; i++) y[i] = t[i] + u[i] + w[i]; {end} }}"
)
_SYCL = (
    "namespace n{at} {{ struct {type} S {{ {field} int a[4]; }}; {constant} const int b[4] = {{1, 2, 3, 4}}; "
    "{function} int f({formal} int v) {{ return v; }} void run(sycl::queue &q, int *y, int n) {{ "
    "q.single_task<class K{at}>([=]() {kernel} {{ constexpr int C = 2; {variable} int t[64]; S s; "
    "{statement} y[0] = f(b[n]) + s.a[n]; {loop} for (int i = 0; i < n; i++) y[i] = t[i]; }}); }} }}"
)
_ARGUMENTS = (
    *("", "-1", "0", "1", "2", "3", "C", "C - 3", "n", "2.0"),
    *("2, 3", "2, 2, 2", "2, 0, 2", "3, 5, 4", "2, 2, 2, 2", '"MLAB"', '"a", "depth"', '"a", "b"'),
)
_CLAUSES = {
    "ivdep": "safelen(0)|safelen(1)|safelen(C)|safelen(-1)|safelen(n)|safelen|safelen(2) safelen(3)|array(t)|"
    "array(n)|array(s.a)|array(nothing)|array(y) array(t)|safe_len(4)|4|array(t) safelen(2)",
    "loop_fuse": "depth(0)|depth(2) independent|2",
}
_OTHER_PRAGMAS = (
    *("nounroll", "unroll factor=4", "ii=1", "unroll 2 3", "unroll 2;", "GCC unroll 2"),
    *("clang loop unroll(full)", "clang loop unroll_count(0)", "clang loop bogus(1)"),
    *("clang fp contract(fast)", "OPENCL FP_CONTRACT ON"),
)
_LEFT_OUT = ("numreadports", "numwriteports", "task", "blocking")
"""The emulator no longer knows the first three, and the last is for pipes."""


class Use(NamedTuple):
    place: str
    text: str

    def line(self, dialect, at):
        template = _OPENCL if dialect == "opencl" else _SYCL
        return template.format_map(defaultdict(str, {self.place: self.text, "at": at}))


def program(dialect, some):
    head = OPENCL_HEAD if dialect == "opencl" else SYCL_HEAD
    return head + "\n".join(use.line(dialect, at) for at, use in enumerate(some))


def _pragma(text):
    return '_Pragma("{}")'.format(text.replace('"', '\\"'))


def _spelt(directive, dialect, arguments):
    text = directive.spelt(dialect, *filter(None, [arguments]))
    return _pragma(text.removeprefix("#pragma ")) if text.startswith("#") else text


def _sound(directive, number=1):
    if directive.strings:
        return directive.arguments
    if directive.name in _CLAUSES or not directive.count[1]:
        return ""
    return ", ".join([str(number * max(directive.least or 0, 1))] * max(directive.count[0], 1))


def _home(directive, dialect):
    if directive.subject == "parameter":
        return "local_pointer" if directive.name == "local_mem_size" else "global"
    return "kernel" if (directive.subject, dialect) == ("block", "sycl") else directive.subject


def _directives(dialect):
    return [each for each in DIRECTIVES.values() if each.spelt(dialect) and each.name not in _LEFT_OUT]


def placed(dialect):
    """Sound directives, in every place."""
    places = "type field constant function formal kernel variable statement loop"
    if dialect == "opencl":
        places += " typedef channel trailing leading second"
    for directive in _directives(dialect):
        text = _spelt(directive, dialect, _sound(directive))
        among_statements = (
            "function",
            "statement",
            "loop",
            *(("block", "end") if dialect == "opencl" else ()),
        )
        yield from (Use(place, text) for place in (among_statements if "_Pragma" in text else places.split()))


def uses(dialect):
    yield from placed(dialect)
    for directive in _directives(dialect):
        home, once = _home(directive, dialect), _spelt(directive, dialect, _sound(directive))
        clauses = _CLAUSES.get(directive.name, "") if dialect == "opencl" else ""
        yield from (Use(home, _spelt(directive, dialect, each)) for each in clauses.split("|") if clauses)
        yield from (Use(home, _spelt(directive, dialect, each)) for each in _ARGUMENTS if not clauses)
        yield Use(home, f"{once} {once}")
        yield Use(home, f"{once} {_spelt(directive, dialect, _sound(directive, 2))}")
    for pair in combinations(_directives(dialect), 2):
        if (home := _home(pair[0], dialect)) == _home(pair[1], dialect):
            yield Use(home, " ".join(_spelt(each, dialect, _sound(each)) for each in pair))
    yield from (Use("loop", _pragma(each)) for each in _OTHER_PRAGMAS)
