"""Half-typed and unreadable code gives partial results and one gap: no crash, and no other error."""

import itertools
import random
import re

import pytest

from loopsight.analysis import Cache, analyse
from loopsight.ir.statements import Loop
from loopsight.settings.schema import Settings
from lowering.reading import SYCL, lowered, messages, nodes
from support import reader

_HEADS = {"k.cl": "#pragma OPENCL EXTENSION cl_intel_channels : enable\n", "k.cpp": ""}
SOURCES = {
    "k.cl": """\
typedef struct { float4 at; int kind; } item;
channel float sums __attribute__((depth(8)));
float weight(item it) { return it.kind ? dot(it.at, it.at) : 0.5f; }
kernel void add(global const item *restrict items, int n) {
  local float cache[16] __attribute__((numbanks(2)));
  float total = 0;
  #pragma unroll 2
  for (int i = 0; i < n; i++) {
    cache[i & 15] = weight(items[i]);
    total += (float)cache[(i + 1) % 16];
  }
  write_channel_intel(sums, total);
}
kernel void keep(global float *out) { *out = read_channel_intel(sums); }
""",
    "k.cpp": f"""{SYCL}\
template <int N> struct Window {{ float at[N]; float &operator[](int i) {{ return at[i]; }} }};
template <int N> void smooth(queue &q, buffer<float> &data, int n) {{
  q.submit([&](handler &h) {{
    accessor a(data, h, read_write);
    h.single_task<class Smooth>([=]() [[intel::kernel_args_restrict]] {{
      Window<N> last{{}};
      [[intel::initiation_interval(8)]]
      for (int i = 0; i < n; i++) {{
        auto scaled = [&](int k) {{ return last[k] * 0.5f; }};
        last[i % N] = a[i] + scaled(0);
      }}
      a[0] = last[1];
    }});
  }});
}}
int main() {{ queue q; buffer<float> data(range<1>(64)); smooth<4>(q, data, 64); }}
""",
}


def tokens(text):
    return [match.span() for match in re.finditer(r"\w+|\S", text)]


def check_all(name, texts):
    cache = Cache()
    for text in texts:
        analysis = analyse([name], Settings(), reader({name: _HEADS[name] + text}), cache=cache)
        errors = {each.code for each in analysis.findings if each.severity == "error"}
        assert errors <= ({"compile-error"} if name == "k.cl" else set()), text
        # Each undefined name is a cause of its own.
        assert sum("is not de" not in message for message in messages(analysis.design)) <= 1, text


@pytest.mark.parametrize("name", SOURCES)
def test_typed_from_start_to_end(name):
    text = SOURCES[name]
    assert not lowered(text, name).gaps
    check_all(name, (text[:end] for _, end in tokens(text)))


@pytest.mark.parametrize("name", SOURCES)
def test_tokens_deleted_and_swapped(name):
    text = SOURCES[name]
    spans = tokens(text)
    pairs = random.Random(1).sample(list(itertools.pairwise(spans)), 40)
    check_all(name, (text[:a] + text[b:] for (a, b), _ in pairs))
    check_all(name, (f"{text[:a]}{text[c:d]} {text[a:c]}{text[d:]}" for (a, _), (c, d) in pairs))


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("k.cl", "total += (float)cache[", "an expression is missing after `[`"),
        ("k.cpp", "last[i % N] = a[i] +", "the code cannot be parsed at `last[i % N] = a[i] +`"),
    ],
)
def test_the_loop_around_a_half_typed_line_stays(name, line, message):
    design = lowered(re.sub(f"({re.escape(line)}).*", r"\1", SOURCES[name]), name)
    assert messages(design) == [message]
    assert len(nodes(design.kernels[0], Loop)) == 1
    assert [kernel.complete for kernel in design.kernels] in ([False], [False, True])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("constexpr int n = WIDTH * 2; ac_int<n + 1> a; int b[n]; a = b[0];", "`WIDTH` is not defined"),
        ("using Row = std::array<int, WIDTH>; Row r; r[0] = 1;", "`WIDTH` is not defined"),
        ("again: goto again;", "a `goto` that jumps backwards"),
        ("outside(1);", "`outside` has no source here"),
        ("endless(1);", "`endless` calls itself"),
    ],
)
def test_a_cause_is_said_once_and_without_its_consequences(body, message):
    source = f"""{SYCL} int outside(int); int endless(int n) {{ return endless(n); }}
        void run(queue &q) {{ q.single_task([=] {{ {body} }}); }}"""
    (only,) = messages(lowered(source, "k.cpp"))
    assert only.startswith(message)


def test_a_missing_header_stands_for_the_names_that_it_may_define():
    (only,) = messages(
        lowered('#include "sizes.h"\nkernel void k(global real *p) { real a[N]; *p = a[0].x; }')
    )
    assert "`sizes.h` was not found" in only
    assert only.endswith("`real` and `N`")


def test_a_macro_that_stops_the_host_is_blamed_for_the_template():
    source = f"""{SYCL} template <int N> void work(queue &q) {{ q.single_task([=] {{ int a[N]; }}); }}
        int main() {{ queue q; work<DEPTH + 1>(q); }}"""
    (only,) = messages(lowered(source, "k.cpp"))
    assert only.startswith("`DEPTH` is not defined")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.cl", "kernel void k { }"),
        ("k.cpp", SYCL + "void f(queue &q) { q single_task<class K>[=] { }); }"),
    ],
)
def test_a_kernel_never_vanishes_in_silence(name, text):
    assert len(lowered(text, name).gaps) == 1
