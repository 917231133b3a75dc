import pytest

from editors.tools import ALIASED
from server.driver import SYCL_SUM


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "k.cl").write_text(ALIASED)
    (folder / "total.cpp").write_text(SYCL_SUM)
    return folder
