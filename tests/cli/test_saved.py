"""The commands that read saved transcripts: `render`, `search` and `evaluate`."""

import json
from pathlib import Path

from rig.written import transcript_of


def save(name, *lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(transcript_of(*lines).render("json"))


def test_a_folder_is_rendered_and_searched_although_one_file_is_broken(command):
    save("saved/a.json", "Die größte", "Brücke.")
    save("saved/deep/b.json", "Another brucke.")
    Path("saved/package.json").write_text("{}")
    assert command("search", "BRUCKE", "saved").stdout.splitlines() == [
        "saved/a.json [00:01:02] Ben: Brücke.",
        "saved/deep/b.json [00:01:01] Ada: Another brucke.",
    ]
    hit = json.loads(command("search", '"GRÖSSTE bru*"', "saved", "--speaker", "ada", "--json").stdout)
    assert (hit["segment_id"], hit["start"]) == (1, 61)
    assert "more than these 1" in command("search", "brucke", "saved", "--limit", 1).stderr
    assert command("render", "saved/a.json", "--format", "srt").stdout.startswith("1\n00:01:0")
    Path("saved/cut.json").write_text('{"text": ')
    assert "cut.json: it is not JSON" in command("render", "saved", "-f", "vtt", "-o", "out", status=1).stderr
    Path("out/a.vtt").write_text("Mine.")
    assert "--overwrite" in command("render", "saved/a.json", "-f", "vtt", "-o", "out", status=1).stderr
    assert (Path("out/a.vtt").read_text(), "Another" in Path("out/deep/b.vtt").read_text()) == ("Mine.", True)


def test_systems_are_scored_on_the_recordings_that_all_have(command):
    Path("truth").mkdir()
    Path("truth/a.txt").write_text("The ferry leaves at twenty.\r\nOK, the ferry is late.", "utf-8-sig")
    Path("truth/B.TXT").write_text("All is well")
    save("one/a.json", "the fairy leaves at 20, okay?", "The fairy is late.")
    save("one/b.wav.json", "All is well.")
    save("one/c.json", "This has no reference.")
    Path("two").mkdir()
    Path("two/a.txt").write_text("The ferry leaves. Okay the ferry is very late")
    alone = command("evaluate", "one", "--references", "truth")
    assert "1 of 3 have no reference, such as c" in alone.stderr
    rows = [line.split() for line in alone.stdout.splitlines()]
    assert ["one", "2", "15.38%", "13", "2", "0", "0"] in rows
    assert ["a", "20.00%", "2", "0.90"] in rows and ["ferry", "fairy", "2"] in rows
    both = command("evaluate", "one", "two", "--references", "truth", "--json").stdout.splitlines()
    assert [(s["wer"], s["deleted"], s["inserted"]) for s in map(json.loads, both)] == [
        (0.2, 0, 0),
        (0.3, 2, 1),
    ]
    command("render", "one", "-o", "one")
    assert (
        "no transcript with a reference" in command("evaluate", "one", "--references", "one", status=1).stderr
    )
    assert "--references" in command("evaluate", "one", status=1).stderr
