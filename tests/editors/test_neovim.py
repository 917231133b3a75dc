import json
import os
import re
import subprocess
from pathlib import Path

from editors.tools import ALIASED, ROOT, SCRIPTS, program


def test_the_manuals_snippet_gives_a_warning_a_hint_a_hover_and_a_fix(tmp_path):
    manual = (ROOT / "docs/editors.md").read_text(encoding="utf-8")
    (tmp_path / "init.lua").write_text(re.search(r"```lua\n(.*?)```", manual, re.DOTALL)[1])
    source = ALIASED.replace("kernel", "/* é */ kernel").replace("for", "/* 🙂 */ for")
    (tmp_path / "k.cl").write_text(source, encoding="utf-8")
    script = Path(__file__).with_name("session.lua")
    done = subprocess.run(
        [program("nvim"), "--clean", "--headless", "-n", "-u", "init.lua", "-l", script],
        cwd=tmp_path,
        env=os.environ
        | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}", "XDG_STATE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["code"], seen["underlined"]) == ("missing-restrict", "for (int i = 0; i < 1048576; i++)")
    assert any(re.match(r"II \d\d+ ", hint) for hint in seen["hints"])
    assert "Critical path" in seen["hover"]
    assert (tmp_path / "k.cl").read_text(encoding="utf-8") == source.replace("int *", "int *restrict ")
