"""faster-whisper as a whole process, to compare with. It writes NAME.json in the product's shape."""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from faster_whisper import BatchedInferencePipeline, WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor

from stenopool.settings import read_settings
from stenopool_worker.engines.cuda.driver import list_cards
from stenopool_worker.engines.cuda.runtimes import prepare_ctranslate2
from stenopool_worker.engines.device import usable_cores

KINDS = {
    "sequential": "WhisperModel.transcribe at its defaults",
    "default": "the batched pipeline at its defaults, which include beam 5",
    "tuned": "the batched pipeline, greedy, with a replica per core and files in parallel",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", required=True, help="A folder in CTranslate2's format.")
    parser.add_argument("--words", action="store_true")
    parser.add_argument("--output-dir", required=True, type=Path)
    given = parser.parse_args()
    cores, tuned = usable_cores(), given.kind == "tuned"
    if cards := list_cards() if read_settings().device != "cpu" else []:
        prepare_ctranslate2(cards[0])
    replicas = cores if tuned and not cards else 1
    model = WhisperModel(
        given.model,
        "cuda" if cards else "cpu",
        compute_type="float16" if cards else "int8",
        cpu_threads=cores // replicas,
        num_workers=replicas,
    )
    model.feature_extractor = FeatureExtractor(feature_size=model.model.n_mels)

    def transcribe(file: Path) -> None:
        pipeline = model if given.kind == "sequential" else BatchedInferencePipeline(model)
        segments, info = pipeline.transcribe(
            str(file), beam_size=1 if tuned else 5, word_timestamps=given.words
        )
        result = _transcript(list(segments), info)
        (given.output_dir / f"{file.stem}.json").write_text(json.dumps(result))

    given.output_dir.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(replicas) as pool:
        # The largest first, so that no core idles long at the end.
        list(pool.map(transcribe, sorted(given.files, key=lambda file: -file.stat().st_size)))


def _transcript(segments: list[Any], info: Any) -> dict[str, Any]:
    return {
        "text": "".join(segment.text for segment in segments),
        "language": info.language,
        "duration": info.duration,
        "warnings": [],
        "segments": [
            {
                "start": segment.start,
                "end": segment.end,
                "words": [{"word": w.word, "start": w.start, "end": w.end} for w in segment.words or []],
            }
            for segment in segments
        ],
    }


if __name__ == "__main__":
    main()
