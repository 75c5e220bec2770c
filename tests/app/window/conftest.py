import pytest

from tests.app.window.operator import Operator, use_home


@pytest.fixture
def launch(qtbot, tmp_path, monkeypatch):
    """Opens windows whose settings, log and experiments are all in the test's own folder."""
    use_home(tmp_path / "home", monkeypatch.setenv)
    operators = []

    def open_window(**arguments):
        operators.append(Operator(tmp_path, monkeypatch, **arguments))
        return operators[-1]

    yield open_window
    for operator in operators:
        operator.window.shut_down()
        operator.window.deleteLater()


@pytest.fixture
def operator(launch):
    operator = launch()
    operator.wait_for_live()
    return operator
