"""This module runs sherpa-onnx on the product's own two models, on one thread and at its defaults."""

from collections.abc import Mapping
from pathlib import Path

import onnx
import sherpa_onnx

from rig.panel import Turn
from stenopool_worker.audio.samples import Audio

# It reads these facts from the graphs, and only its own exports have them.
_SEGMENTATION = {"sample_rate": 16000, "window_size": 160000, "num_speakers": 3, "num_classes": 7}
_SEGMENTATION |= {"receptive_field_size": 991, "receptive_field_shift": 270, "powerset_max_classes": 2}
_EMBEDDING = {"framework": "3d-speaker", "language": "Chinese-English", "sample_rate": 16000}
_EMBEDDING |= {"output_dim": 192, "normalize_samples": 1, "feature_normalize_type": "global-mean"}


class SherpaOnnx:
    def __init__(self, segmentation: Path, embedding: Path, scratch: Path) -> None:
        pyannote = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(
            _with_metadata(segmentation, _SEGMENTATION, scratch / "segmentation.onnx")
        )
        config = sherpa_onnx.OfflineSpeakerDiarizationConfig(
            sherpa_onnx.OfflineSpeakerSegmentationModelConfig(pyannote),
            sherpa_onnx.SpeakerEmbeddingExtractorConfig(
                _with_metadata(embedding, _EMBEDDING, scratch / "embedding.onnx")
            ),
            sherpa_onnx.FastClusteringConfig(),
        )
        self._diarization = sherpa_onnx.OfflineSpeakerDiarization(config)

    def __call__(self, audio: Audio) -> list[Turn]:
        found = self._diarization.process(audio).sort_by_start_time()
        return [Turn(turn.start, turn.end, str(turn.speaker)) for turn in found]


def _with_metadata(source: Path, metadata: Mapping[str, object], target: Path) -> str:
    model = onnx.load(source)
    onnx.helper.set_model_props(model, {name: str(value) for name, value in metadata.items()})
    onnx.save(model, target)
    return str(target)
