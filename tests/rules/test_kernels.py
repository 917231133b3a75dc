import pytest

from rules.checks import found, kernel, only, sycl_kernel

ITEM = "int id = get_global_id(0);"
COPY = f"{ITEM} out[id] = in[id];"


def attributes(text):
    return f"__attribute__(({text}))"


def item_loop(header, before=""):
    return kernel(f"{ITEM} float s = 0;\n{header} s += in[i];\nout[id] = s;", before=before)


@pytest.mark.parametrize(
    "header",
    [
        "for (int i = 0; i < id; i++)",
        "for (int i = index[id]; i < index[id + 1]; i++)",
        "for (int i = get_local_id(0); i < n; i += get_local_size(0))",
    ],
)
def test_a_trip_count_from_the_id(header):
    assert only("work-item-dependent-loop", item_loop(header)).severity == "info"


def test_it_is_a_warning_where_it_defeats_simd():
    simd = attributes("reqd_work_group_size(64, 1, 1), num_simd_work_items(4)")
    finding = only("work-item-dependent-loop", item_loop("for (int i = 0; i < id; i++)", simd))
    assert finding.severity == "warning"


@pytest.mark.parametrize(
    "header",
    [
        "for (int i = id * n; i < id * n + n; i++)",
        "for (int i = 0; i < get_group_id(0); i++)",
        "if (id < n) for (int i = 0; i < index[0]; i++)",
    ],
)
def test_trip_counts_that_a_group_shares_are_silent(header):
    assert found("work-item-dependent-loop", item_loop(header)) == []


def test_few_work_items_call_for_a_single_task():
    source = item_loop("for (int i = id * n; i < id * n + n; i++)")
    assert "2 work-items" in only("single-task-candidate", source, global_size=(2,)).message
    assert found("single-task-candidate", source, global_size=(65536,)) == []
    assert found("single-task-candidate", source) == []


@pytest.mark.parametrize(
    ("text", "severity", "advice"),
    [
        ("reqd_work_group_size(100, 1, 1), num_simd_work_items(8)", "error", "SIMD 4, or a size of 104"),
        ("reqd_work_group_size(96, 1, 1), num_simd_work_items(6)", "warning", "use 4"),
        ("num_simd_work_items(4)", "warning", "require a work-group size"),
        ("reqd_work_group_size(64, 1, 1), max_work_group_size(32, 1, 1)", "error", "remove"),
        ("num_compute_units(0)", "error", "at least 1"),
        ("autorun, reqd_work_group_size(4, 1, 1)", "error", "through a channel"),
    ],
)
def test_invalid_kernel_attributes(text, severity, advice):
    finding = only("invalid-attribute", kernel(COPY, before=attributes(text)))
    assert finding.severity == severity
    assert advice in finding.remedy


def test_an_autorun_kernel_needs_a_size_that_divides_the_counters_range():
    def autorun(size):
        return f"{attributes(f'autorun, reqd_work_group_size({size}, 1, 1)')} kernel void k() {{}}"

    assert only("invalid-attribute", autorun(10)).severity == "error"
    assert found("invalid-attribute", autorun(16)) == []


def array_with(text):
    body = f"float {attributes(text)} t[64];\nfor (int i = 0; i < n; i++) t[i] = in[i];\n*out = t[n / 2];"
    return kernel(body)


@pytest.mark.parametrize(
    "text",
    [
        "numbanks(3)",
        "register, numbanks(2)",
        "singlepump, doublepump",
        "bank_bits(3, 1)",
        "numbanks(8), bank_bits(2, 1)",
    ],
)
def test_invalid_memory_attributes(text):
    assert only("invalid-attribute", array_with(text)).severity == "error"


@pytest.mark.parametrize("text", ["numbanks(4), bank_bits(2, 1)", "memory, doublepump", "private_copies(0)"])
def test_valid_memory_attributes(text):
    assert found("invalid-attribute", array_with(text)) == []


OLD = sycl_kernel("[[intelfpga::ivdep]] for (int i = 0; i < n; i++) out[i] = 0;\n" * 2)
OLD = OLD.replace("<sycl/sycl.hpp>", "<CL/sycl.hpp>\nusing namespace cl;")


def test_an_ignored_spelling_is_one_warning_that_leads_to_its_other_uses():
    finding = only("outdated-spelling", OLD, compiler="2023.1")
    assert (finding.severity, finding.remedy) == ("warning", "write `intel::ivdep`")
    assert [note.location.line for note in finding.notes] == [finding.location.line + 1]


def test_an_assumed_old_release_is_one_info_that_names_the_newer_ones():
    finding = only("outdated-spelling", OLD)
    assert finding.severity == "info"
    assert "from 2022" in finding.message


def test_a_named_release_that_obeys_the_spelling_is_silent():
    assert found("outdated-spelling", OLD, compiler="2021.1") == []


def test_an_area_budget():
    assert only("over-budget", kernel(COPY), max_device_percent=1).severity == "error"
    assert found("over-budget", kernel(COPY), max_device_percent=50) == []
