"""The run's time, the copies that could go or overlap, and channels as the host launches them."""

import pytest

from hosts.reading import findings, host_text, opencl, program, sycl, with_host

N, BYTES = 1 << 20, 1 << 22
COPY_SECONDS = 10e-6 + BYTES / 6.4e9
ROUND_TRIP = f"IN(a, x, {BYTES}); FIRST({N}); OUT(a, x, {BYTES});"
CHUNK = f"IN(a, x + i % 8 * {N}, {BYTES}); FIRST({N}); OUT(a, y + i % 8 * {N}, {BYTES}); use(y);"
DOUBLE_BUFFERED = f"""
    cl_command_queue in = clCreateCommandQueue(context, 0, 0, 0);
    cl_command_queue out = clCreateCommandQueue(context, 0, 0, 0);
    cl_mem slots[2] = {{a, b}};
    cl_event emptied[2], filled, done;
    int n = {N};
    for (int i = 0; i < TRIPS; i++) {{
        clEnqueueWriteBuffer(in, slots[i % 2], 0, 0, {BYTES}, x + i * n, i > 1, &emptied[i % 2], &filled);
        clSetKernelArg(first, 0, sizeof(cl_mem), &slots[i % 2]);
        clSetKernelArg(first, 1, sizeof n, &n);
        clEnqueueTask(q, first, 1, &filled, &done);
        clEnqueueReadBuffer(out, slots[i % 2], 0, 0, {BYTES}, y + i * n, 1, &done, &emptied[i % 2]);
    }}
    clFinish(out);
"""


def loop(body, trips=1000):
    return f"for (int i = 0; i < {trips}; i++) {{ {body} }}"


@pytest.mark.parametrize("trips", [1, 20, 1001])
def test_commands_that_wait_add_up(trips):
    analysis = opencl(loop(ROUND_TRIP, trips))
    kernel, run = analysis.timing.kernels[0].seconds, program(analysis)
    assert run["seconds"] == pytest.approx(trips * (kernel + 2 * COPY_SECONDS))
    assert run["idle_share"] == pytest.approx(2 * COPY_SECONDS / (kernel + 2 * COPY_SECONDS))


@pytest.mark.parametrize("trips", [6, 201])
def test_double_buffering_hides_all_but_the_first_and_the_last_copy(trips):
    analysis = opencl(DOUBLE_BUFFERED, defines=(("TRIPS", str(trips)),))
    assert program(analysis)["seconds"] == pytest.approx(
        trips * analysis.timing.kernels[0].seconds + 2 * COPY_SECONDS
    )
    assert not findings(analysis, "transfers-could-overlap") + findings(analysis, "redundant-transfer")


def test_the_gain_of_overlap_is_what_double_buffering_then_gains():
    serial = opencl(loop(CHUNK, 200))
    (finding,) = findings(serial, "transfers-could-overlap")
    overlapped = program(opencl(DOUBLE_BUFFERED, defines=(("TRIPS", "200"),)))["seconds"]
    assert finding.seconds == pytest.approx(program(serial)["seconds"] - overlapped, rel=0.01)
    assert (finding.severity, finding.location.path) == ("warning", "main.cpp")


def test_an_occasional_copy_counts_as_often_as_it_happens():
    analysis = opencl(loop(f"FIRST({N}); if (i % 50 == 0) OUT(a, x, {BYTES});", 5000))
    assert program(analysis)["seconds"] == pytest.approx(
        5000 * analysis.timing.kernels[0].seconds + 100 * COPY_SECONDS, rel=0.002
    )


def test_each_launch_is_timed_with_its_own_values():
    rows = program(opencl(f"FIRST({N}); FIRST({N // 4});"))["launches"]
    assert rows[1]["seconds"] == pytest.approx(rows[0]["seconds"] / 4, rel=0.03)


def test_a_round_trip_is_redundant_both_ways():
    analysis = opencl(loop(ROUND_TRIP))
    found = findings(analysis, "redundant-transfer")
    assert [(each.severity, "999 times" in each.message) for each in found] == [("warning", True)] * 2
    assert [each.seconds for each in found] == pytest.approx([999 * COPY_SECONDS] * 2, rel=0.01)
    assert not findings(analysis, "transfers-could-overlap")


