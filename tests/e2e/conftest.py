import subprocess

import pytest
from harness import Rein
from scripted import ScriptedModel


def pytest_addoption(parser):
    parser.addoption("--heavy", action="store_true", help="also fetch a model and outside servers")


def pytest_runtest_setup(item):
    if item.get_closest_marker("heavy") and not item.config.getoption("--heavy"):
        pytest.skip("it needs a model, QEMU or an outside server: use tests/run --all")


@pytest.fixture
def rein(tmp_path):
    return Rein(tmp_path)


@pytest.fixture
def api():
    """The API that `model` speaks. Parametrize `api` to run a test on others."""
    return "chat"


@pytest.fixture
def model(rein, api):
    """A scripted server on loopback, configured as rein's model."""
    with ScriptedModel(api) as server:
        server.attach(rein)
        yield server


@pytest.fixture
def certificate(tmp_path):
    """A certificate for 127.0.0.1, and its key."""
    command = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext "
        "subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*command.split(), "-out", "certificate.pem", "-keyout", "key.pem"],
        cwd=tmp_path,
        check=True,
    )
    return tmp_path / "certificate.pem", tmp_path / "key.pem"
