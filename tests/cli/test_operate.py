"""Keys, tenants and batches from the command."""

import re

from rig import media
from rig.processes import stenopool


def test_keys_and_tenants_are_managed_without_a_server(tmp_path):
    def run(*words):
        return stenopool(*words, home=tmp_path)

    assert "--tenant" in run("keys", "create").stderr
    key = run("keys", "create", "--tenant", " Sales ", "--label", "[bold]CRM").stdout.strip()
    listed = run("keys").stdout
    assert key not in listed and re.search(rf"sales +…{re.escape(key[-4:])} .*\[bold\]CRM", listed)
    assert run("keys", "revoke", re.search(r"key_\w+", listed)[0]).returncode == 0
    run("tenants", "set", "sales", "--source-buckets", "calls/a, calls/b", "--max-queued-jobs", 5)
    shown = run("tenants", "set", "sales", "--max-queued-jobs", "none", "--max-priority", 0).stdout
    assert re.search("Source buckets +calls/a, calls/b\n.*\nMax priority +0\nMax queued jobs +none", shown)


def test_batches_are_listed_shown_reported_and_steered(idle_fleet):
    def batches(*words):
        return stenopool("batches", *words, "--server", idle_fleet.api.url).stdout

    batch = idle_fleet.manual_worker.listed("ab")
    idle_fleet.manual_worker.succeed_next(), idle_fleet.manual_worker.fail_next()
    assert re.search(rf"{batch} +failed +100% +2 +1", batches())
    assert "1 with unreadable_media, such as: It is text." in batches("show", batch)
    assert batches("report", batch).splitlines()[2].startswith('"s3://calls/b","failed"')
    assert [batches(action, batch).split()[1] for action in ("retry", "cancel", "delete")] == [
        "queued",
        "cancelled",
        "deleted",
    ]


def test_a_prefix_needs_no_server_but_an_export_does(base, s3, tmp_path):
    bucket = s3.new_bucket()
    for key in ("in/a/talk.wav", "in/skip.wav", "in/notes.txt"):
        s3.client.upload_file(media.write(tmp_path / "talk.wav", media.lines(1, 2)), bucket, key)
    command = ["transcribe", f"s3://{bucket}/in/", "--exclude", "skip*", "-f", "text"]
    assert "need --server" in stenopool(*command, "--output", f"s3://{bucket}/out").stderr
    assert stenopool(*command, "-o", tmp_path / "out", models="base").returncode == 0
    assert [file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.txt")] == ["out/a/talk.txt"]


def test_a_manifests_bad_row_is_named(live_api, tmp_path):
    (tmp_path / "list.csv").write_text("Source;Language\nhttps://files.example/a.mp3;Klingon\n")
    done = stenopool(
        "transcribe", "--manifest", tmp_path / "list.csv", server=live_api.url, api_key=live_api.key
    )
    assert done.returncode == 1 and "Line 2: language" in done.stderr


def test_a_manifest_again_retries_only_its_failures_and_keeps_the_names(base, new_fleet, tmp_path):
    fleet = new_fleet(models="base")
    fleet.add_workers(1)
    second = fleet.put(media.write(tmp_path / "call.wav", media.lines(1, 2)))
    (tmp_path / "list.txt").write_text(f"s3://{fleet.sources}/call.flac\n{second}\n")
    command = ["transcribe", "--manifest", "list.txt", "-o", "out", "-f", "text", "--server", fleet.api.url]
    assert stenopool(*command, cwd=tmp_path, home=tmp_path).returncode == 1
    assert [file.name for file in tmp_path.glob("out/[!.]*")] == ["call.wav.txt"]
    fleet.put(media.write(tmp_path / "call.flac", media.lines(0, 1)))
    assert stenopool(*command, cwd=tmp_path, home=tmp_path).returncode == 0
    assert "weekly" in (tmp_path / "out/call.txt").read_text() and fleet.query(
        "SELECT count(*) FROM jobs"
    ) == [(2,)]
