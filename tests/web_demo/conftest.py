import pytest

from sdk import HeadPoseEstimator
from tests.web_demo.serving import running
from web_demo.access import Access


@pytest.fixture(scope="module")
def url():
    with running() as demo:
        yield demo.urls[0]


@pytest.fixture(scope="session")
def estimator():
    return HeadPoseEstimator()


@pytest.fixture
def as_if_public(monkeypatch):
    """The rules of a public address, on a server that still listens on loopback."""
    of = Access.of
    monkeypatch.setattr(Access, "of", lambda _bound, names: of("192.0.2.1", names))
