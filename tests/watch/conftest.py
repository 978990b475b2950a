import pytest

from captionbench.scenarios.suites import load_suite
from tests.support.on_air import OnAir


@pytest.fixture(scope="session")
def demo():
    return OnAir.of(load_suite("demo").clips, tail_s=3)
