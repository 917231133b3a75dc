import pytest

from rules.checks import found, kernel, only, warnings

LOOP = "for (int i = 0; i < n; i++)"
LIST = "typedef struct { int length; global int *restrict data; } list_t;"


def test_a_loaded_pointer_is_one_warning_that_explains_the_arbitration():
    arguments = "global list_t *restrict a, global list_t *restrict b, int n"
    source = kernel(
        f"list_t x = *a, y = *b;\n{LOOP} y.data[i] = x.data[i];", before=LIST, arguments=arguments
    )
    assert warnings(source) == ["pointer-in-struct"]
    assert "arbitration" in only("pointer-in-struct", source).message


def test_a_loaded_pointer_that_is_never_followed_is_silent():
    arguments = "global list_t *restrict a, global int *restrict out, int n"
    source = kernel(f"{LOOP} out[i] = a[i].length;", before=LIST, arguments=arguments)
    assert found("pointer-in-struct", source) == []


def copy_of(fields):
    return kernel(f"{LOOP} out[i] = in[i];", "item_t", before=f"typedef struct {{ {fields} }} item_t;")


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ("char a, b, c;", "aligned(4)"),
        ("float a[5];", "aligned(32)"),
        ("char a; double b; char c;", "order its fields"),
    ],
)
def test_an_odd_struct_is_said_once_with_its_alignment(fields, advice):
    source = copy_of(fields)
    assert advice in only("struct-alignment", source).remedy
    assert found("unaligned-access", source) == found("strided-access", source) == []


@pytest.mark.parametrize("fields", ["int a, b;", "char a[4];", "float a[16];", "float a[48];"])
def test_structs_that_line_up_are_silent(fields):
    assert found("struct-alignment", copy_of(fields)) == []


def test_a_column_walk_names_the_stride_and_the_loop_to_move_inside():
    source = kernel(f"for (int x = 0; x < n; x++)\n{LOOP} out[i * n + x] = 0;")
    finding = only("strided-access", source)
    assert "`n` elements" in finding.message
    assert "line 3" in finding.remedy


def test_one_field_of_a_wide_struct_is_strided():
    before = "typedef struct { float mass, rest[15]; } body_t;"
    source = kernel(f"{LOOP} out[i].mass = 0;", "body_t", before=before)
    assert "array apart" in only("strided-access", source).remedy


@pytest.mark.parametrize(
    "body",
    [
        f"{LOOP} out[i] = in[n - i];",
        f"{LOOP} out[i] = in[2 * i] + in[2 * i + 1];",
        f"{LOOP} {{ float s = in[i * n];\nfor (int j = 0; j < n; j++) out[i * n + j] = s; }}",
        f"float t[4096];\n{LOOP} t[i] = in[i];\n{LOOP} out[i] = t[64 * i];",
    ],
    ids=["backwards", "no gaps", "once a row", "on chip"],
)
def test_strides_that_waste_nothing_are_silent(body):
    assert found("strided-access", kernel(body)) == []


def test_a_gather_leads_to_where_its_index_is_read():
    finding = only("random-access", kernel(f"{LOOP} {{ int j = index[i];\nout[i] = in[j]; }}"))
    assert finding.severity == "info"
    assert finding.notes[0].location.line == finding.location.line - 1


def test_a_small_table_gives_its_size():
    assert "1 KiB" in only("random-access", kernel(f"{LOOP} out[i] = in[index[i] & 255];")).remedy


def test_only_the_gather_of_a_sparse_row_is_random():
    row = "for (int j = index[id]; j < index[id + 1]; j++) s += in[index[j]];"
    source = kernel(f"int id = get_global_id(0); float s = 0;\n{row}\nout[id] = s;")
    assert "`in[index[j]]`" in only("random-access", source).message


def test_an_offset_that_is_read_once_is_not_random():
    assert found("random-access", kernel(f"{LOOP} out[i] = in[index[0] + i];")) == []


def vectors(offset, width=16):
    lanes = f"for (int j = 0; j < {width}; j++) out[16 * i + j] = in[{offset} + {width} * i + j];"
    return kernel(f"{LOOP} {{\n#pragma unroll\n{lanes} }}")


@pytest.mark.parametrize(
    ("source", "cause"),
    [(vectors(3), "12 bytes past"), (vectors("n"), "depends on `n`"), (vectors(0, 3), "no power of two")],
)
def test_an_unaligned_access_names_its_cause(source, cause):
    assert cause in found("unaligned-access", source)[0].message


@pytest.mark.parametrize("offset", [0, 32, "16 * n"])
def test_aligned_offsets_are_silent(offset):
    assert found("unaligned-access", vectors(offset)) == []


def lanes_writing(position):
    lanes = f"#pragma unroll\nfor (int j = 0; j < 8; j++) t[{position}] = in[8 * i + j];"
    return kernel(f"float t[4096];\n#pragma ivdep\n{LOOP} {{\n{lanes} }}\n*out = t[n];")


def test_scattered_writes_are_arbitrated():
    finding = only("local-memory-arbitration", lanes_writing("index[8 * i + j]"))
    assert "8 writes" in finding.message
    assert "more banks will not help" in finding.remedy


def test_writes_side_by_side_are_not():
    assert found("local-memory-arbitration", lanes_writing("8 * i + j")) == []


def registers(length, position):
    shift = f"#pragma unroll\nfor (int j = {length} - 1; j > 0; j--) r[j] = r[j - 1];\nr[0] = in[i];"
    declare = f"float __attribute__((register)) r[{length}] = {{0}};"
    return kernel(f"{declare}\n{LOOP} {{\n{shift}\nout[i] = r[{position}]; }}")


def test_a_run_time_index_into_registers_gives_its_area():
    assert "64 elements takes" in only("dynamic-register-index", registers(64, "index[i]")).message


@pytest.mark.parametrize(("length", "position"), [(64, "63"), (4, "index[i]")])
def test_constant_indices_and_tiny_arrays_are_silent(length, position):
    assert found("dynamic-register-index", registers(length, position)) == []


def test_a_program_pasted_as_one_line_blames_only_the_kernel_that_loads_its_pointers():
    copy = "for (int i = 0; i < 8; i++) y.data[i] = x.data[i];"
    source = (
        f"{LIST} \xa0 kernel void loaded(global list_t *restrict a, global list_t *restrict b) "
        f"{{ list_t x = *a, y = *b; \xa0 {copy} }} \xa0 "
        "kernel void passed(global int *restrict a, global int *restrict b) "
        f"{{ list_t x = {{.data = a}}, y = {{.data = b}}; \xa0 {copy} }}"
    )
    assert only("pointer-in-struct", source).kernel == "loaded"
