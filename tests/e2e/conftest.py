import pytest
from harness import Rein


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
    from scripted import ScriptedModel

    with ScriptedModel(api) as server:
        server.attach(rein)
        yield server
