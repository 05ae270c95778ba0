"""Access to a plan's media during a review: its audio, its waveform and its proxy video."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from tightcut.audio.analysis import AudioAnalysis, load_audio_analysis
from tightcut.audio.signal import AudioSignal
from tightcut.audio.wav_stream import WavStream
from tightcut.cuts.context import CutContext
from tightcut.cuts.frame_grid import FrameGrid
from tightcut.cuts.placement import create_manual_cut
from tightcut.errors import InvalidMediaError, MissingMediaError, TightcutError
from tightcut.export.composition import create_composition
from tightcut.export.html.view import (
    NO_MEDIA_MESSAGE,
    MediaView,
    build_media_view,
    compute_waveform_peaks,
)
from tightcut.export.proxy import get_proxy_cache_path, write_proxy
from tightcut.export.writers import validate_source_files
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.settings import Settings
from tightcut.service.jobs import Job, JobStatus, ThreadJob
from tightcut.support import progress
from tightcut.support.cache import is_cache_enabled, register_cached_media, reuse_cached_media
from tightcut.support.temporary_files import create_temporary_directory


class Playback:
    """The media of `plan`, whose audio starts to load in the background with these `settings`.

    Attributes:
        footage: The plan's footage, or None if it has none or its files are missing or changed.
        frame_grid: The frame boundaries to which cuts are snapped.
    """

    def __init__(self, plan: Plan, settings: Settings) -> None:
        self._settings = settings
        self.footage: Footage | None = None
        self._media_error_message = NO_MEDIA_MESSAGE
        if plan.footage:
            try:
                validate_source_files(plan.footage)
            except TightcutError as error:
                self._media_error_message = str(error)
            else:
                self.footage = plan.footage

        # Later changes to the plan are ignored here, so that the proxy's cache path is stable.
        self._composition = create_composition(plan)
        frame_times = self._composition.time_map.frame_times
        self._duration_s = float(frame_times.duration)
        if self.footage:
            frame_times = get_footage_frame_times(self.footage)
        self.frame_grid = FrameGrid.from_frame_times(frame_times)

        self._cut_context: CutContext | None = None
        self._audio_job = ThreadJob(self._load_audio_analysis)
        self._cut_context_job = ThreadJob(lambda: self._prepare_cut_context(plan))
        self._proxy_job: Job[None] | None = None
        self._proxy_lock = threading.Lock()
        self._exit_stack = ExitStack()
        self._temporary_directory = None  # It holds the proxy if the cache is disabled.
        if not is_cache_enabled():
            self._temporary_directory = self._exit_stack.enter_context(create_temporary_directory())

    def get_media_view(self) -> MediaView:
        """Return how the media can be played, or why it cannot."""
        if self.footage is None:
            return MediaView(error_message=self._media_error_message)
        return build_media_view(self.footage)

    def get_source_path(self) -> Path:
        """Return the path of the main source file."""
        return self._require_footage().main_path

    def wait_for_cut_context(self) -> CutContext | None:
        """Block until the audio has loaded, and return the context for placing cuts in it.

        Return None if there is no audio, in which case cuts lie on word boundaries.
        """
        self._cut_context_job.wait_until_finished()
        return self._cut_context

    def get_waveform_peaks(self) -> bytes:
        """Block until the audio has loaded, and return its peaks, which are empty without media."""
        status = self._audio_job.wait_until_finished()
        if error := status.error:
            raise InvalidMediaError(f"There is no waveform. {error.message}", hint=error.hint)
        return compute_waveform_peaks(status.result.speech) if status.result else b""

    def open_wav_stream(self) -> WavStream:
        """Block until the audio has loaded, and return a WAV file of it, or of silence."""
        analysis = self._audio_job.wait_until_finished().result
        audio = analysis.speech if analysis else AudioSignal(())
        return WavStream(audio, self._duration_s)

    def get_proxy_path(self) -> Path:
        """Return the path of the proxy video, whether or not it exists."""
        self._require_footage()
        if self._temporary_directory:
            return self._temporary_directory / "proxy.mp4"
        return get_proxy_cache_path(self._composition, self._settings.transcription.track)

    def ensure_proxy(self, *, should_retry: bool) -> JobStatus[None]:
        """Start to render the proxy if that is needed, and return the status of the job.

        A proxy that was deleted from the cache is rendered again. A job that failed is restarted
        only if `should_retry`, so that a caller who polls for progress receives its error.
        """
        with self._proxy_lock:
            if self._proxy_job is None or self._needs_restart(self._proxy_job, should_retry):
                self._proxy_job = ThreadJob(self._render_proxy)
            return self._proxy_job.get_status()

    def close(self) -> None:
        """Cancel the proxy job, if one is running, and delete a proxy that is not cached."""
        if self._proxy_job:
            self._proxy_job.cancel()
        with suppress(OSError):  # On Windows, a request may still have the proxy open.
            self._exit_stack.close()

    def _needs_restart(self, proxy_job: Job[None], should_retry: bool) -> bool:
        match proxy_job.get_status().state:
            case "succeeded":
                return not self.get_proxy_path().exists()
            case "failed":
                return should_retry
        return False

    def _require_footage(self) -> Footage:
        if self.footage is None:
            raise MissingMediaError(self._media_error_message)
        return self.footage

    def _load_audio_analysis(self) -> AudioAnalysis | None:
        if self.footage is None:
            return None
        return load_audio_analysis(self.footage, self._settings.transcription)

    def _prepare_cut_context(self, plan: Plan) -> None:
        """Create the cut context for `plan`, and warm it up, since the first cut is the slowest."""
        analysis = self._audio_job.wait_until_finished().result
        if analysis is None or not plan.words:
            return
        self._cut_context = CutContext.from_analysis(analysis, plan.words, self._settings.cutting)
        create_manual_cut(plan, range(1), self._cut_context)

    def _render_proxy(self) -> None:
        """Render the proxy, unless it is in the cache."""
        proxy_path = self.get_proxy_path()
        if reuse_cached_media(proxy_path):
            return
        with progress.track_stage("Making a proxy", self._duration_s) as report_progress:
            write_proxy(self._composition, proxy_path, self.open_wav_stream, report_progress)
        if not self._temporary_directory:
            register_cached_media(proxy_path)
