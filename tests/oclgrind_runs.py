"""Runs the kernel `k` in Oclgrind."""

import subprocess


def run(folder, source, global_size, local_size, arguments, *options):
    """All that it prints. Each argument is a line of a simulator file, such as `<size=4 int> 7`."""
    sizes = [" ".join(map(str, (*size, 1, 1)[:3])) for size in (global_size, local_size)]
    (folder / "k.cl").write_text(source)
    (folder / "k.sim").write_text("\n".join(["k.cl", "k", *sizes, *arguments, ""]))
    command = ["oclgrind-kernel", *options, "k.sim"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=120)
    return done.stdout + done.stderr
