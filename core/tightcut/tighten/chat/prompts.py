"""Build the system prompts for tightening from the templates and the user's settings."""

from collections import Counter
from collections.abc import Iterable

from tightcut.errors import InvalidTextError, LimitExceededError
from tightcut.llm.prompts import estimate_token_count, render_prompt_template
from tightcut.schema.settings import TighteningSettings
from tightcut.support.files import read_text_file
from tightcut.text.glossary import read_glossary
from tightcut.tighten.keywords import extract_keywords
from tightcut.tighten.tokens import TokenizedTranscript, group_by_sentence

MAX_PROMPT_CHARACTERS = 20_000

_MIN_KEYWORD_OCCURRENCES = 3
_MIN_KEYWORD_LETTERS = 2
_MAX_KEYWORD_COUNT = 15
_MAX_WORD_LIST_TOKENS = 400


def build_instructions(settings: TighteningSettings) -> str:
    """Return the text that says what to cut, from the style, --prompt and --instruct in `settings`.

    Edit requests and check requests both contain it.

    Raises:
        InvalidTextError: The --prompt file is empty.
        LimitExceededError: The text is longer than MAX_PROMPT_CHARACTERS.
    """
    if settings.prompt is None:
        instructions = render_prompt_template(settings.style)
    else:
        instructions = read_text_file(settings.prompt).strip()
        if not instructions:
            raise InvalidTextError(
                f"The prompt {settings.prompt} is empty.", hint="Write one, or omit --prompt."
            )
    if settings.instruct:
        instructions += "\n\n" + render_prompt_template("instruct", instruction=settings.instruct)
    if len(instructions) > MAX_PROMPT_CHARACTERS:
        raise LimitExceededError(
            f"The prompt is over {MAX_PROMPT_CHARACTERS:,} characters.", hint="Shorten it."
        )
    return instructions


def build_edit_prompt(settings: TighteningSettings, transcript: TokenizedTranscript) -> str:
    """Return the system prompt of an edit request.

    Besides the instructions and the glossary from `settings`, it lists the keywords of the whole
    `transcript`, because each request shows only one chunk.
    """
    sections = []
    if not settings.prompt:
        sections.append(render_prompt_template("task"))
    sections.append(build_instructions(settings))
    if settings.instruct:
        sections.append(render_prompt_template("limits"))
    if keywords := _find_keywords(transcript):
        sections.append(render_prompt_template("subject", words=_format_word_list(keywords)))
    if terms := read_glossary(settings.glossary):
        # Terms that occur in the transcript come first, because the list may be truncated.
        spoken_text = " ".join(word.text for word in transcript.words)
        sorted_terms = sorted(terms, key=lambda term: term not in spoken_text)
        sections.append(render_prompt_template("glossary", terms=_format_word_list(sorted_terms)))
    return "\n\n".join(sections)


def build_check_prompt(instructions: str, passage_count: int) -> str:
    """Return the system prompt that checks `passage_count` cuts against the `instructions`."""
    return render_prompt_template("check", brief=instructions, count=passage_count)


def _find_keywords(transcript: TokenizedTranscript) -> list[str]:
    """Return the recurring words that best name the subject of `transcript`, the best first."""
    counts = Counter(
        keyword
        for sentence in group_by_sentence(transcript.tokens)
        for keyword in extract_keywords(transcript, sentence, _MIN_KEYWORD_LETTERS)
    )
    keywords = [word for word, count in counts.items() if count >= _MIN_KEYWORD_OCCURRENCES]
    # Long words name a subject more often than short ones do.
    keywords.sort(key=lambda word: -counts[word] * len(word) ** 2)
    return keywords[:_MAX_KEYWORD_COUNT]


def _format_word_list(words: Iterable[str]) -> str:
    """Join as many of the leading `words` as fit in _MAX_WORD_LIST_TOKENS with commas."""
    included_words: list[str] = []
    for word in words:
        if estimate_token_count(", ".join([*included_words, word])) > _MAX_WORD_LIST_TOKENS:
            break
        included_words.append(word)
    return ", ".join(included_words)
