"""Estimate the model tokens that a run will use, before anything is sent."""

from collections.abc import Sequence

from tightcut.llm.prompts import TYPICAL_TOKEN_RATIO, estimate_token_count
from tightcut.schema.settings import TighteningSettings
from tightcut.tighten.chat.prompts import build_check_prompt, build_instructions
from tightcut.tighten.chat.target import MAX_OUTLINE_TOKENS

MAX_CHAPTER_REQUEST_TOKENS = 3000  # Longer speech is sent as an outline.

# These are typical of model-written replies for real recordings.
_REPLY_SIZE_RATIO = 0.75  # Relative to the text of the edit request.
_CHECKS_PER_CHUNK = 0.9
_SIGNIFICANT_DIGITS = 2


def estimate_run_tokens(
    settings: TighteningSettings, edit_prompt: str, chunk_texts: Sequence[str], duration_s: float
) -> int:
    """Return about how many tokens the requests and replies of a run hold, as a round number.

    Args:
        settings: The instructions, and whether chapters and a target duration are requested.
        edit_prompt: The system prompt of the edit requests.
        chunk_texts: The text of each edit request.
        duration_s: The length of the speech in seconds. --target costs nothing if it is longer.
    """
    text_size = sum(map(estimate_token_count, chunk_texts))
    check_prompt = build_check_prompt(build_instructions(settings), passage_count=1)
    edit_size = len(chunk_texts) * estimate_token_count(edit_prompt)
    edit_size += (1 + _REPLY_SIZE_RATIO) * text_size
    check_size = len(chunk_texts) * estimate_token_count(check_prompt) + text_size
    round_size = edit_size + _CHECKS_PER_CHUNK * check_size

    total_size = round_size
    if settings.target and settings.target < duration_s:
        total_size += round_size + len(chunk_texts) * MAX_OUTLINE_TOKENS
    if settings.chapters:
        total_size += min(MAX_CHAPTER_REQUEST_TOKENS, text_size)
    return int(float(f"{TYPICAL_TOKEN_RATIO * total_size:.{_SIGNIFICANT_DIGITS}g}"))
