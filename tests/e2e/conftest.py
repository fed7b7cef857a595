import subprocess

import pytest
from harness import Rein
from scripted import ScriptedModel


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
