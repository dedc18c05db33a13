import pytest

from tests.rig.release import RELEASED_COMMIT, check_out
from tests.rig.servers import or_skip


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    with or_skip():
        return check_out(RELEASED_COMMIT, tmp_path_factory.mktemp("release"))
