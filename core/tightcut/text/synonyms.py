"""Load groups of synonyms, and look them up through finite-state transducers."""

import hashlib
import re
from array import array
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

import ducer

from tightcut.errors import InvalidTextError
from tightcut.support.cache import CacheEntry, CacheNamespace
from tightcut.support.files import iter_file_chunks, read_text_file
from tightcut.text.language import list_builtin_synonyms
from tightcut.text.words import normalize_word

# The position of an index within `Synonyms`, and the number of a group within that index.
SynonymGroupId = tuple[int, int]

_SYNONYMS_CACHE = CacheNamespace("synonyms", version=2)

# The code that starts a line of the Chinese thesaurus Cilin. It ends with "=" for synonyms, "#" for
# words that are only related, and "@" for a word without synonyms.
_CILIN_CODE_PATTERN = re.compile(r"[A-Z][a-z]\d\d[A-Z]\d\d([=#@])")
_SEPARATOR_PATTERN = re.compile(r"(?<!\\)[,;\t，、；|]")
_COMMENT_PATTERN = re.compile(r"(?:^|\s)#.*")


class _SynonymIndex:
    """An immutable map from a word to the numbers of its groups.

    Args:
        transducer: A serialized `ducer.Map` from each word to an offset into `table`.
        table: An array of unsigned integers, with a group count and then the groups of each word.
    """

    def __init__(self, transducer: bytes, table: bytes) -> None:
        self._offsets = ducer.Map(transducer)
        self._table = memoryview(table).cast("I")

    def get_group_numbers(self, word: str) -> Iterable[int]:
        """Return the numbers of the groups that contain the normalized `word`."""
        offset = self._offsets.get(word.encode(errors="replace"))
        if offset is None:
            return ()
        group_count = self._table[offset]
        return self._table[offset + 1 : offset + 1 + group_count]


class Synonyms:
    """A thesaurus, in which words are synonyms if one group contains both.

    Words are passed in normalized form, and a phrase as its concatenated words.

    Attributes:
        get_groups: A cached function from a word to the IDs of the groups that contain it.
    """

    def __init__(self, *indexes: _SynonymIndex) -> None:
        self._indexes = indexes
        self.get_groups = lru_cache(maxsize=2**16)(self._find_groups)

    def are_synonyms(self, word: str, other_word: str) -> bool:
        """Return whether `word` and `other_word` are equal or have a group in common."""
        if word == other_word:
            return True
        return not self.get_groups(word).isdisjoint(self.get_groups(other_word))

    def _find_groups(self, word: str) -> frozenset[SynonymGroupId]:
        return frozenset(
            (position, group_number)
            for position, index in enumerate(self._indexes)
            for group_number in index.get_group_numbers(word)
        )


SynonymSource = Synonyms | str | PathLike[str] | None


def load_synonyms(source: SynonymSource = None) -> Synonyms:
    """Return the built-in synonyms, extended by those in the file at `source`, if any.

    If `source` is already a `Synonyms` instance, it is returned unchanged.

    Raises:
        FileReadError: The file cannot be read.
        InvalidTextError: The file is not text, or has content but no group of synonyms.
    """
    if isinstance(source, Synonyms):
        return source
    if source is None:
        return _load_builtin_synonyms()
    return Synonyms(_build_builtin_index(), _load_file_index(Path(source)))


@cache
def _load_builtin_synonyms() -> Synonyms:
    return Synonyms(_build_builtin_index())


@cache
def _build_builtin_index() -> _SynonymIndex:
    return _SynonymIndex(*_serialize_groups(list_builtin_synonyms()))


def _load_file_index(path: Path) -> _SynonymIndex:
    """Return the index of the synonym file at `path`, which is cached by the file's content."""
    entry = CacheEntry(_SYNONYMS_CACHE, _hash_file(path))
    transducer, table = entry.get_or_compute(tuple[bytes, bytes], lambda: _serialize_file(path))
    return _SynonymIndex(transducer, table)


def _hash_file(path: Path) -> str | None:
    """Return the SHA-256 of the file at `path`, or None if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.sha256(b"".join(iter_file_chunks(file))).hexdigest()
    except OSError:
        return None  # After the cache miss, `read_text_file` reports the cause.


def _serialize_file(path: Path) -> tuple[bytes, bytes]:
    """Return the transducer and the table of a `_SynonymIndex` for the file at `path`."""
    text = read_text_file(path)
    groups = (map(normalize_word, group) for group in _parse_groups(text))
    transducer, table = _serialize_groups(groups)
    if not table and _COMMENT_PATTERN.sub("", text).strip():
        raise InvalidTextError(
            f"{path} holds no synonyms.",
            hint="Write each group on one line, as in: big, large, huge",
        )
    return transducer, table


def _parse_groups(text: str) -> Iterator[list[str]]:
    """Yield the groups in `text`, whose lines are plain lists, Solr mappings or Cilin entries."""
    for line in map(str.strip, text.split("\n")):
        if cilin_code := _CILIN_CODE_PATTERN.match(line):
            if cilin_code[1] == "=":
                yield line[cilin_code.end() :].split()
            continue
        sides = _COMMENT_PATTERN.sub("", line).split("=>")
        if len(sides) == 2:
            # In a Solr mapping, each word on the left is a synonym of each word on the right.
            left_words, right_words = map(_SEPARATOR_PATTERN.split, sides)
            yield from ([left, right] for left in left_words for right in right_words)
            continue
        entries = [entry for entry in _SEPARATOR_PATTERN.split(sides[0]) if entry.strip()]
        # Spaces separate the entries only on a line that has no other separator.
        yield entries[0].split() if len(entries) == 1 else entries


def _serialize_groups(groups: Iterable[Iterable[str]]) -> tuple[bytes, bytes]:
    """Return the transducer and the table of a `_SynonymIndex` for the normalized `groups`."""
    group_numbers_by_word: dict[bytes, list[int]] = {}
    for group_number, group in enumerate(groups):
        words = set(group) - {""}
        if len(words) < 2:
            continue
        for word in words:
            group_numbers_by_word.setdefault(word.encode(), []).append(group_number)

    table = array("I")
    offsets = []
    for encoded_word in sorted(group_numbers_by_word):
        group_numbers = group_numbers_by_word[encoded_word]
        offsets.append((encoded_word, len(table)))
        table.append(len(group_numbers))
        table.extend(group_numbers)
    return bytes(ducer.Map.build(":memory:", offsets)), table.tobytes()
