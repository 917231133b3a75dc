"""What the gate calls safe gives the original's results in the other builds too."""

from builds import PROVEN
from execution.harness.compare import Variant, compare_all
from fixing import fix_by


def built_with(option, source):
    name, _, value = option.removeprefix("-D").partition("=")
    return f"#define {name} {value or 1}\n{source}"


def test_output_is_unchanged_in_other_builds(tmp_path):
    originals = {}
    for case in PROVEN.values():
        _, text = fix_by(case.rewrite, case.source, defines=case.defines)
        for option in case.others:
            originals[built_with(option, case.source)] = [Variant(built_with(option, text))]
    verdicts = compare_all(originals, tmp_path)
    wrong = [f"{why}\n{variant.source}" for (_, variant), why in verdicts.items() if why]
    assert not wrong, "\n".join(wrong)
    assert len(verdicts) == sum(len(case.others) for case in PROVEN.values())
