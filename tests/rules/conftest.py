import pytest


@pytest.fixture(autouse=True)
def no_rule_raises(caplog):
    """A rule that raises is only logged, which would pass for silence."""
    yield
    assert [record.exc_text for record in caplog.get_records("call")] == []
