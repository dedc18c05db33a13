import pytest

from rig.release import RELEASED_COMMIT, check_out
from rig.servers import skip_if_missing


@pytest.fixture(scope="session")
def release(request, tmp_path_factory):
    with skip_if_missing():
        return check_out(getattr(request, "param", RELEASED_COMMIT), tmp_path_factory.mktemp("release"))
