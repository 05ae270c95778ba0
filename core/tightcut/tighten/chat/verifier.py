"""Send check requests, which ask the model to answer CUT or KEEP for each marked passage.

A check is a different question from an edit, so a reply that was lazy, truncated or misled does not
confirm itself.
"""

import re
from collections.abc import Sequence

from tightcut.llm.client import ChatClient, map_requests
from tightcut.llm.responses import ChatReply
from tightcut.support.ranges import group_adjacent_items
from tightcut.tighten.chat.candidates import DeletionCandidate
from tightcut.tighten.chat.check_requests import CheckRequestFormatter
from tightcut.tighten.chat.prompts import build_check_prompt

_MAX_REQUEST_TOKENS = 2200
# A model that miscounts its lines loses the answers for all candidates of the request.
_MAX_CANDIDATES_PER_REQUEST = 16
_ANSWER_PATTERN = re.compile(r"\W*(?:\d+\W+)?(CUT|KEEP)\W*", re.IGNORECASE)


class DeletionVerifier:
    """Asks the model whether candidates should be cut, showing each in its context."""

    def __init__(
        self, client: ChatClient, request_formatter: CheckRequestFormatter, instructions: str
    ) -> None:
        """Prepare requests for `client`. `instructions` say what the user wants cut."""
        self._client = client
        self._request_formatter = request_formatter
        self._instructions = instructions

    def verify_candidates(
        self, candidates: Sequence[DeletionCandidate]
    ) -> dict[DeletionCandidate, bool]:
        """Return whether to cut each of `candidates`, omitting those without a usable answer."""
        sorted_candidates = sorted(candidates, key=lambda candidate: candidate.tokens[0].index)
        batches = group_adjacent_items(sorted_candidates, self._is_batch_full)
        answers: dict[DeletionCandidate, bool] = {}
        for batch_answers in map_requests("Checking", batches, self._verify_batch):
            answers |= batch_answers
        return answers

    def _is_batch_full(
        self, batch: Sequence[DeletionCandidate], next_candidate: DeletionCandidate
    ) -> bool:
        """Return whether `next_candidate` does not fit in the same request as `batch`."""
        if len(batch) == _MAX_CANDIDATES_PER_REQUEST:
            return True
        return (
            self._request_formatter.count_model_tokens([*batch, next_candidate])
            > _MAX_REQUEST_TOKENS
        )

    def _verify_batch(self, batch: Sequence[DeletionCandidate]) -> dict[DeletionCandidate, bool]:
        """Send one request for `batch`. The result is empty unless every candidate is answered."""
        prompt = build_check_prompt(self._instructions, len(batch))
        text = self._request_formatter.format_request(batch)
        reply = self._client.request_reply(prompt, text)
        answers = _parse_answers(reply)
        if reply.error or len(answers) != len(batch):
            self._client.invalidate_replies(text)
            return {}
        return dict(zip(batch, answers, strict=True))


def _parse_answers(reply: ChatReply) -> list[bool]:
    """Return True for each CUT line and False for each KEEP line, or [] if `reply` has others."""
    answers = []
    for line in reply.cleaned_text.splitlines():
        if not line.strip():
            continue
        match = _ANSWER_PATTERN.fullmatch(line)
        if not match:
            return []
        answers.append(match[1].upper() == "CUT")
    return answers
