"""Count the cues that break a rule when this release and the last one lay out the same transcripts."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.contenders import PRODUCT, RELEASE, print_table, recordings, run
from rig.release import RELEASED_COMMIT, check_out
from stenopool.formats import Style
from stenopool.formats.cue_rules import violations
from stenopool.formats.cues import Cue
from stenopool.parsing.subtitles import read_cues

_RULES = ("max_cps", "min_gap", "min_duration", "max_duration", "line_width")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files, with references.")
    parser.add_argument("--model", default="parakeet")
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        (saved := Path(scratch, "saved")).mkdir()
        for file, transcript in run(
            PRODUCT, recordings(given.places), given.model, words=True
        ).transcripts.items():
            (saved / f"{file.stem}.json").write_text(json.dumps(transcript))
        pythons = {RELEASE: check_out(RELEASED_COMMIT, f"{scratch}/source").python, PRODUCT: [sys.executable]}
        for name, python in pythons.items():
            render = ["-m", "stenopool_cli", "render", str(saved), "-f", "srt", "-o", f"{scratch}/{name}"]
            subprocess.run([*python, *render], check=True)
            counts: Counter[str] = Counter()
            for file in Path(scratch, name).glob("*.srt"):
                cues = [
                    Cue(cue.start, cue.end, cue.lines, None) for cue in read_cues(file.read_text("utf-8"))
                ]
                counts.update(["cues"] * len(cues) + [one.rule for one in violations(cues, Style().layout)])
            rows.append([name, *(counts[key] for key in ("cues", *_RULES))])
    print_table(["", "Cues", *_RULES], rows)


if __name__ == "__main__":
    main()
