"""Measure what a part late in a long file costs, and a second run over a folder that is done."""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

import av

import stenopool
from benchmarks.contenders import hardware, print_table
from rig import media
from rig.processes import stenopool as command

_HOURS, _START, _SECONDS, _ROUNDS, _FILES = 9, 8.5 * 3600, 10, 5, 1000


def main() -> None:
    print(f"base on {hardware()}.\n")
    with tempfile.TemporaryDirectory() as folder:
        _parts(Path(folder))
        _second_run(Path(folder))


def _parts(folder: Path) -> None:
    rows = []
    with stenopool.Transcriber("base", language="en") as transcriber:
        for name in ("a.wav", "a.mp3", "a.m4a", "a.ogg", "a.mka", "a.aac"):
            file, times = _long_file(folder / name), []
            for start in [0, _START] * _ROUNDS:
                started = time.perf_counter()
                transcript = transcriber(file, start=start, end=start + _SECONDS)
                times.append(time.perf_counter() - started)
                assert start <= transcript.segments[0].start < start + _SECONDS
            first, late = median(times[::2]), median(times[1::2])
            rows.append([file.suffix, f"{first:.2f}", f"{late:.2f}", f"{late / first:.2f}"])
            file.unlink()
    print_table(["Format", "The first 10 s, s", "10 s of the ninth hour, s", "Ratio"], rows)


def _long_file(path: Path) -> Path:
    """Encode the sample once and repeat its packets, which is far quicker than encoding hours."""
    short = media.write(path.with_stem("short"), media.lines())
    with av.open(short) as source, av.open(path, "w") as target:
        track = source.streams.audio[0]
        stream = target.add_stream_from_template(track)
        packets = [(bytes(packet), packet.duration) for packet in source.demux(track) if packet.duration][:-1]
        position = 0
        while position * track.time_base < _HOURS * 3600:
            for content, duration in packets:
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.duration = stream, track.time_base, duration
                packet.pts = packet.dts = position
                packet.is_keyframe = True
                target.mux_one(packet)
                position += duration
    return path


def _second_run(folder: Path) -> None:
    """The recordings are silent, so the first run is short. The later ones have no model to load."""
    (folder / "in").mkdir()
    clip = media.write(folder / "clip.wav", media.silence(0.2))
    for number in range(_FILES):
        os.link(clip, folder / f"in/{number}.wav")
    run = ["transcribe", folder / "in", "--model", "base", "-o", folder / "out"]
    os.environ["HF_HUB_OFFLINE"] = "1"
    no_models = {"model_cache": folder / "empty"}
    for name, flags, settings in [
        ("First", [], {}),
        ("Second", [], no_models),
        ("New format", ["-f", "srt"], no_models),
    ]:
        started = time.perf_counter()
        done = command(*run, *flags, home=folder / "home", **settings)
        assert done.returncode == 0, done.stderr
        print(f"{name} run: {time.perf_counter() - started:.1f} s. {done.stderr.splitlines()[-1]}")


if __name__ == "__main__":
    main()
