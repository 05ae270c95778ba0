"""The baseline for recognition: faster-whisper, with a prompt of fillers and greedy search."""

import json
from collections.abc import Sequence
from pathlib import Path

from tightcut.models.download import ensure_model
from tightcut.models.registry import get_whisper_spec
from tightcut.speech.recognition.whisper import FILLER_PROMPTS

# The arguments are the model's directory, the media, the output, and more options as JSON.
_SCRIPT = """
import json, os, sys
import av, numpy
from faster_whisper import WhisperModel

# faster-whisper's own decoder passes an argument that PyAV no longer accepts.
resampler = av.AudioResampler("flt", "mono", 16000)
container = av.open(sys.argv[2])
frames = (part for frame in container.decode(audio=0) for part in resampler.resample(frame))
samples = numpy.concatenate([frame.to_ndarray()[0] for frame in frames])
segments, _ = WhisperModel(sys.argv[1], "cpu", 0, "int8", os.cpu_count()).transcribe(
    samples, word_timestamps=True, beam_size=1, condition_on_previous_text=False,
    **json.loads(sys.argv[4]),
)
words = [{"text": w.word, "start": w.start, "end": w.end} for s in segments for w in s.words]
open(sys.argv[3], "w").write(json.dumps({"words": words}))
"""


def create_baseline_arguments(
    media_path: Path,
    output_path: Path,
    retry_temperatures: Sequence[float] = (),
    *,
    size: str = "base",
    language: str = "en",
) -> list[object]:
    """Return the arguments with which Python transcribes `media_path` to the JSON `output_path`.

    The Whisper model of `size` is told the `language`, and prompted with its fillers. A segment
    that fails is decoded again at each of `retry_temperatures`. The model is downloaded here if
    necessary, so that the download is not timed.
    """
    model_directory = ensure_model(get_whisper_spec(size))
    options = {
        "language": language,
        "hotwords": FILLER_PROMPTS[language],
        "temperature": retry_temperatures or 0,
    }
    return ["-c", _SCRIPT, model_directory, media_path, output_path, json.dumps(options)]