@pytest.mark.parametrize(
    ("body", "directions"),
    [
        (f"IN(a, x, {BYTES}); SECOND({N}); OUT(b, y, {BYTES}); use(y);", ["device"]),
        (f'IN(a, x, {BYTES}); FIRST({N}); OUT(a, x, {BYTES}); printf("%f", x[0]);', ["device"]),
        (f"x[i] = i; IN(a, x, {BYTES}); SECOND({N}); OUT(b, y, {BYTES});", ["host"]),
        (f"{ROUND_TRIP} x[5] += 1;", []),
        (f"{ROUND_TRIP} use(x);", []),
        (f"{ROUND_TRIP} *anywhere() = 1;", []),
        (f"{ROUND_TRIP} x[0].*odd = 1;", []),
        (f"IN(a, x, {BYTES}); FIRST({N});", []),
        (f"if (rand()) IN(a, x, {BYTES}); SECOND({N});", []),
        (CHUNK, []),
    ],
)
def test_a_copy_is_redundant_only_if_nothing_can_have_used_or_changed_it(body, directions):
    found = findings(opencl(loop(body), "float *anywhere();"), "redundant-transfer")
    assert [each.message.split("to the ")[1].split()[0] for each in found] == directions


def test_findings_are_ranked_by_the_whole_programs_time():
    kernels = "".join(
        f"kernel void {name}(global int *restrict x, int n) {{\n"
        f"for (int i = 0; i < {trips}; i++) x[x[i]] += i; }}\n"
        for name, trips in (("first", 10_000), ("second", 1_000_000))
    )

    def order(launches):
        text = host_text(f"{loop('FIRST(1);', launches)} clEnqueueTask(q, second, 0, 0, 0);")
        return [each.kernel for each in findings(with_host(text, kernels), "memory-dependency")]

    assert (order(10), order(1000)) == (["second", "first"], ["first", "second"])


CHANNEL = """
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int line __attribute__((depth(DEPTH)));
kernel void first(global int *restrict x, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(line, x[i]);
}
kernel void second(global int *restrict y) { for (int i = 0; i < 600; i++) y[i] = read_channel_intel(line); }
"""
OTHER = "cl_command_queue other = clCreateCommandQueue(context, 0, 0, 0); "
READ = "clEnqueueTask(other, second, 0, 0, 0);"


@pytest.mark.parametrize(
    ("code", "depth", "expected"),
    [
        (f"FIRST(600); {READ}", 8, None),
        (f"FIRST(200); FIRST(200); FIRST(200); {READ}", 8, None),
        (f"FIRST(600); clFinish(q); {READ}", 1024, None),
        (f"std::thread t([&] {{ FIRST(600); clFinish(q); }}); {READ}", 8, None),
        (f"FIRST(600); if (rand()) clFinish(q); {READ}", 8, None),
        (f"FIRST(600); clFinish(q); {READ}", 8, ("error", "the host waits for `first`")),
        (f"FIRST(rand()); clFinish(q); {READ}", 8, ("warning", "if it writes more than")),
        (f"{READ} clFinish(other); FIRST(600);", 1024, ("error", "`second` waits for ever to read")),
        (f"other = q; FIRST(600); {READ}", 8, ("error", "in an in-order queue")),
        (f"FIRST(200); FIRST(200); {READ}", 8, ("error", "400 tokens to `line` in 2 launches")),
        (f"FIRST(argc > 1 ? atoi(argv[1]) : 400); {READ}", 8, ("warning", "400 tokens")),
        (f"while (rand()) FIRST(400); {READ}", 8, ("info", "unless the host")),
    ],
)
def test_channels_are_judged_as_they_are_launched(code, depth, expected):
    found = findings(
        with_host(host_text(OTHER + code), CHANNEL, defines=(("DEPTH", str(depth)),)), "channel-deadlock"
    )
    assert (
        [(each.severity, expected[1] in each.message) for each in found] == [(expected[0], True)]
        if expected
        else not found
    )


@pytest.mark.parametrize(("mode", "hangs"), [("read_only", False), ("read_write", True)])
def test_a_buffer_that_both_ends_of_a_pipe_use_puts_them_in_order(mode, hangs):
    code = f"""
        queue q; buffer<int> b(range<1>(600)); int *p;
        q.submit([&](handler &h) {{ accessor a(b, h, read_only);
          h.single_task<class Fill>([=] {{ for (int i = 0; i < 600; i++) Line::write(a[i]); }}); }});
        q.submit([&](handler &h) {{ accessor a(b, h, {mode});
          h.single_task<class Drain>([=] {{ for (int i = 0; i < 600; i++) p[i] = a[i] + Line::read(); }});
        }});
    """
    found = findings(sycl(code, "using Line = ext::intel::pipe<class Id, int, 8>;"), "channel-deadlock")
    assert ["a buffer of `Fill`" in each.message for each in found] == [True] * hangs
