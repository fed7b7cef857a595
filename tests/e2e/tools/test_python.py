import pytest
from harness import of_type
from scripted import call, say


@pytest.fixture
def cells(rein, model):
    def run(*codes):
        model.script(*(call("execute_code", code=code) for code in codes), say("ok"))
        return of_type(rein.events("-y", "-p", "python", "go"), "tool_result")

    return run


def test_state_values_tracebacks_and_children(cells):
    results = cells(
        "x = 6",
        "print('a'); x * 7",
        "def f():\n    return 1 / 0\nf()",
        "import os; _ = os.system('echo child')",
        "input()",
        "x",
    )
    assert [result["ok"] for result in results] == [True, True, False, True, False, True]
    assert [result.get("stdout") for result in results] == [
        None,
        "a\n42\n",
        None,
        "child\n",
        None,
        "6\n",
    ]
    assert "ZeroDivisionError" in str(results[2]) and "return 1 / 0" in str(results[2])


def test_a_timeout_keeps_the_state_where_it_can(rein, cells):
    rein.configure(limits={"tool_seconds": 2})
    _, loop, kept, stuck, lost = cells("x = 1", "while True: pass", "x", "sum(range(10**12))", "x")
    assert "timed out" in loop["error"] and kept["stdout"] == "1\n"
    assert "lost" in str(stuck) and "NameError" in str(lost)


def test_an_interpreter_that_dies_starts_again(cells):
    died, after = cells("import os; os._exit(3)", "1 + 1")
    assert "lost" in str(died) and after["stdout"] == "2\n"


def test_a_figure_comes_back_as_an_image(cells, model):
    [result] = cells("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()")
    assert result["ok"] and model.requests[1].last.images[0].startswith(b"\x89PNG")


def test_the_interpreter_is_a_setting(rein):
    rein.configure(plugins={"python": {"settings": {"interpreter": "python-absent"}}})
    assert (
        "python-absent"
        in rein.call("execute_code", {"code": "1"}, "-p", "python", status=1)["error"]
    )
