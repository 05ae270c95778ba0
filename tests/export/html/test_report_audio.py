import io

import av
import numpy as np

from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.export.html.report_audio import encode_report_audio

DURATION_S = 130  # The encoder works in chunks of 60 s.
OPUS_SAMPLE_RATE_HZ = 48_000


def test_encode_report_audio_of_several_chunks_is_small_and_continuous():
    times_s = np.arange(DURATION_S * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    is_audible = (times_s > 1) & (times_s < DURATION_S - 1)
    tone = np.where(is_audible, 0.3 * np.sin(2 * np.pi * 220 * times_s), 0)

    data = encode_report_audio(AudioSignal([tone.astype(np.float32)]), DURATION_S)

    assert len(data) < DURATION_S * 2500
    with av.open(io.BytesIO(data)) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    samples = samples[:: OPUS_SAMPLE_RATE_HZ // SAMPLE_RATE_HZ]
    window_errors = (samples[: len(tone)] - tone).reshape(-1, SAMPLE_RATE_HZ // 50).std(axis=1)
    assert window_errors.max() < 0.3 * tone.std()
