"""What is read from OpenCL host programs: a figure is right, or unknown."""

import pytest

from hosts.reading import KERNELS, findings, host_text, opencl, program, totals, values, with_host
from loopsight.analysis import Cache, analyse
from loopsight.host.run.commands import run_of
from loopsight.settings.schema import Settings
from support import reader

BEFORE = """
int shared = 16, unset;
static const int FIXED = 24;
void elsewhere(int &n);
void change() { shared = 32; }
int deep(int n) { shared = n; return n ? deep(n - 1) : 0; }
void apply(void (*step)()) { step(); }
void fill(std::vector<int> &list) { for (int i = 0; i < 5000; i++) list.push_back(i); }
void grow(std::vector<int> list) { list.push_back(1); }
struct Lists { std::vector<int> own; };
struct Plan { int rows; Plan(int own) : rows(own) {} int cells() const { return rows * rows; } };
"""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("int n = shared;", 16),
        ("change(); int n = shared;", 32),
        ("apply(change); int n = shared;", 32),
        ("int n = *&FIXED;", 24),
        ("int n = Plan(5).cells();", 25),
        ("Plan *plan = new Plan(6); int n = plan->cells();", 36),
        ("auto plan = std::make_unique<Plan>(7); int n = plan->cells();", 49),
        ("std::vector<Plan> plans; plans.emplace_back(3); int n = plans[0].cells();", 9),
        ("int sizes[] = {4, 8, 12}; int n = sizes[1] + sizes[2];", 20),
        ("int n = 1; while (n < 1000) n *= 2;", 1024),
        ("std::vector<int> list; fill(list); int n = list.size();", 5000),
        ("std::vector<int> list(9); std::sort(list.begin(), list.end()); int n = list.size();", 9),
        ("std::vector<int> list(3); grow(list); int n = list.size();", 3),
        ("Lists one; one.own.resize(2); Lists two = one; two.own.resize(9); int n = one.own.size();", 2),
        ("int n = 0; for (float t = 0; t < 1.0f; t += 0.1f) n++;", 10),
        ('int n = sizeof("abc");', 4),
        ("int rows = 4; int table[rows]; int n = sizeof table;", None),
        ('int n = atoi("48");', 48),
        ("int n = 8; if (argc > 1) n = atoi(argv[1]);", 8),
        ('int n = 8, c; while ((c = getopt(argc, argv, "n:")) != -1) n = atoi(optarg);', 8),
        ('aocl_utils::Options o(argc, argv); int n = o.has("n") ? o.get<int>("n") : 8;', 8),
        ('int n = 8; if (!fopen("x", "r")) { perror("x"); n = 0; }', 8),
        ("if (argc < 2) return 1; int n = atoi(argv[1]);", None),
        ('int n = 8; if (FILE *in = fopen("x", "r")) fscanf(in, "%d", &n);', None),
        ('int n = 8; std::ifstream in("x"); in >> n;', None),
        ('int n = 8; std::stringstream in("x"); in >> n;', None),
        ("int n = 8; elsewhere(n);", None),
        ("int n = 8; undeclared(n);", None),
        ("int n = 8; int *at = rand() ? &n : &shared; *at = 9;", None),
        ("int n = 8; [&](Unknown::type u) { n = u->*p; }(0);", None),
        ("int sizes[] = {4, 8}; sizes[rand()] = 1; int n = sizes[0];", None),
        ("int sizes[] = {4, 8}; memset(sizes, 0, 8); int n = sizes[1];", None),
        ("if (rand()) unset = 5; int n = unset;", None),
        ("deep(3); int n = shared;", None),
        ("qsort(x, 4, 4, change); int n = shared;", None),
        ("int n = sizeof(Undeclared);", None),
        ("std::vector<int> list; load(list); int n = list.size();", None),
        ("std::vector<int> list; std::copy(x, y, std::back_inserter(list)); int n = list.size();", None),
    ],
)
def test_an_argument(code, expected):
    assert values(opencl(f"{code} FIRST(n);", BEFORE)) == {expected}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("for (int i = 0; i < 1000000; i++) FIRST(4);", 1_000_000),
        ("for (int i = 0; i < 1000; i++) for (int j = 0; j < 1000; j++) FIRST(4);", 1_000_000),
        ("for (int i = 0; i < 1000000; i++) if (i % 1000 == 999) FIRST(4);", 1000),
        ('for (int i = 0; i < 1000000; i++) { FIRST(4); if (i / 7 == 3) printf("."); }', 1_000_000),
        ("for (long left = 1e6; left > 0; left -= std::min(left, 300L)) FIRST(4);", 3334),
        ("for (int i = 0;; i++) { if (i == 5000) break; FIRST(4); }", 5000),
        ('for (int i = 0; i < 50; i++) { FIRST(4); if (x[0] != 1) { puts("mismatch"); break; } }', 50),
        ("for (int i = 0; i < 50; i++) { FIRST(4); if (x[0] < 1) break; }", None),
        ("do FIRST(4); while (x[0] > 1);", None),
        ("if (rand() % 2) FIRST(4);", None),
        ("IN(a, x, 4); call_back();", None),
        ("FIRST(4); if (rand() % 2) return 0; FIRST(4);", None),
        ("FIRST(4); run_elsewhere(q, first);", None),
        ("FIRST(4); clEnqueueTask(q, first, 0, 0, x->*y);", None),
        ("FIRST(4); int error = clEnqueueTask(q, first, 0, 0, x->*y);", None),
        ("FIRST(4); clEnqueueTask(q, lookup(), 0, 0, 0);", None),
    ],
)
def test_a_count(code, expected):
    assert totals(opencl(code))["first"] == expected


