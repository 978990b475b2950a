import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

pytest_plugins = ["tests.support.side_by_side"]

# The tests start hundreds of Python processes. None should compile the package afresh, as it would
# in many containers, or spin up threads for linear algebra.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are loaded. That follows from which
# files a worker was dealt, and so from timing, and the examples would differ from run to run.
providers._get_local_constants = providers.Constants


@pytest.fixture(scope="session")
def test_data():
    """Real speech, noise and caption files, which are not part of the project."""
    folder = os.environ.get("CAPTIONBENCH_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CAPTIONBENCH_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Word times that an earlier version cached must not make a test pass."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPTIONBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
