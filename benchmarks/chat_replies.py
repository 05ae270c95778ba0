"""Scores the guard on model-written replies for real recordings.

    python -m benchmarks.chat_replies

The replies are in chat_replies.toml, as ranges of deleted words. A check is answered with CUT if
they delete most of its passage. This needs ../shared.
"""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Sequence, Set
from pathlib import Path

from benchmarks.support.paths import SHARED_DIRECTORY
from helpers.chat_server import StubChatServer
from helpers.edit_cases import parse_labeled_transcript, run_tightening
from helpers.edit_scoring import MIN_REMOVED_RATIO
from tightcut.schema.settings import TighteningSettings
from tightcut.support.cache import use_cache
from tightcut.text.words import join_words

REPLIES_PATH = Path(__file__).with_suffix(".toml")
_ANNOTATION_PATTERN = re.compile(r"\(\d+\.\ds\)|(?<!\S)[A-Z]:|[\s{}]")


class ReplyPlayer:
    """Answers the requests about `words` as a model would that deletes `deleted_indices`."""

    def __init__(self, words: Sequence[str], deleted_indices: Set[int]) -> None:
        self._words = words
        self._text = "".join(words)
        self._deleted_indices = deleted_indices
        self._word_indices = [index for index, word in enumerate(words) for _ in word]

    def create_reply(self, request_text: str) -> str:
        """Return the reply to the edit or check request `request_text`."""
        text = _ANNOTATION_PATTERN.sub("", request_text)
        indices_by_offset = {}
        # A check may skip ahead, so each of its parts is located on its own.
        for part in re.finditer("[^…]+", text):
            offsets = [offset for offset in range(*part.span()) if text[offset] not in "⟦⟧"]
            start = self._text.find(re.sub("[⟦⟧]", "", part[0]))
            if start >= 0:
                indices_by_offset |= dict(zip(offsets, self._word_indices[start:], strict=False))
        if "⟦" not in text:
            # A passage that a check restored is sent without its cuts, and gets no further edit.
            kept_indices = sorted(set(indices_by_offset.values()) - self._deleted_indices)
            return join_words(self._words[index] for index in kept_indices) or request_text
        answers = []
        for passage in re.finditer("⟦.*?⟧", text):
            offsets = indices_by_offset.keys() & range(*passage.span())
            indices = {indices_by_offset[offset] for offset in offsets}
            is_cut = 2 * len(indices & self._deleted_indices) >= len(indices)
            answers.append("CUT" if is_cut else "KEEP")
        return "\n".join(answers)


def report_case(name: str, deleted_indices: Set[int]) -> None:
    """Print the scores of the labeled case `name`, whose replies delete `deleted_indices`."""
    (path,) = SHARED_DIRECTORY.glob(f"cases/takes/*/{name}.txt")
    transcript, labels = parse_labeled_transcript(path.read_text("utf-8"))
    player = ReplyPlayer([word.text for word in transcript.words], deleted_indices)
    with StubChatServer(player.create_reply) as server, use_cache(False):
        os.environ.update(server.environment)
        edit = run_tightening(transcript, TighteningSettings(base_url=server.url))

    word_counts = Counter(labels)
    cut_counts = Counter(labels[index] for index in edit.deletions)
    passage_labels = word_counts.keys() - {0, None}
    removed_count = sum(
        cut_counts[label] >= MIN_REMOVED_RATIO * word_counts[label] for label in passage_labels
    )
    wrong_per_1000 = 1000 * cut_counts[0] / word_counts[0]
    print(f"{name:28}{removed_count:9}{len(passage_labels):5}{wrong_per_1000:7.1f}")


def main() -> None:
    """Print the scores of each case that has replies."""
    print(f"{'case':28}{'removed':>9}{'of':>5}  wrong cuts in 1,000 words")
    for name, ranges in tomllib.loads(REPLIES_PATH.read_text("utf-8")).items():
        bounds = (map(int, item.split("-")) for item in ranges.split())
        report_case(name, {index for first, last in bounds for index in range(first, last + 1)})


if __name__ == "__main__":
    main()
