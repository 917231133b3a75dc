import itertools
from operator import itemgetter

import pytest
from pytest_lsp import client_capabilities

from server.driver import Editor

_numbers = itertools.count()


def modern_capabilities():
    capabilities = client_capabilities("neovim@v0.11.0")
    capabilities.workspace.workspace_edit.document_changes = True
    capabilities.text_document.code_action.disabled_support = True
    capabilities.text_document.publish_diagnostics.code_description_support = True
    capabilities.text_document.publish_diagnostics.related_information = True
    return capabilities


@pytest.fixture(scope="session")
def running_editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("project"), modern_capabilities())
    yield editor
    assert editor.quit() == 0


@pytest.fixture
def editor(running_editor, capfd, request):
    """One server serves all tests, each in a workspace of its own. None may log a fault."""
    editor = running_editor
    editor.move_to(editor.root / f"my café {next(_numbers)}")
    yield editor
    for name in list(editor.texts):
        editor.close(name)
    editor.configure()
    editor.answer = itemgetter(0)
    assert not any(editor.client.diagnostics.values())
    log = capfd.readouterr().err
    if "Traceback" in log and "malformed" not in request.node.name:
        pytest.fail(log[log.index("Traceback") :].partition(" ERROR ")[0], pytrace=False)


@pytest.fixture
def start_editor(tmp_path):
    started = []

    def start(*arguments, **keywords):
        started.append(Editor(tmp_path, *arguments, **keywords))
        return started[-1]

    yield start
    assert [editor.quit() for editor in started] == [0] * len(started)
