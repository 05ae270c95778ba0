"""Tests of the JSON formats of speech recognizers and transcription services."""

import json

import pytest

from helpers.common import require_shared_path
from helpers.transcript_files import get_full_text, get_timed_texts
from tightcut.errors import InvalidTranscriptError
from tightcut.schema.plan import Plan
from tightcut.schema.plan_file import write_plan
from tightcut.schema.transcript import Flag, Word
from tightcut.speech.formats.read import read_transcript

TIMED_TEXTS = [("Um,", 0.5, 0.9), ("it's", 1.0, 1.25), ("fine.", 1.25, 1.75)]


def make_word_items(text_key, prefix="", units_per_second=1, **extra_fields):
    """Return TIMED_TEXTS as JSON objects, with `prefix` and the text under `text_key`."""
    return [
        {
            text_key: prefix + text,
            "start": start_s * units_per_second,
            "end": end_s * units_per_second,
            **extra_fields,
        }
        for text, start_s, end_s in TIMED_TEXTS
    ]


def make_offsets(start_s, end_s):
    """Return the times of a whisper.cpp token, which are in milliseconds."""
    return {"from": start_s * 1000, "to": end_s * 1000}


GOOGLE_WORDS = [
    {"word": text, "startTime": f"{start_s}s", "endTime": f"{end_s}s"}
    for text, start_s, end_s in TIMED_TEXTS
]
DOCUMENTS_BY_LAYOUT = {
    "tightcut": {"words": make_word_items("text")},
    "Whisper": {"segments": [{"start": 0, "end": 2, "words": make_word_items("word", prefix=" ")}]},
    "whisperX": {
        "segments": [{"words": make_word_items("word")}],
        "word_segments": make_word_items("word"),
    },
    "array of segments": [{"words": make_word_items("word", prefix=" ")}],
    "array of words": make_word_items("word"),
    "parakeet.cpp": {"text": "Um, it's fine.", "words": make_word_items("w", conf=0.9)},
    "parakeet-mlx": {"sentences": [{"tokens": make_word_items("text", prefix=" ")}]},
    "Speechmatics": {
        "results": [
            {"alternatives": [{"content": text}], "start_time": start_s, "end_time": end_s}
            for text, start_s, end_s in TIMED_TEXTS
        ]
    },
    "Google": {"results": [{"alternatives": [{"words": GOOGLE_WORDS}]}]},
    "Google, with speakers": {
        "results": [
            {"alternatives": [{"words": GOOGLE_WORDS}]},
            {"alternatives": [{"words": [word | {"speakerTag": 1} for word in GOOGLE_WORDS]}]},
        ]
    },
    "OpenAI": {
        "text": "Um, it's fine.",
        "segments": [{"text": "Um, it's fine.", "start": 0, "end": 2}],
        "words": [
            {"word": text.strip(",."), "start": start_s, "end": end_s}
            for text, start_s, end_s in TIMED_TEXTS
        ],
    },
    "AssemblyAI": {"audio_duration": 2, "words": make_word_items("text", units_per_second=1000)},
    "ElevenLabs": {
        "words": [
            {"text": "(laughs)", "type": "audio_event", "start": 0, "end": 0.5},
            *make_word_items("text", type="word"),
        ]
    },
    "whisper.cpp": {
        "transcription": [
            {
                "offsets": make_offsets(0, 2),
                "tokens": [
                    {"text": "[_BEG_]", "offsets": make_offsets(0, 0)},
                    {"text": " Um", "offsets": make_offsets(0.5, 0.9)},
                    {"text": ",", "offsets": make_offsets(0.9, 1)},
                    {"text": " it", "offsets": make_offsets(1, 1.1)},
                    {"text": "'s", "offsets": make_offsets(1.1, 1.25)},
                    {"text": " fine.", "offsets": make_offsets(1.25, 1.75)},
                ],
            }
        ]
    },
    "Premiere": {
        "segments": [
            {
                "words": [
                    {"text": text, "start": start_s, "duration": end_s - start_s}
                    for text, start_s, end_s in TIMED_TEXTS
                ]
            }
        ]
    },
}


