"""The entry points of tightening, which choose the user's text, a chat model or offline rules."""

from collections.abc import Callable
from dataclasses import replace

from tightcut.errors import InvalidOptionError
from tightcut.schema.chapters import OutputChapter
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript
from tightcut.support.credentials import read_api_keys
from tightcut.support.progress import notify_user
from tightcut.text.glossary import read_glossary
from tightcut.text.synonyms import load_synonyms
from tightcut.tighten.chat.connection import create_chat_client, has_chat_server
from tightcut.tighten.chat.prompts import build_instructions
from tightcut.tighten.cross_speaker_repeats import (
    DifferentSpeakerPredicate,
    restore_cross_speaker_repeats,
)
from tightcut.tighten.offline.detector import detect_disfluencies
from tightcut.tighten.overrides import PhraseOverrides
from tightcut.tighten.script.script_edit import edit_with_script
from tightcut.tighten.script.script_reader import read_script
from tightcut.tighten.spelled_transcript import SpelledTranscript
from tightcut.tighten.tokens import TokenizedTranscript

_CHAT_ONLY_OPTIONS = ("instruct", "target", "prompt")


def validate_tightening_settings(
    settings: TighteningSettings, *, will_transcribe: bool = False
) -> None:
    """Raise the errors in `settings` that would otherwise appear only after the transcription.

    This reads every file that the settings name, and contacts the chat server if one is used. If
    `will_transcribe`, the wait justifies a few tokens for a request that tests the model too.
    """
    if settings.synonyms:
        load_synonyms(settings.synonyms)
    read_glossary(settings.glossary)
    if settings.text:
        read_script(settings.text)
    if _should_use_chat_model(settings):
        build_instructions(settings)
        create_chat_client(settings).validate_connection(should_request_reply=will_transcribe)
    else:
        _reject_chat_options(settings)


def tighten_transcript(
    transcript: Transcript,
    settings: TighteningSettings,
    estimate_duration: Callable[[TranscriptEdit], float],
    is_different_speaker: DifferentSpeakerPredicate | None = None,
) -> TranscriptEdit:
    """Return the edit that says which words of `transcript` to remove.

    Args:
        transcript: The spoken words.
        settings: Selects the method: --text, else a chat model if there is one, else offline rules.
        estimate_duration: Returns the output duration of an edit in seconds, for --target.
        is_different_speaker: Compares the voices in two spans, or None if there is no audio.
    """
    use_chat_model = _should_use_chat_model(settings)
    if not use_chat_model:
        _reject_chat_options(settings)
    spelled = SpelledTranscript(transcript)
    tokenized = TokenizedTranscript(spelled.transcript, load_synonyms(settings.synonyms))
    overrides = PhraseOverrides(transcript, settings)
    if not tokenized.tokens:
        return TranscriptEdit()

    def estimate_final_duration(candidate: TranscriptEdit) -> float:
        return estimate_duration(overrides.override_edit(spelled.expand_edit(candidate)))

    if settings.text:
        edit = edit_with_script(detect_disfluencies(tokenized), settings.text)
    elif use_chat_model:
        from tightcut.tighten.chat.editor import edit_with_chat_model

        # What "tight" adds are optional cuts, and only the model weighs those against their joins.
        offline_style = "standard" if settings.style == "tight" else settings.style
        disfluencies = detect_disfluencies(tokenized, offline_style)
        edit = edit_with_chat_model(
            disfluencies, settings, estimate_final_duration, is_different_speaker
        )
    else:
        if not settings.offline:
            notify_user(f"Tightening offline. {_get_chat_setup_hint(settings)}")
        edit = _edit_offline(tokenized, settings.style, is_different_speaker)
    edit = spelled.expand_edit(edit)
    overrides.validate_edit(edit)
    return overrides.override_edit(edit)


def generate_chapters(
    output_transcript: Transcript, duration_s: float, settings: TighteningSettings
) -> tuple[list[OutputChapter], str | None]:
    """Return the chapters of an output of `duration_s` seconds, and any note for the summary.

    `output_transcript` holds the kept words with their times in the output. A chat model chooses
    the chapters if `settings` allow one.
    """
    from tightcut.tighten.chapters import find_chapters

    client = create_chat_client(settings) if _should_use_chat_model(settings) else None
    return find_chapters(output_transcript, duration_s, client)


def _edit_offline(
    transcript: TokenizedTranscript,
    style: str,
    is_different_speaker: DifferentSpeakerPredicate | None,
) -> TranscriptEdit:
    """Return the rule-based edit of `transcript` in the given `style`, with echoes restored."""
    edit = detect_disfluencies(transcript, style).to_edit()
    if any(word.speaker for word in transcript.words):
        return edit  # The offline rules never match words across labeled speakers.
    deletions, echo_flags = restore_cross_speaker_repeats(
        transcript, edit.deletions, is_different_speaker
    )
    return replace(edit, deletions=deletions, word_flags=(*edit.word_flags, *echo_flags))


def _should_use_chat_model(settings: TighteningSettings) -> bool:
    """Return whether requests may be sent. With --text the user expects none, even for chapters."""
    return not settings.text and not settings.offline and has_chat_server(settings)


def _reject_chat_options(settings: TighteningSettings) -> None:
    """Raise InvalidOptionError if `settings` have an option that needs a chat model.

    An option that was stored, and not given for this run, only causes a notification.
    """
    for option_name in _CHAT_ONLY_OPTIONS:
        if not getattr(settings, option_name):
            continue
        if option_name in settings.stored:
            notify_user(f"Your stored {option_name} is for a chat model, so it is not used here.")
            continue
        if settings.text:
            hint = "Leave out either it or --text."
        elif settings.offline:
            hint = "Leave out either it or --offline."
        else:
            hint = _get_chat_setup_hint(settings)
        raise InvalidOptionError(f"--{option_name} needs a chat model.", hint=hint)


def _get_chat_setup_hint(settings: TighteningSettings) -> str:
    """Return how the user can enable a chat model, given that `settings` identify no server."""
    if settings.base_url and (keys_by_server := read_api_keys()):
        servers = ", ".join(keys_by_server)
        return (
            f"OPENAI_BASE_URL names another server than your stored key's ({servers}). "
            "Unset it, or run `tightcut config key` to store a key for it."
        )
    return "To use ChatGPT, set OPENAI_API_KEY or run `tightcut config key`."
