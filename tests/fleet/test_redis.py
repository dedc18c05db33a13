"""Redis with TLS, behind Sentinel, as a cluster, and down."""

import pytest

from rig import media
from rig.processes import Fleet, stenopool
from rig.servers import Redis, Sentinel, certificate, eventually, free_port, skip_if_missing
from stenopool.errors import StenopoolError
from stenopool.ledger.queries.waiting import REDIS_DOWN
from stenopool.pipeline.broker import check_redis
from stenopool.settings import Settings


@pytest.fixture
def clip(tmp_path):
    return media.write(tmp_path / "clip.wav", media.lines(0, 1))


@pytest.fixture
def secure_redis(tmp_path):
    with skip_if_missing():
        port, (authority, key) = free_port(), certificate(tmp_path)
        flags = ("--tls-port", port, "--tls-cert-file", authority, "--tls-key-file", key)
        with Redis(*flags, "--tls-auth-clients", "no") as server:
            server.secure_url, server.authority = f"rediss://localhost:{port}/0", authority
            yield server


def takes_tickets_from(server):
    """Say whether a worker has waited on this server for a ticket, and one was put there."""
    return {"cmdstat_brpop", "cmdstat_lpush"} <= server.client.info("commandstats").keys()


def test_a_certificate_is_verified_unless_the_address_says_not_to(secure_redis):
    url, authority = secure_redis.secure_url, secure_redis.authority
    by_number = url.replace("localhost", "127.0.0.1")
    for refused in (Settings(redis_url=url), Settings(redis_url=by_number, redis_ca_file=authority)):
        with pytest.raises(Exception, match="certificate verify failed"):
            check_redis(refused)
    check_redis(Settings(redis_url=url, redis_ca_file=authority))
    for query in ("ssl_cert_reqs=CERT_NONE", "ssl_cert_reqs=none", f"ssl_ca_certs={authority}"):
        check_redis(Settings(redis_url=f"{url}?{query}"))
    with pytest.raises(StenopoolError, match="ssl_cert_reqs must be one of"):
        check_redis(Settings(redis_url=f"{url}?ssl_cert_reqs=maybe"))


def test_a_fleet_works_over_tls(secure_redis, postgres, s3, tmp_path, clip):
    tls = {"redis_url": secure_redis.secure_url, "redis_ca_file": secure_redis.authority}
    with Fleet(postgres, secure_redis, s3, tmp_path, **tls) as fleet:
        (worker,) = fleet.add_workers(1)
        assert fleet.api.transcript(fleet.api.submit(clip))["segments"]
        assert (
            takes_tickets_from(secure_redis) and "ticket_not_sent" not in worker.log + fleet.api.process.log
        )


def test_a_fleet_follows_sentinel_to_a_new_primary(redis, postgres, s3, tmp_path, clip):
    with (
        Redis(password="p@ss") as primary,
        Redis(
            "--replicaof",
            "127.0.0.1",
            primary.port,
            "--masterauth",
            "p@ss",
            "--dir",
            tmp_path,
            password="p@ss",
        ) as replica,
        Sentinel(primary, tmp_path, "p@ss") as sentinel,
        Sentinel(primary, tmp_path, "p@ss") as absent,
    ):
        absent.stop()
        url = f"sentinel://:p%40ss@127.0.0.1:{absent.port};sentinel://127.0.0.1:{sentinel.port}/2"
        url += "?master_name=queue&sentinel_password=watcher"
        with Fleet(postgres, primary, s3, tmp_path, redis_url=url) as fleet:
            fleet.add_workers(1)
            assert fleet.api.transcript(fleet.api.submit(clip))["segments"] and takes_tickets_from(primary)
            eventually(
                lambda: [
                    r for r in sentinel.client.sentinel_slaves("queue") if r["master-link-status"] == "ok"
                ]
            )
            primary.stop()
            assert fleet.api.transcript(fleet.api.submit(clip))["segments"]
            eventually(
                lambda: fleet.api.submit(clip) and "cmdstat_brpop" in replica.client.info("commandstats")
            )
            eventually(lambda: "stenopool_redis_up 1" in fleet.api.get("/metrics").text)
            assert list(replica.client.info("keyspace")) == ["db2"]
    with pytest.raises(StenopoolError, match="master_name"):
        check_redis(Settings(redis_url="sentinel://127.0.0.1"))


def test_a_cluster_is_refused_by_doctor_and_by_a_worker(redis, tmp_path):
    with Redis("--cluster-enabled", "yes", "--cluster-port", free_port(), "--dir", tmp_path) as cluster:
        doctor, worker = (
            stenopool(name, redis_url=cluster.url, models="absent/model") for name in ("doctor", "worker")
        )
    assert "FAILED Redis     STENOPOOL_REDIS_URL is a Redis Cluster" in doctor.stdout
    assert worker.returncode and "is a Redis Cluster" in worker.stderr and "Traceback" not in worker.stderr


def test_without_redis_jobs_and_batches_say_so_and_workers_work_on(redis, postgres, s3, tmp_path, clip):
    with Redis() as own, Fleet(postgres, own, s3, tmp_path) as fleet:
        own.stop()
        job = fleet.api.submit(fleet.put(clip))
        batch = fleet.api.post("/v1/batches", json={"prefix": f"s3://{fleet.sources}/"}).headers["location"]
        eventually(lambda: REDIS_DOWN in fleet.api.read(job)["waiting_for"])
        assert REDIS_DOWN in fleet.api.get(batch).json()["waiting_for"]
        assert "stenopool_redis_up 0" in fleet.api.get("/metrics").text
        fleet.add_workers(1)
        assert fleet.api.transcript(job)["segments"]
        eventually(lambda: fleet.api.get(batch).json()["state"] == "succeeded")