def test_a_destructor_that_copies_is_not_passed_over():
    before = "struct Saver { cl_command_queue q; cl_mem a; ~Saver() { char data[8]; OUT(a, data, 8); } };"
    assert totals(opencl("Saver saver = {q, a}; FIRST(1);", before))["to-host"] is None


def test_the_length_of_a_loop_costs_nothing():
    def commands(trips):
        analysis = opencl(f"for (int i = 0; i < {trips}; i++) {{ IN(a, x + i, 64); FIRST(4); }}")
        return len(list(run_of(analysis.design).commands()))

    assert commands(1_000_000) <= commands(10)


def test_what_is_not_known_is_said_with_its_line():
    text = host_text("while (x[0] > 1) FIRST(4);")
    run = program(with_host(text))
    assert run["seconds"] is None
    assert [text.splitlines()[each["line"] - 1] for each in run["unknowns"]] == ["while (x[0] > 1) FIRST(4);"]


def test_the_host_gives_the_kernels_their_sizes():
    first, second = opencl("FIRST(1 << 20); SECOND(4096);").timing.kernels
    assert (first.loops[0].trips, second.work_items) == (1 << 20, 4096)
    assert not [each for each in first.assumptions if "default" in each]


def test_a_default_is_shown_and_gives_way_to_a_stated_value():
    text = host_text(
        "int size = 1000;\nif (argc > 1) size = atoi(argv[1]);\nFIRST(size); IN(a, x, 4 * size);"
    )
    line = text.splitlines().index("int size = 1000;") + 1
    assert (
        f"`size` keeps its default of 1,000 (main.cpp:{line})"
        in with_host(text).timing.kernels[0].assumptions
    )
    for given in (
        with_host(text, params=(("size", 64),)),
        with_host(text, "// loopsight: size=64" + KERNELS),
    ):
        assert (values(given), totals(given)["to-device"], given.complete) == ({64}, 256, True)


def test_no_value_of_the_host_is_certain():
    parameters = opencl("FIRST(64);").design.kernels[0].parameters
    assert [(each.given.number, each.given.certain) for each in parameters] == [(1 << 22, False), (64, False)]


def test_a_small_default_hides_no_warning():
    kernel = "kernel void first(global int *restrict x, int n) { for (int i = 0; i < n; i++) x[x[i]] += i; }"
    analysis = with_host(host_text("FIRST(argc > 1 ? atoi(argv[1]) : 1);"), kernel)
    assert [each.severity for each in findings(analysis, "memory-dependency")] == ["warning"]


def test_kernel_names_that_are_built():
    code = """
        char name[16], start[256] = "fir";
        sprintf(name, "%s%s", start, "st");
        clEnqueueTask(q, clCreateKernel(program, name, 0), 0, 0, 0);
        std::string other = std::string("sec") + "ond";
        clEnqueueTask(q, clCreateKernel(program, other.c_str(), 0), 0, 0, 0);
    """
    assert totals(opencl(code)) == {"first": 1, "second": 1}


@pytest.mark.parametrize(("flags", "banks"), [("", [None, None]), ("-no-interleaving=default", [2, 1])])
def test_banks_count_only_without_interleaving(flags, banks):
    code = """
        a = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_CHANNEL_2_INTELFPGA, 4096, 0, 0);
        b = clCreateBuffer(context, CL_MEM_BANK_1_ALTERA, 4096, 0, 0);
        SECOND(1024);
    """
    assert [
        unit.bank
        for unit in opencl(code, board="pac_a10", flags=tuple(flags.split())).timing.kernels[1].units
    ] == banks


def test_the_cpp_bindings():
    text = """
        #include <CL/cl2.hpp>
        int main() {
          cl::Context context(CL_DEVICE_TYPE_ACCELERATOR);
          cl::CommandQueue queue(context);
          cl::Program program(context, "");
          std::vector<float> data(500);
          std::vector<cl::Buffer> buffers;
          for (int i = 0; i < 3; i++) buffers.push_back(cl::Buffer(context, data.begin(), data.end(), false));
          cl::KernelFunctor<cl::Buffer, int> first(program, "first");
          for (auto &each : buffers) first(cl::EnqueueArgs(queue, cl::NDRange(1)), each, data.size());
          cl::copy(queue, buffers[2], data.begin(), data.end());
        }
    """
    analysis = with_host(text)
    assert (totals(analysis), values(analysis)) == ({"first": 3, "to-device": 6000, "to-host": 2000}, {500})


def test_an_edit_of_the_host_reaches_the_kernel_and_one_of_the_kernel_spares_the_host():
    files, cache = {"k.cl": KERNELS, "main.c": host_text("FIRST(100);")}, Cache()

    def again():
        return analyse(["k.cl"], Settings(host_files=("main.c",)), reader(files), cache=cache)

    before = again()
    files["k.cl"] += "\n"
    assert again().design.run is before.design.run
    assert again().estimate.kernels == before.estimate.kernels
    files["main.c"] = host_text("FIRST(200);")
    assert again().timing.kernels[0].loops[0].trips == 200


def test_naming_exit_is_no_call_of_it():
    assert totals(opencl("FIRST(1); signal(2, exit); FIRST(1);")) == {"first": 2}


@pytest.mark.parametrize("name", ["other", "result", "temporary"])
def test_a_variable_means_the_same_under_any_name(name):
    analysis = opencl(f"""
        cl_mem {name} = clCreateBuffer(context, 0, 64, 0, 0); OUT({name}, x, 64);
        std::vector<int> one(3); {{ std::vector<int> {name} = one; {name}.push_back(1); }}
        FIRST(one.size());
    """)
    assert values(analysis) == {3}
    assert [row["buffer"] for row in program(analysis)["transfers"]] == [name]
