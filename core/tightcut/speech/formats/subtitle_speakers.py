"""Finds the speakers of subtitles in voice tags, and in labels such as "Ann:" or "(speaker 0)"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from tightcut.speech.formats.repair import NON_SPEECH_NAME_REGEX, count_alphanumerics
from tightcut.speech.formats.subtitle_cues import SubtitleCue, strip_subtitle_markup
from tightcut.text.words import split_words

_VOICE_TAG_PATTERN = re.compile(r"<v(?:\.[\w.-]{1,99})?\s([^<>]{1,200})>")
_LABEL_PATTERN = re.compile(
    # Styling, a mark of text direction, and one for the change of speaker.
    r"(?:<[a-z][^<>]*>|\{\\[^{}]*\}|[\u200f\u202b]|(?:>>|&gt;&gt;|-) ?){0,4}"
    r"(?:[(\[（【](?P<bracketed_name>[^()\[\]（）【】<>]{1,40})[)\]）】](?![:：])"
    # A name in a video call can be any text: "Lee, Ann (she/her) | Acme", "ann@example.org".
    r"|\[?(?P<name>[^:<>]{1,100}?)\]?(?:</\w+>)*(?::(?:</\w+>)*(?:\s|$)|：))"
)
# The names that recognizers generate. whisper.cpp writes "?" if it cannot tell the speaker.
_GENERATED_NAME_PATTERN = re.compile(
    r"(?:speaker|spk)[ _-]?(?:\d+|\?)|speaker [a-z]", re.IGNORECASE
)
_NON_SPEECH_NAME_PATTERN = re.compile(NON_SPEECH_NAME_REGEX, re.IGNORECASE)
# Spoken words that introduce a sentence with a colon, and so look like a name.
_HEADING_PATTERN = re.compile(
    r"(?:\w+ )?(?:note|tip|step|part|chapter|lesson|episode|rule|number|option|example|warning"
    r"|caution|important|reminder|remember|update|news|fact|summary|result|problem|solution|today"
    r"|first|second|third|next|finally|now|so|okay|look|listen|also|achtung|hinweis|tipp|schritt"
    r"|attention|étape|nota|paso|passo)(?: \S+)?",
    re.IGNORECASE,
)

# If this ratio of the cues have a label, any short label is a speaker's name.
_FULLY_LABELED_RATIO = 0.9
_MAX_SHORT_LABEL_WORDS = 2
_MAX_NAME_WORDS = 4  # A Chinese or Japanese character counts as a word.
# The number of times that a full name must occur, if nothing else shows that it is a label.
_MIN_FULL_NAME_COUNT = 3
_MAX_UNLABELED_INTRO_CUES = 5


class _Label(NamedTuple):
    """The start of a caption's line, which has the form of a speaker's label.

    Attributes:
        name: The label without its markup, colon or brackets.
        is_bracketed: Whether it is in brackets and has no colon, as a sound's description is too.
        remainder: The rest of the line.
    """

    name: str
    is_bracketed: bool
    remainder: str


def assign_cue_speakers(cues: Sequence[SubtitleCue]) -> list[SubtitleCue]:
    """Return `cues` with the speakers that their voice tags or labels give, and without the labels.

    A line without a speaker continues the previous turn. A cue with several turns is divided.
    """
    labels_by_cue = [list(map(_parse_label, cue.lines)) for cue in cues]
    names = _select_frequent_names([labels[0] for labels in labels_by_cue])
    names |= _select_turn_names(cues, labels_by_cue)

    cues_with_speakers: list[SubtitleCue] = []
    speaker = None
    for cue, labels in zip(cues, labels_by_cue, strict=True):
        turns: list[SubtitleCue] = []
        for line, label in zip(cue.lines, labels, strict=True):
            text = line
            if voice_match := _VOICE_TAG_PATTERN.search(line):
                speaker = _clean_name(voice_match[1])
            elif label and (label.name in names or _GENERATED_NAME_PATTERN.fullmatch(label.name)):
                speaker = speaker if label.name.endswith("?") else label.name
                text = label.remainder
            if not turns or turns[-1].speaker != speaker:
                turns.append(cue._replace(lines=[], speaker=speaker))
            turns[-1].lines.append(text)
        cues_with_speakers += _split_cue_time(turns)
    return cues_with_speakers


def _parse_label(line: str) -> _Label | None:
    """Return the possible label at the start of `line`, or None if there is none."""
    match = _LABEL_PATTERN.match(line)
    if not match:
        return None
    name = _clean_name(match["name"] or match["bracketed_name"])
    return _Label(name, match["name"] is None, line[match.end() :].lstrip())


def _clean_name(text: str) -> str:
    """Return the name in `text` without markup, irregular spaces or parentheses around it."""
    name = " ".join(strip_subtitle_markup(text).split())
    return name.strip("()") if name.startswith("(") else name


def _select_frequent_names(labels: Sequence[_Label | None]) -> set[str]:
    """Return the names among `labels`, one for each cue, that their frequency shows to be such.

    The others may be ordinary text before a colon, as in "The rule is this: never".
    """
    counts = Counter(label.name for label in labels if label and not label.is_bracketed)
    is_mostly_labeled = len(labels) > 1 and counts.total() >= len(labels) / 2
    is_fully_labeled = counts.total() >= _FULLY_LABELED_RATIO * len(labels)

    names = set()
    for name, count in counts.items():
        name_words = name.split()
        is_capitalized = not any(word.islower() and word.isalpha() for word in name_words)
        if is_mostly_labeled:
            is_short = len(name_words) <= _MAX_SHORT_LABEL_WORDS
            is_name = is_capitalized or count > 1 or (is_fully_labeled and is_short)
        else:
            is_name = is_capitalized and " " in name and count >= _MIN_FULL_NAME_COUNT
        if is_name and not _HEADING_PATTERN.fullmatch(name):
            names.add(name)
    return names


def _select_turn_names(
    cues: Sequence[SubtitleCue], labels_by_cue: Sequence[Sequence[_Label | None]]
) -> set[str]:
    """Return the speakers' names, if `cues` have a label only where the speaker changes.

    Such a file labels its first speech, or has names that alternate after a short introduction.
    `labels_by_cue` has the possible label of each line.
    """
    spoken_labels = (
        labels
        for cue, labels in zip(cues, labels_by_cue, strict=True)
        if not _is_annotation_only(cue, labels[0])
    )
    candidates = [
        (cue_index, label)
        for cue_index, labels in enumerate(spoken_labels)
        for label in labels
        if label and _is_plausible_name(label)
    ]
    if not candidates:
        return set()
    first_cue_index, first_label = candidates[0]
    names = [
        label.name for _, label in candidates if label.is_bracketed == first_label.is_bracketed
    ]
    counts = Counter(names)
    has_alternation = sum(1 for _ in groupby(names)) > len(counts)
    if first_cue_index > (_MAX_UNLABELED_INTRO_CUES if has_alternation else 0):
        return set()
    if len(counts) == 1 and (first_label.is_bracketed or not first_label.name[0].isupper()):
        return set()
    # In a script without capitals, any short phrase looks like a name, unless it recurs.
    first_names = list(counts)[:2]
    return {name for name in counts if name[0].isupper() or counts[name] > 1 or name in first_names}


def _is_annotation_only(cue: SubtitleCue, first_label: _Label | None) -> bool:
    """Return whether `cue`, whose first line has `first_label`, has no spoken words."""
    is_bracketed = first_label is not None and first_label.is_bracketed
    text = first_label.remainder if first_label and is_bracketed else cue.lines[0]
    return len(cue.lines) == 1 and not count_alphanumerics(strip_subtitle_markup(text))


def _is_plausible_name(label: _Label) -> bool:
    """Return whether `label` looks like a name before a sentence, unlike "Remember: never"."""
    words = split_words(label.name)
    if not 0 < len(words) <= _MAX_NAME_WORDS or not label.name[0].isalpha():
        return False
    if words[0].islower() or (words[-1].islower() and words[-1].isalpha()):
        return False
    if strip_subtitle_markup(label.remainder)[:1].islower():
        return False
    is_annotation = label.is_bracketed and _NON_SPEECH_NAME_PATTERN.search(label.name)
    return not is_annotation and not _HEADING_PATTERN.fullmatch(label.name)


def _split_cue_time(turns: Sequence[SubtitleCue]) -> Iterator[SubtitleCue]:
    """Yield `turns`, which have the times of one cue, each with a share by its text's length."""
    if len(turns) == 1:
        yield from turns
        return
    lengths = (len(strip_subtitle_markup("".join(turn.lines))) + 1 for turn in turns)
    offsets = [0, *accumulate(lengths)]
    duration_s = turns[0].end_s - turns[0].start_s
    times_s = [turns[0].start_s + duration_s * offset / offsets[-1] for offset in offsets]
    for turn, (start_s, end_s) in zip(turns, pairwise(times_s), strict=True):
        yield turn._replace(start_s=start_s, end_s=end_s)
