from pathlib import PurePosixPath

from hypothesis import given
from hypothesis import strategies as st

from stenopool_cli.transcribe.inputs import gather

NAMES = st.sampled_from(["call", "Call", "call.wav", "call-2", "café", "cafe\u0301", "..", "a"])
PATHS = st.builds(
    lambda parts, end: "/".join(parts) + end,
    st.lists(NAMES, min_size=1, max_size=3),
    st.sampled_from([".wav", ".mp3"]),
)


@given(st.lists(PATHS, max_size=8, unique=True))
def test_every_recording_has_an_output_of_its_own_inside_the_folder(keys):
    inputs = gather([f"s3://bucket/{key}" for key in keys])
    stems = [entry.stem.casefold().replace("e\u0301", "é") for entry in inputs]
    assert len(set(stems)) == len(keys)
    assert not any(".." in PurePosixPath(f"{stem}.txt").parts or stem.startswith("/") for stem in stems)


def test_an_address_is_named_without_its_secrets():
    (entry,) = gather(["https://me:secret@files.example/calls/one%20two.mp3?signature=secret"])
    assert (entry.name, entry.stem) == ("one two.mp3", "one two")


def test_a_file_named_twice_is_transcribed_once(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "._a.wav").touch()
    assert [entry.stem for entry in gather([str(tmp_path), f"{tmp_path}/./a.wav"])] == ["a"]