@pytest.mark.parametrize("layout_name", DOCUMENTS_BY_LAYOUT)
def test_read_json_in_each_layout_returns_same_exact_words(read_content, layout_name):
    transcript = read_content(DOCUMENTS_BY_LAYOUT[layout_name])
    assert get_timed_texts(transcript) == TIMED_TEXTS
    assert not any(word.estimated for word in transcript.words)


@pytest.mark.parametrize(
    ("name", "language", "word_count", "first_word", "phrase"),
    [
        ("assemblyai_words", "en", 60, ("Yeah.", 0.17, 0.718), "team, I think"),
        ("aws_plain", None, 354, ("She", 0.49, 0.7), "errand when, as"),
        ("deepgram_utterances", None, 62, ("Yeah.", 0.08, 0.32), "the the women"),
        ("elevenlabs_short", "en", 6, ("Hello", 0.199, 0.479), "AI SDK."),
        ("faster-whisper_words_catalan", "ca", 62, ("Igual", 1.18, 1.98), "L'esquelet"),
        ("openai-api_verbose", "en", 5, ("Galileo", 0, 0.66), "an American"),
        ("revai_short", None, 5, ("Hello", 0.075, 0.425), "Sal, A"),
    ],
)
def test_read_json_from_real_service_returns_language_and_words(
    name, language, word_count, first_word, phrase
):
    transcript = read_transcript(require_shared_path(f"data/transcripts/{name}.json"))
    assert transcript.language == language
    assert len(transcript.words) == word_count
    assert get_timed_texts(transcript)[0] == first_word
    assert phrase in get_full_text(transcript)


def test_read_json_from_premiere_schema_example_resolves_speaker_names(read_content):
    schema_path = require_shared_path("data/timelines/premiere_transcript_schema.json")
    document = json.loads(schema_path.read_bytes())["examples"][0]
    transcript = read_content(document)
    assert transcript.language == "en"
    assert transcript.words[0].start == 1.74
    assert transcript.words[0].speaker in {speaker["name"] for speaker in document["speakers"]}


def test_read_json_from_plan_preserves_language_words_and_flags(tmp_path):
    words = (Word("b-", 1, 1.5, "A", spelling=""), Word("那个", 2, 3, estimated=True))
    flags = (Flag(1, 2, "unheard", "Listen."),)
    plan_path = tmp_path / "plan.json"
    write_plan(Plan(language="zh", words=words, flags=flags), plan_path)
    transcript = read_transcript(plan_path)
    assert transcript.language == "zh"
    assert transcript.words == words
    assert transcript.flags == flags


def test_read_json_from_youtube_uses_word_offsets_or_caption_times(read_content):
    timed_segments = [{"utf8": "so", "acAsrConf": 0}, {"utf8": " um", "tOffsetMs": 400}]
    events = [
        {"tStartMs": 0, "dDurationMs": 9000, "id": 1},
        {"tStartMs": 1000, "dDurationMs": 4000, "segs": timed_segments},
        {"tStartMs": 1900, "aAppend": 1, "segs": [{"utf8": "\n"}]},
        {"tStartMs": 5000, "dDurationMs": 1000, "segs": [{"utf8": "ab\ncd"}]},
    ]
    words = read_content({"events": events}).words
    word_starts = [(word.text, word.start) for word in words]
    assert word_starts == [("so", 1), ("um", 1.4), ("ab", 5), ("cd", 5.5)]


@pytest.mark.parametrize(
    "document", [{"words": make_word_items("token")}, {"results": [{"said": "Hi"}]}, [{"a": 1}]]
)
def test_read_json_in_unknown_layout_raises_invalid_transcript(read_content, document):
    with pytest.raises(InvalidTranscriptError, match="unknown kind"):
        read_content(document)
