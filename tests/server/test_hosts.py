"""The editor finds a kernel's host program, and follows its edits."""

from hosts.reading import KERNELS, host_text

HOST = host_text(
    "for (int i = 0; i < 1000; i++) { IN(a, x, 1 << 22); SECOND(4096); FIRST(77000); OUT(a, x, 1 << 22); }"
)


def test_an_edit_of_the_host_refreshes_the_kernel(editor):
    editor.save("host/main.c", HOST)
    editor.open("device/k.cl", KERNELS)
    assert "77,000" in editor.hover("device/k.cl", "for")
    editor.open("host/main.c")
    editor.replace("host/main.c", "77000", "33000")
    assert "33,000" in editor.hover("device/k.cl", "for")


def test_the_host_shows_its_own_findings_with_no_kernel_open(editor):
    editor.save("device/k.cl", KERNELS)
    editor.save("host/main.c", HOST)
    editor.open("host/main.c")
    assert set(editor.codes("host/main.c")) == {"redundant-transfer"}


def test_an_empty_setting_leaves_the_host_out(editor):
    editor.save("host/main.c", HOST)
    editor.save("loopsight.toml", "host-files = []\n")
    editor.open("device/k.cl", KERNELS)
    assert "77,000" not in editor.hover("device/k.cl", "for")


def test_so_does_an_empty_setting_of_the_editors(editor):
    editor.save("host/main.c", HOST)
    editor.configure(**{"host-files": []})
    editor.open("device/k.cl", KERNELS)
    assert "77,000" not in editor.hover("device/k.cl", "for")
