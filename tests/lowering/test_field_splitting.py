"""Arrays that are taken out of their structs, in both dialects."""

import pytest

from loopsight.ir.statements import Declare
from lowering.reading import nodes, opencl_kernel, opencl_result, sycl_kernel, sycl_result

TYPES = """
typedef struct { int used; int table[4]; } Queue;
typedef struct { int first; Queue queue; int last[2]; } Both;
void push(Queue *q, int x) { q->table[q->used++] = x; }
void twice(Queue *q, int x) { Queue *same = q; push(same, x); push(q, x + 1); }
int sum(Queue q) { return 100 * q.used + 10 * q.table[0] + q.table[1]; }
Queue made(int x) { Queue q = {0}; push(&q, x); return q; }
Queue shifted(Queue *from) { Queue q = {1}; q.table[0] = 7; q.table[1] = from->table[0]; return q; }
"""


def arrays(kernel):
    return {each.variable.name for each in nodes(kernel, Declare) if "." in each.variable.name}


@pytest.mark.parametrize("result", [opencl_result, sycl_result])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Queue a = {0}, b = {0}; twice(&a, 1); twice(&b, 5); return 1000 * sum(a) + sum(b);", 212256),
        ("Both b = {1, {1, {3}}, {8, 9}}; push(&b.queue, 4); return 10 * sum(b.queue) + b.last[1];", 2349),
        ("Queue a = made(3), b = a; push(&b, 4); a = b; b.table[0] = 9; return sum(a);", 234),
        ("Queue a = made(3); a = shifted(&a); return sum(a);", 173),
        ("Both b = {0}; b.queue = made(6); Both c = b; return sum(c.queue);", 160),
        ("Queue a = made(1), b = made(2); Queue *p = a.used ? &b : &a; push(p, 5); return sum(b);", 225),
    ],
)
def test_results_are_kept(result, body, expected):
    assert result(TYPES, body) == expected


@pytest.mark.parametrize(
    ("body", "apart"),
    [
        ("Both b; twice(&b.queue, n); *p = b.queue.table[n];", {"b.queue.table", "b.last"}),
        ("Queue a; *p = ((int *)&a)[n];", set()),
        ("Queue __attribute__((memory)) a; *p = a.table[n];", set()),
        ("struct { union { int a[4]; long b; }; int c; } u; *p = u.a[n];", set()),
    ],
)
def test_what_is_split(body, apart):
    assert arrays(opencl_kernel(f"{TYPES} kernel void k(global int *p, int n) {{ {body} }}")) == apart


def test_a_constructor_builds_in_place_and_a_field_keeps_its_attributes():
    kernel = sycl_kernel("""
        struct Cache { [[intel::numbanks(4)]] int lines[256]; int hits; Cache() : hits(0) { lines[0] = 1; } };
        struct Owner { Cache cache; Owner() {} };
        void run(queue &q, int *p) { q.single_task([=] { Owner o; *p = o.cache.lines[*p]; }); }""")
    (lines,) = (each.variable for each in nodes(kernel, Declare) if "." in each.variable.name)
    assert (lines.name, [each.name for each in lines.directives]) == ("o.cache.lines", ["numbanks"])


GETTERS = """
struct Pair {
  Queue one, two; int asked;
  Queue &first() { return one; }
  static Queue &pick(Pair &of) { return of.two; }
  Queue &second() { return pick(*this); }
  Queue &counted() { asked++; return one; }
};
"""


@pytest.mark.parametrize(("getter", "apart"), [("first", {"b.one.table", "b.two.table"}), ("counted", set())])
def test_a_getter_keeps_a_struct_whole_only_if_it_does_more(getter, apart):
    body = f"Pair b = {{}}; push(&b.{getter}(), 3); b.second().table[1] = 4;"
    launch = f"void run(queue &q, int *p) {{ q.single_task([=] {{ {body} *p = b.one.table[*p]; }}); }}"
    assert arrays(sycl_kernel(TYPES + GETTERS + launch)) == apart
    result = sycl_result(TYPES + GETTERS, body + "return 1000 * b.asked + sum(b.one) + sum(b.two);")
    assert result == 134 + 1000 * (getter == "counted")
