"""Short ways to write kernels, alone or joined by a channel, and to time them."""

from support import analyse_text

CHANNELS = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n"
FENCE = "mem_fence(CLK_CHANNEL_MEM_FENCE);"
WRITE_ALL = "for (int i = 0; i < n; i++) write_channel_intel(c, in[i]);"
READ_ALL = "for (int i = 0; i < n; i++) out[i] = read_channel_intel(c);"
BURSTS = "for (int i = 0; i < n; i++) if (i % 1024 < 256) write_channel_intel(c, in[i]);"
EVERY_FOURTH = (
    "int v = 0; for (int i = 0; i < n; i++) { if (i % 4 == 0) v = read_channel_intel(c); out[i] = v; }"
)


def analyse(source, name="k.cl", *, params=None, banks=None, **settings):
    tables = {"params": tuple((params or {}).items()), "banks": tuple((banks or {}).items())}
    analysis = analyse_text(source, name, **tables, **settings)
    assert not analysis.design.gaps
    return analysis


def kernel(body, attributes=""):
    """Its body starts in line 2."""
    buffers = "global const float *restrict a, global const float *restrict b, global float *restrict c"
    return (
        f"{attributes} kernel void k({buffers}, global const int *restrict ix, int n, int m) {{\n{body}\n}}"
    )


def timed(body, attributes="", **settings):
    (timing,) = analyse(kernel(body, attributes), **settings).timing.kernels
    return timing


def pair(writer=WRITE_ALL, reader=READ_ALL, depth=0, element="int"):
    """`source` in line 3 writes the channel `c`, and `sink` in line 4 reads it."""
    return (
        f"{CHANNELS}channel {element} c __attribute__((depth({depth})));\n"
        f"kernel void source(global const {element} *restrict in, int n, int m) {{ {writer} }}\n"
        f"kernel void sink(global {element} *restrict out, global const int *restrict ix, int n, int m)"
        f" {{ {reader} }}\n"
    )


def through_stages(body, reads="n"):
    """Four copies of the autorun kernel `stage` between `source` and `sink`."""
    return f"""{CHANNELS}channel float c[5];
        kernel void source(global const float *restrict in, int n) {{
            for (int i = 0; i < n; i++) write_channel_intel(c[0], in[i]);
        }}
        __attribute__((max_global_work_dim(0), autorun, num_compute_units(4)))
        kernel void stage() {{ int id = get_compute_id(0); {body} }}
        kernel void sink(global float *restrict out, int n) {{
            for (int i = 0; i < {reads}; i++) out[i] = read_channel_intel(c[4]);
        }}"""
