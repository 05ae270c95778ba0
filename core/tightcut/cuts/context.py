"""The analyzed recording that cut placement reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.analysis import AudioAnalysis
from tightcut.audio.signal import AudioSignal, FeatureArray
from tightcut.audio.silence import SilenceProfile
from tightcut.cuts.frame_grid import FrameGrid
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.footage import Footage
from tightcut.schema.settings import CuttingSettings
from tightcut.schema.transcript import Word


@dataclass(frozen=True, eq=False)
class CutContext:
    """The frames, audio and settings that determine where cuts are placed.

    Attributes:
        footage: The recording or sequence to cut.
        grid: The frame boundaries of `footage`.
        audio: The speech signal of `footage`.
        silence: The levels of `audio`.
        crosstalk_mask: Where two speakers talk at once, as in `AudioAnalysis`.
        non_speech_powers: The power of each other track, as in `AudioAnalysis`.
        pause_s: The length to which pauses are shortened, or None to keep them.
        silent_action_mode: What to do with a long silence in which the video changes.
    """

    footage: Footage
    grid: FrameGrid
    audio: AudioSignal
    silence: SilenceProfile
    crosstalk_mask: NDArray[np.bool_]
    non_speech_powers: tuple[FeatureArray, ...]
    pause_s: float | None
    silent_action_mode: Literal["keep", "cut", "speed"]

    @classmethod
    def from_analysis(
        cls, analysis: AudioAnalysis, words: Sequence[Word], settings: CuttingSettings
    ) -> "CutContext":
        """Create the context for cutting the footage of `analysis` with `settings`.

        `words` show where the speech is, so their times may be approximate.
        """
        footage = analysis.footage
        silent_action_mode = settings.silent
        if footage.is_sequence and silent_action_mode == "speed":
            silent_action_mode = "keep"  # The clips of an editor's sequence are not retimed.
        return cls(
            footage=footage,
            grid=FrameGrid.from_frame_times(get_footage_frame_times(footage)),
            audio=analysis.speech,
            silence=SilenceProfile.from_audio(analysis.speech, words),
            crosstalk_mask=analysis.crosstalk_mask,
            non_speech_powers=analysis.non_speech_powers,
            pause_s=settings.pause,
            silent_action_mode=silent_action_mode,
        )
