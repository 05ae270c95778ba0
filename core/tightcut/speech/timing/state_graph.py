"""The hidden Markov model of a sequence of words, and the Viterbi search through it.

Each word has one chain of states for each of its pronunciations. Before, between and after the
words is an optional gap of two states: one for silence, and a garbage state for any other audio.
Every state also has a self-loop that costs nothing. All costs are in nats.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightcut.speech.timing.g2p import WILDCARD_PHONE, generate_pronunciations, is_hesitation
from tightcut.speech.timing.sphinx_model import SILENCE_PHONE, FloatArray, get_acoustic_model
from tightcut.text.language import Language

GARBAGE_PHONE = ""
NO_WORD_INDEX = -1
LEADING_GARBAGE_STATE_INDEX = 1

_NEXT_STATE_COST = 1.0
_ENTER_SILENCE_COST = 4.0
_ENTER_GARBAGE_COST = 25.0
# The minimum duration of each state in the first phone of a hesitation such as "um".
_MIN_ENGLISH_HESITATION_HOPS = 4
_MIN_NON_ENGLISH_HESITATION_HOPS = 2
_VOWEL_INITIALS = frozenset("AEIOU")  # The name of each ARPAbet vowel starts with one of these.
_INITIAL_STATE_COUNT = 3  # The two states of the leading gap, and the first of the first word.
_IMPOSSIBLE_SCORE = -1e9

# The index of the source state, and the cost.
type _Transition = tuple[int, float]


@dataclass
class HmmState:
    """One state of the graph.

    Attributes:
        phone: A phone of the acoustic model, WILDCARD_PHONE or GARBAGE_PHONE.
        transitions: The incoming transitions, apart from the self-loop.
        senones: One senone for each possible phonetic context. The best of them gives the score.
        word_index: The index of the state's word, or NO_WORD_INDEX in a gap.
        is_word_onset: Whether `phone` is the first of its word.
        is_hesitation: Whether the word is a filler or a backchannel.
    """

    phone: str
    transitions: list[_Transition]
    senones: Sequence[int] = ()
    word_index: int = NO_WORD_INDEX
    is_word_onset: bool = False
    is_hesitation: bool = False

    @property
    def is_vowel(self) -> bool:
        """Whether `phone` is a vowel."""
        return self.phone[:1] in _VOWEL_INITIALS


class _WordContext(NamedTuple):
    """The properties that all pronunciations of one word have in common.

    Attributes:
        word_index: The index of the word.
        is_hesitation: Whether the word is a filler or a backchannel.
        left_phones: The phones that can precede the word.
        right_phones: The phones that can follow the word.
        min_onset_hops: The minimum duration of each state in the word's first phone.
    """

    word_index: int
    is_hesitation: bool
    left_phones: Set[str]
    right_phones: Set[str]
    min_onset_hops: int


def build_state_graph(word_texts: Sequence[str], language: Language) -> list[HmmState]:
    """Return the states for `word_texts` spoken in `language`, starting and ending with a gap."""
    model = get_acoustic_model()
    pronunciations: list[list[list[str]]] = []
    for text in word_texts:
        phone_strings = generate_pronunciations(text, language, model.get_pronunciations)
        pronunciations.append([phone_string.split() for phone_string in phone_strings])
    min_hesitation_hops = (
        _MIN_ENGLISH_HESITATION_HOPS if language.code == "en" else _MIN_NON_ENGLISH_HESITATION_HOPS
    )

    states: list[HmmState] = []
    source_indices = _append_gap(states, [])
    for word_index, text in enumerate(word_texts):
        left_phones = {SILENCE_PHONE}
        if word_index > 0:
            left_phones.update(phones[-1] for phones in pronunciations[word_index - 1])
        right_phones = {SILENCE_PHONE}
        if word_index + 1 < len(word_texts):
            right_phones.update(phones[0] for phones in pronunciations[word_index + 1])
        is_hesitation_word = is_hesitation(text, language)
        context = _WordContext(
            word_index=word_index,
            is_hesitation=is_hesitation_word,
            left_phones=left_phones,
            right_phones=right_phones,
            min_onset_hops=min_hesitation_hops if is_hesitation_word else 1,
        )
        word_end_indices = []
        for phones in pronunciations[word_index]:
            _append_pronunciation(states, phones, source_indices, context)
            word_end_indices.append(len(states) - 1)
        source_indices = _append_gap(states, word_end_indices)
    return states


def get_model_phone(phone: str) -> str:
    """Return the phone of the acoustic model that represents `phone`, which may be a wildcard."""
    return SILENCE_PHONE if phone == WILDCARD_PHONE else phone


def find_best_path(states: Sequence[HmmState], scores: FloatArray) -> NDArray[np.intp] | None:
    """Return the index of the state at each hop on the best path through `states`.

    `scores` has the shape (states, hops), and higher is better. The result is None if there are
    too few hops to pass through every word.
    """
    state_count, hop_count = scores.shape
    # Column i lists the transitions into state i. Its first row and its padding are self-loops.
    row_count = 1 + max(len(state.transitions) for state in states)
    source_indices = np.tile(np.arange(state_count), (row_count, 1))
    costs = np.zeros((row_count, state_count), np.float32)
    for state_index, state in enumerate(states):
        for row_index, (source_index, cost) in enumerate(state.transitions, start=1):
            source_indices[row_index, state_index] = source_index
            costs[row_index, state_index] = cost

    path_scores = np.ascontiguousarray(scores.T)
    path_scores[0, _INITIAL_STATE_COUNT:] = _IMPOSSIBLE_SCORE
    for hop_index in range(1, hop_count):
        path_scores[hop_index] += (path_scores[hop_index - 1][source_indices] - costs).max(axis=0)

    # The path ends in the trailing gap, or in a state that leads into it.
    final_indices = [state_count - 1, state_count - 2]
    final_indices += [source_index for source_index, _ in states[-2].transitions]
    final_index = max(final_indices, key=lambda index: path_scores[-1, index])
    if path_scores[-1, final_index] < _IMPOSSIBLE_SCORE / 2:
        return None

    reversed_path = [final_index]
    for hop_index in range(hop_count - 2, -1, -1):
        state_index = reversed_path[-1]
        transitions = [(state_index, 0.0), *states[state_index].transitions]
        source_index, _ = max(
            transitions,
            key=lambda transition: path_scores[hop_index, transition[0]] - transition[1],
        )
        reversed_path.append(source_index)
    return np.array(reversed_path[::-1])


def _append_gap(states: list[HmmState], word_end_indices: list[int]) -> list[int]:
    """Append to `states` a gap that follows the states at `word_end_indices`.

    Return the indices of all states from which the next word can start.
    """
    silence_index = len(states)
    garbage_index = silence_index + 1
    silence_transitions = [(index, _ENTER_SILENCE_COST) for index in word_end_indices]
    silence_transitions.append((garbage_index, 0))
    silence_senones = get_acoustic_model().get_monophone_senones(SILENCE_PHONE)
    states.append(HmmState(SILENCE_PHONE, silence_transitions, silence_senones))

    garbage_sources = [*word_end_indices, silence_index]
    garbage_transitions = [(index, _ENTER_GARBAGE_COST) for index in garbage_sources]
    states.append(HmmState(GARBAGE_PHONE, garbage_transitions))
    return [*word_end_indices, silence_index, garbage_index]


def _append_pronunciation(
    states: list[HmmState], phones: Sequence[str], source_indices: list[int], context: _WordContext
) -> None:
    """Append to `states` a chain for `phones`, which follows the states at `source_indices`."""
    model = get_acoustic_model()
    for phone_index, phone in enumerate(phones):
        is_word_start = phone_index == 0
        is_word_end = phone_index == len(phones) - 1
        left_phones = context.left_phones if is_word_start else {phones[phone_index - 1]}
        right_phones = context.right_phones if is_word_end else {phones[phone_index + 1]}
        senones_by_triphone = [
            model.get_triphone_senones(
                get_model_phone(phone),
                get_model_phone(left_phone),
                get_model_phone(right_phone),
                is_word_start=is_word_start,
                is_word_end=is_word_end,
            )
            for left_phone in left_phones
            for right_phone in right_phones
        ]
        # A chain of copies of a state enforces its minimum duration.
        copy_count = context.min_onset_hops if is_word_start else 1
        for senones in zip(*senones_by_triphone, strict=True):
            for copy_index in range(copy_count):
                cost = _NEXT_STATE_COST if copy_index == 0 else 0
                state = HmmState(
                    phone=phone,
                    transitions=[(source_index, cost) for source_index in source_indices],
                    senones=senones,
                    word_index=context.word_index,
                    is_word_onset=is_word_start,
                    is_hesitation=context.is_hesitation,
                )
                states.append(state)
                source_indices = [len(states) - 1]
