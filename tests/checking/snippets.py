"""Small OpenCL programs, each with the verdict of Intel's emulator, which `.ci/execution` confirms.

A line that starts with `@` stands at file scope, and any other in the body of a kernel.
"""

from pathlib import Path

_HEAD = """#pragma OPENCL EXTENSION cl_intel_channels : enable
typedef struct { int a; float b[2]; } pair;
struct node { int value; const int fixed; };
enum colour { RED, GREEN };
channel int pipe_in, lanes[4];
constant int table[4] = {1, 2, 3, 4};
int twice(int x) { return 2 * x; }
void fill(global float *to) { *to = 0; }
void own(int *to) { *to = 0; }
"""
_KERNEL = """\
kernel void probe(global float *g, global const float *c, local float *l, constant float *k, int n) {
int i = 0, a[4], *p = a; float f = 0; float4 v = 0; int4 w = 0; pair s;
struct node t = {1, 2}; double d = 0;
"""


def program(snippet):
    if snippet.startswith("@"):
        return f"{_HEAD}{_KERNEL}}}\n{snippet[1:]}\n".replace("\\n ", "\n")
    return f"{_HEAD}{_KERNEL}{snippet}\n}}\n".replace("\\n ", "\n")


def snippets(verdict):
    return Path(__file__).with_name(f"{verdict}.txt").read_text().splitlines()
