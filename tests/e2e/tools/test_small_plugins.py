from datetime import UTC, datetime

import pytest


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2 + 3 * 4", "14"),
        ("-2^2", "-4"),
        ("2**3^2", "512"),
        ("2^-1", "0.5"),
        ("10 - 4 - 3", "3"),
        ("0.1 + 0.2", "0.3"),
        ("123456789 * 987654321", "121932631112635269"),
        ("max(sqrt(16), 7 % 4) * (1 + 1) ", "8"),
        ("round(sin(pi / 2) * 1e3)", "1000"),
        ("-0", "0"),
    ],
)
def test_arithmetic(rein, expression, value):
    assert (
        rein.call("calculator", {"expression": expression}, "-p", "calc")["stdout"] == value + "\n"
    )


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("1 / 0", "division by zero"),
        ("2 +", "expected a number at column 4"),
        ("(1", "expected `)`"),
        ("1 2", "expected an operator"),
        ("sqrt(-1)", "undefined"),
        ("9^9^9", "out of range"),
        ("system(1)", "unknown name"),
        pytest.param("(" * 50_000, "nested", id="deep"),
    ],
)
def test_bad_arithmetic(rein, expression, fault):
    assert (
        fault
        in rein.call("calculator", {"expression": expression}, "-p", "calc", status=1)["error"]
    )


def test_the_time(rein):
    before = datetime.now(UTC).replace(microsecond=0)
    told = datetime.fromisoformat(rein.call("get_time", {}, "-p", "time")["stdout"].split()[-1])
    assert before <= told <= datetime.now(UTC)
