"""What SYCL's runtime copies for buffers, and what USM programs copy themselves."""

import pytest

from hosts.reading import findings, program, sycl, totals

DATA = "queue q; std::vector<int> v(100); "
LIST = "std::vector<buffer<int>> all; all.push_back(buffer(v)); all.emplace_back(v.data(), range<1>(10));"


def kernel(mode="", buffer="b"):
    launch = "h.single_task<class K>([=] { a[0]; });"
    return f"q.submit([&](handler &h) {{ accessor a({buffer}, h{mode}); {launch} }});"


@pytest.mark.parametrize(
    ("code", "to_device", "to_host"),
    [
        (f"buffer b(v); {kernel()}", 400, 400),
        (f"buffer b(v); {kernel(', read_only')}", 400, 0),
        (f"buffer b(v); {kernel(', write_only')}", 400, 400),
        (f"buffer b(v); {kernel(', write_only, no_init')}", 0, 400),
        (f"buffer<int> b(range<1>(50)); {kernel()}", 0, 0),
        (f"buffer<int> b(range<1>(50)); {kernel()} host_accessor r(b, read_only);", 0, 200),
        (f"buffer<int> b(v.begin(), v.end()); {kernel()}", 400, 0),
        (f"buffer b(v); b.set_write_back(false); {kernel()}", 400, 0),
        (f"buffer b(v); for (int i = 0; i < 500; i++) {kernel()}", 400, 400),
        (f"for (int i = 0; i < 500; i++) {{ buffer b(v); {kernel()} }}", 200_000, 200_000),
        (
            f"buffer b(v); for (int i : {{1, 2, 3}}) {{ {kernel()} host_accessor r(b, read_only); }}",
            400,
            1200,
        ),
        (
            f"buffer b(v); for (int i = 0; i < 3; i++) {{ {kernel()} b.get_host_access()[0] = i; }}",
            1200,
            1200,
        ),
        (f"buffer b(v), c(v); {kernel()} std::swap(b, c); {kernel()}", 800, 800),
        (f"buffer b(v); if (rand()) {{ host_accessor r(b); }} {kernel()}", 400, 400),
        (f"buffer b(v); {kernel()} if (rand()) {{ host_accessor r(b); }} {kernel()}", None, None),
        (f"buffer<int> b[2] = {{buffer(v), buffer(v)}}; {kernel(buffer='b[1]')}", None, None),
        (f"{LIST} for (int i = 0; i < 99; i++) {kernel(buffer='all[i % 2]')}", 440, 440),
        (f"{LIST} {kernel(buffer='all.back()')}", 40, 40),
        (f"{LIST} std::reverse(all.begin(), all.end()); {kernel(buffer='all[0]')}", None, None),
        (
            f"for (int i = 0; i < 99; i++) {{ auto *b = new buffer<int>(v); {kernel(buffer='*b')} }}",
            39_600,
            None,
        ),
        (f"buffer b(v); {kernel()} elsewhere(q);", None, None),
        (f"buffer b(v); {kernel()} undeclared(q);", None, None),
    ],
)
def test_a_buffer(code, to_device, to_host):
    found = totals(sycl(DATA + code, "void elsewhere(queue &q);"))
    assert (found.get("to-device", 0), found.get("to-host", 0)) == (to_device, to_host)


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("bool passed = v.size() > 500 && go(q, b); passed = passed ? go(q, b) : go(q, b);", 1),
        ("bool passed = go(q, b) || go(q, b);", 1),
        ("std::thread([&] { go(q, b); }).join();", 1),
        ("std::for_each(v.begin(), v.end(), [&](int) { go(q, b); });", None),
        (
            "for (int i = 0; i < 900; i++) { if (i < 100) continue; switch (i & 1) { case 0: go(q, b); } }",
            400,
        ),
    ],
)
def test_a_count(code, count):
    helper = f"bool go(queue &q, buffer<int> &b) {{ {kernel()} return true; }}"
    assert totals(sycl(f"{DATA} buffer b(v); {code}", helper))["K"] == count


def test_explicit_copies():
    code = """
        int *d = malloc_device<int>(100, q), *e = (int *)malloc_device(400, q);
        int *pinned = malloc_host<int>(100, q);
        q.memcpy(pinned, v.data(), 400);
        send(q, d, pinned);
        q.memset(e, 0, 400);
        q.copy(d, e, 100);
        q.single_task<class K>([=] { *e = *d; });
        q.submit([&](handler &h) { h.memcpy(&v[10], e, 40); });
    """
    helper = "void send(queue q, int *to, const int *from) { q.copy(from, to, 25).wait(); }"
    assert totals(sycl(DATA + code, helper)) == {"K": 1, "to-device": 100, "to-host": 40}


def test_ranges_are_given_fastest_first():
    code = "queue q; q.parallel_for<class K>(nd_range<2>({rounded(60), 32}, {8, 4}), [=](nd_item<2>) {});"
    (launch,) = program(sycl(code, "int rounded(int n) { return (n + 7) / 8 * 8; }"))["launches"]
    assert (launch["global_size"], launch["local_size"]) == ([32, 64], [4, 8])


def test_a_buffer_is_in_the_bank_that_it_asks_for():
    code = """
        buffer b(v, {property::buffer::mem_channel{2}});
        q.submit([&](handler &h) { accessor a(b, h); h.single_task<class K>([=] { a[0] = 1; }); });
    """
    analysis = sycl(DATA + code, board="pac_a10", flags=("-Xsno-interleaving=default",))
    assert [unit.bank for unit in analysis.timing.kernels[0].units] == [2]


def test_a_stated_length_of_a_local_accessor_counts():
    code = """
        queue q; int *p; int entries = atoi(argv[1]);
        q.submit([&](handler &h) {
          local_accessor<int> table(entries, h);
          h.parallel_for<class K>(nd_range<1>(64, 64), [=](nd_item<1> it) {
            table[*p] = 1; it.barrier(); *p = table[p[1]];
          });
        });
    """
    assert sycl(code, params=(("entries", 1024),)).estimate.kernels[0].memories[0].bytes == 4096
    assert findings(sycl(code, params=(("entries", 1 << 24),)), "does-not-fit")


@pytest.mark.parametrize("function", ["malloc", "exit", "abort"])
def test_naming_a_function_of_the_library_is_no_call_of_it(function):
    code = f"queue q; void (*f)(int) = 0; f = {function}; signal(2, {function});"
    assert totals(sycl(code + "q.single_task<class K>([=] {});")) == {"K": 1}
