"""Runs the OpenCL programs in the `.job` files of its folder on the emulator."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl

ADDRESS = "__kernel void address(__global char *p, __global ulong *out) { *out = (ulong)p; }"


def address_of(queue, finder, buffer):
    found = np.zeros(1, "u8")
    out = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, 8)
    finder(queue, (1,), None, buffer, out)
    cl.enqueue_copy(queue, found, out)
    return found


def run(program, queues, finder, contents, pointers, launches):
    """Each kernel has a queue of its own, as those joined by channels must run together."""
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = {name: cl.Buffer(program.context, flags, hostbuf=data) for name, data in contents.items()}
    for name, offset, target in pointers:
        cl.enqueue_copy(
            queues[0], buffers[name], address_of(queues[0], finder, buffers[target]), dst_offset=offset
        )
    for queue, (name, arguments, size, group) in zip(queues, launches, strict=False):
        values = [buffers[each] if isinstance(each, str) else each for each in arguments]
        if all(size):
            cl.Kernel(program, name)(queue, size, group, *values)
        queue.flush()
    for queue in queues:
        queue.finish()
    results = {name: np.empty_like(data) for name, data in contents.items()}
    for name, result in results.items():
        cl.enqueue_copy(queues[0], result, buffers[name])
    return results


def main():
    warnings.simplefilter("ignore")
    (platform,) = (each for each in cl.get_platforms() if "FPGA Emulation" in each.name)
    context = cl.Context(platform.get_devices())
    queues = [cl.CommandQueue(context) for _ in range(4)]
    finder = cl.Kernel(cl.Program(context, ADDRESS).build(), "address")
    for job in sorted(Path().glob("*.job")):
        source, runs = pickle.loads(job.read_bytes())
        try:
            program = cl.Program(context, source).build()
            results = [run(program, queues, finder, *each) for each in runs]
        except cl.Error as error:
            results = str(error)
        job.with_suffix(".result").write_bytes(pickle.dumps(results))
        job.unlink()


main()
