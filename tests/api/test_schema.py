import subprocess
import sys
from pathlib import Path

from rig import media

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_schemathesis_finds_no_server_error_and_no_mismatch(live_api, tmp_path):
    talk = media.write(tmp_path / "talk.wav", media.lines(0, 1))
    job = live_api.ended(live_api.submit(talk))["id"]
    # Reads get a real job, so that more than a 404 is checked.
    real = f'[[operations]]\ninclude-method = "GET"\nparameters = {{ "path.job_id" = "{job}" }}\n'
    # An error for a request like Bazarr's has no body, by design.
    not_bazarr = '[[operations]]\ninclude-path = "/asr"\nparameters = { "query.output" = "vtt" }\n'
    (tmp_path / "schemathesis.toml").write_text(real + not_bazarr)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{live_api.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {live_api.key}", "--checks", ",".join(CHECKS)]
    command += ["--phases", "coverage,fuzzing", "--max-examples", "25", "--seed", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
