"""Writes the review page as one static file, which plays the cuts but cannot change them."""

import os
from pathlib import Path
from urllib.parse import quote

from tightcut.audio.mixdown import load_speech_audio
from tightcut.audio.signal import AudioSignal
from tightcut.errors import TightcutError
from tightcut.export.composition import Composition
from tightcut.export.html.page import ReportPageData, render_review_page
from tightcut.export.html.report_audio import encode_report_audio
from tightcut.export.html.view import (
    NO_MEDIA_MESSAGE,
    MediaView,
    build_edit_view,
    build_media_view,
    build_plan_view,
    compute_waveform_peaks,
)
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.settings import OutputSettings, TranscriptionSettings
from tightcut.support import progress
from tightcut.support.atomic_write import write_text_atomically
from tightcut.support.files import resolve_path


def write_html_report(composition: Composition, path: Path, settings: OutputSettings) -> None:
    """Write the transcript, cuts and speech of `composition` to the HTML file `path`."""
    plan = composition.plan
    footage = plan.footage
    audio = _load_report_audio(footage, plan) if footage else None
    media = build_media_view(footage) if footage else MediaView(error_message=NO_MEDIA_MESSAGE)
    source_url = None
    if footage and media.is_source_playable:
        source_url = _get_source_url(footage, path.parent)
    plan_view = build_plan_view(composition)
    page_data = ReportPageData(
        title=footage.main_path.name if footage else path.stem,
        plan=plan_view,
        edit=build_edit_view(composition),
        media=media,
        source_url=source_url,
        waveform_peaks=compute_waveform_peaks(audio) if audio else b"",
        encoded_audio=encode_report_audio(audio, plan_view.duration_s) if audio else b"",
    )
    write_text_atomically(path, render_review_page(page_data), overwrite=settings.force)

    contents = []
    if plan.words:
        contents.append("transcript")
    if audio:
        contents.append("audio")
    if contents:
        progress.notify_user(
            f"{path.name} holds the full {' and '.join(contents)}, with what was cut."
        )


def _get_source_url(footage: Footage, directory: Path) -> str:
    """Return the URL of `footage` relative to `directory`, so that the two can move together."""
    try:
        relative_path = Path(os.path.relpath(footage.main_path, resolve_path(directory)))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return footage.main_path.as_uri()
    return quote(os.fsencode(relative_path.as_posix()))


def _load_report_audio(footage: Footage, plan: Plan) -> AudioSignal | None:
    """Return the speech of `footage` on the track that `plan` recorded, or None without audio."""
    track = plan.settings.track if plan.settings else None
    # As a stored setting, a track that no longer exists is not an error.
    settings = TranscriptionSettings(track=track, stored=frozenset(["track"]))
    try:
        return load_speech_audio(footage, settings)
    except TightcutError:  # The report then shows the cuts without a waveform.
        return None
