"""The product as a user gets it: from a wheel, from a git URL, and as a pre-commit hook."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import pytest_lsp
from lsprotocol import types

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
KERNEL = """\
kernel void scale(global const float *in, global float *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 2.0f * in[i];
}
"""


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session", params=["wheel", "git"])
def loopsight(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    run(sys.executable, "-m", "venv", "venv", cwd=home)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=home)
        (source,) = home.glob("*.whl")
    run(home / "venv/bin/pip", "install", "--no-compile", source, cwd=home)
    return home / "venv/bin/loopsight"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "é k.cl").write_text(KERNEL)
    return tmp_path


def test_the_commands_find_their_data(loopsight, project):
    assert "warning[missing-restrict]" in run(loopsight, "check", cwd=project, status=1)
    assert "restrict" in run(loopsight, "explain", "missing-restrict", cwd=project)
    assert "</html>" in run(loopsight, "report", "é k.cl", "--format", "html", cwd=project)
    run(loopsight, "fix", "--unsafe", "é k.cl", cwd=project)
    assert "warning[unused-parallelism]" in run(loopsight, "check", cwd=project, status=1)
    run(loopsight, "optimize", "--apply", "é k.cl", cwd=project)
    run(loopsight, "check", cwd=project)


def test_the_api_and_the_licence_come_with_it(loopsight, project):
    script = "import importlib.metadata as m, loopsight; report = loopsight.analyse('é k.cl'); "
    script += "print(m.metadata('loopsight')['License-Expression'], report.findings[0].code)"
    assert run(loopsight.with_name("python"), "-c", script, cwd=project) == "MIT missing-restrict\n"


def test_dev_is_quiet_unless_the_installation_fails(tmp_path):
    def dev():
        return subprocess.run(
            [sys.executable, "dev", "loopsight", "--version"], cwd=tmp_path, capture_output=True, text=True
        )

    run("git", "clone", "--quiet", ROOT, ".", cwd=tmp_path)
    done = dev()
    assert (done.stderr, done.stdout.split()[0]) == ("Setting up .venv\n", "loopsight")
    lock = tmp_path / "requirements.lock"
    lock.write_text(re.sub(r"(?m)^pygls==.*", "pygls==1.0.0", lock.read_text()))
    done = dev()
    assert (done.returncode, "pygls" in done.stderr, done.stdout) == (1, True, "")


def test_sarif_is_valid(loopsight, project):
    log = json.loads(run(loopsight, "check", ".", "absent.cl", "--format", "sarif", cwd=project, status=2))
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text(encoding="utf-8"))
    jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
    assert log["runs"][0]["results"][0]["ruleId"] == "missing-restrict"


@pytest.mark.asyncio
async def test_an_editor_gets_a_warning_a_hover_and_a_fix_that_clears_it(loopsight, project):
    config = pytest_lsp.ClientServerConfig([str(loopsight), "server"], server_env=ENVIRONMENT)
    client = await config.start()
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await client.initialize_session(types.InitializeParams(capabilities, root_uri=project.as_uri()))
    uri = (project / "é k.cl").as_uri()
    document = types.TextDocumentIdentifier(uri)

    async def warnings():
        await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        return [each for each in client.diagnostics[uri] if each.severity == types.DiagnosticSeverity.Warning]

    try:
        client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "opencl", 1, KERNEL))
        )
        (warning,) = await warnings()
        hover = await client.text_document_hover_async(types.HoverParams(document, warning.range.start))
        assert "II" in hover.contents.value

        asked = types.CodeActionParams(document, warning.range, types.CodeActionContext([warning]))
        actions = await client.text_document_code_action_async(asked)
        action = next(each for each in actions if "restrict" in each.title)
        action = action if action.edit else await client.code_action_resolve_async(action)
        edits = action.edit.changes[uri] if action.edit.changes else action.edit.document_changes[0].edits
        change = types.TextDocumentContentChangeWholeDocument(applied(edits, KERNEL))
        version = types.VersionedTextDocumentIdentifier(2, uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))
        assert [each.code for each in await warnings()] == ["unused-parallelism"]
    finally:
        await client.shutdown_session()
        await client.stop()


def applied(edits, text):
    lines = text.splitlines(keepends=True)
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = (
            len("".join(lines[: at.line])) + at.character for at in (edit.range.start, edit.range.end)
        )
        text = text[:start] + edit.new_text + text[end:]
    return text


def test_the_pre_commit_hook_stops_a_slow_kernel(project):
    run("git", "init", cwd=project)
    run("git", "add", ".", cwd=project)
    output = run(sys.executable, "-m", "pre_commit", "try-repo", ROOT, cwd=project, status=1)
    assert "warning[missing-restrict]" in output
