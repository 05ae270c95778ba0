"""Build transcripts from marked text, and compare edits with the markup.

In marked text, [bracketed words] must be removed and all others kept. "|" changes the speaker, and
"~" is a pause of one second.
"""

import re

from helpers.synthetic_text import FLUENT_TEXT
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript, Word
from tightcut.text.synonyms import load_synonyms
from tightcut.text.words import join_words, split_words
from tightcut.tighten.chat.editor import UnusableReplyError
from tightcut.tighten.offline.detector import detect_disfluencies
from tightcut.tighten.strategy import tighten_transcript
from tightcut.tighten.tokens import TokenizedTranscript

WORD_INTERVAL_S = 0.3
MARKED_TEXT_WITH_FILLER = f"[Um,] {FLUENT_TEXT}"

_MARKED_WORD_DURATION_S = 0.27
_LABELED_WORD_DURATION_S = 0.28
# A space next to a character of a script that is written without spaces.
_UNSPACED_SCRIPT_SPACE_PATTERN = re.compile(r"(?<=[^\0-\u2fff]) | (?=[^\0-\u2fff])")
# A comment line, a speaker's name, a pause, a bracket or a word.
_LABELED_ITEM_PATTERN = re.compile(r"(?m)^# .*|^@([^:\n]+):|<([\d.]+)>|([][{}])|([^][{}<\s]+)")


def run_tightening(transcript, settings):
    """Return the edit of `transcript` with `settings`. Each kept word counts as WORD_INTERVAL_S."""

    def estimate_duration(edit):
        return WORD_INTERVAL_S * (len(transcript.words) - len(edit.deletions))

    return tighten_transcript(transcript, settings, estimate_duration)


def try_tightening(transcript, settings):
    """Return the edit of `transcript` with `settings`, or None if no reply could be used."""
    try:
        return run_tightening(transcript, settings)
    except UnusableReplyError:
        return None


def assert_edit(marked, language="en", **options):
    """Assert that the settings `options` remove exactly the bracketed words of `marked`.

    The edit is returned for further assertions.
    """
    transcript = parse_marked_transcript(marked, language)
    edit = run_tightening(transcript, TighteningSettings(**options))
    actual = format_marked_edit(transcript, edit)
    assert actual == normalize_markup(marked), actual
    return edit


def strip_brackets(marked):
    """Return `marked` without the brackets around the words to remove."""
    return re.sub(r"[][]", "", marked)


def parse_marked_transcript(marked, language="en"):
    """Return a transcript in `language` of the text `marked`, with speakers "A" and "B"."""
    words = []
    time_s = 0.0
    speaker = "A"
    for part in re.split(r" ?([|~]) ", strip_brackets(marked)):
        if part == "|":
            speaker = "B" if speaker == "A" else "A"
        elif part == "~":
            time_s += 1
        for text in split_words(part.strip("|~")):
            words.append(Word(text, time_s, time_s + _MARKED_WORD_DURATION_S, speaker))
            time_s += WORD_INTERVAL_S
    return Transcript(language=language, words=tuple(words))


def format_marked_edit(transcript, edit):
    """Return `transcript` as normalized marked text, with the deletions of `edit` in brackets."""
    texts = [
        f"[{word.text}]" if word_index in edit.deletions else word.text
        for word_index, word in enumerate(transcript.words)
    ]
    return normalize_markup(join_words(texts))


def normalize_markup(marked):
    """Return `marked` without pauses, speaker changes, adjacent brackets or optional spaces."""
    text = re.sub(r"[|~] ", "", marked)
    text = text.replace("] [", " ").replace("][", "")
    text = _UNSPACED_SCRIPT_SPACE_PATTERN.sub("", text)
    return re.sub(r" ?([][]) ?", r"\1", text)


def get_flag_kinds(edit):
    """Return the set of the kinds of the flags in `edit`."""
    return {flag.kind for flag in edit.word_flags}


def find_removed_content_words(transcript, edit):
    """Return the informative words that `edit` removes from `transcript`, but no offline rule."""
    tokenized = TokenizedTranscript(transcript, load_synonyms())
    offline_drops = detect_disfluencies(tokenized, "tight").drops
    removed_indices = edit.deletions.keys() - offline_drops.keys()
    removed_tokens = [token for token in tokenized.tokens if token.index in removed_indices]
    return [token.text for token in removed_tokens if tokenized.is_informative(token)]


def parse_labeled_transcript(text):
    """Return the transcript in the labeled `text`, and a list with a label for each word.

    The label is 0 for a word that must be kept, a positive number that identifies the brackets for
    a word in [brackets], and None for a word in {braces}, which may be kept or removed. "<2.5>" is
    a pause in seconds, "@Name:" changes the speaker, and "# lang: CODE" gives the language.
    """
    words = []
    labels = []
    time_s = 0.0
    speaker = "A"
    label = 0
    for speaker_name, pause, bracket, word in _LABELED_ITEM_PATTERN.findall(text):
        if speaker_name:
            speaker = speaker_name
        elif pause:
            time_s += float(pause)
        elif bracket == "[":
            label = len(words) + 1
        elif bracket == "{":
            label = None
        elif bracket:
            label = 0
        elif word:
            words.append(Word(word, time_s, time_s + _LABELED_WORD_DURATION_S, speaker))
            labels.append(label)
            time_s += WORD_INTERVAL_S
    language = re.search(r"# lang: (\S+)", text)[1]
    return Transcript(language=language, words=tuple(words)), labels
