import pytest

from rig import media
from rig.processes import Api, environment, stenopool


def test_without_a_key_the_server_binds_only_loopback():
    done = stenopool("serve", "--host", "0.0.0.0", "--port", 0, models="no-such-model")
    assert done.returncode == 1
    assert "Set STENOPOOL_API_KEY" in done.stderr


def test_the_model_flag_overrides_the_setting(tmp_path):
    done = stenopool("serve", "--port", 0, "--model", tmp_path / "absent", models="base", home=tmp_path)
    assert done.returncode == 1
    assert "absent" in done.stderr


def test_a_worker_needs_redis():
    assert "STENOPOOL_REDIS_URL" in stenopool("worker").stderr


@pytest.mark.usefixtures("base")
def test_one_machine_needs_no_servers_and_keeps_jobs_over_a_restart(tmp_path):
    with Api(environment(home=tmp_path / "home", models="base"), tmp_path) as api:
        job = api.submit(media.SAMPLE)
        api.process.terminate()
        assert api.process.wait(60) == 0
        api.start()
        transcript = api.transcript(job)
        assert [segment["text"].split()[0] for segment in transcript["segments"][:3]] == [
            "Good",
            "The",
            "Small",
        ]
        assert [(w["model"], w["device"]) for w in api.get("/v1/workers").json()["data"]] == [("base", "cpu")]
