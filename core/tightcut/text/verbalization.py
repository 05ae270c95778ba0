"""The spoken forms of written symbols and contractions."""

import re

CURRENCY_SYMBOLS = "$€£¥₹"
# Symbols that are read aloud as a word, unlike punctuation.
WORD_SYMBOLS = CURRENCY_SYMBOLS + "%°&+=#@×"

# The words, in several languages, that name the symbols of commands, paths and addresses.
SPOKEN_SYMBOL_NAMES = {
    "-": "dash hyphen minus tiret moins guion menos strich traço",
    "_": "underscore",
    ".": "dot point period punkt punto ponto 点",
    "/": "slash forward barra schrägstrich",
    "\\": "backslash back slash",
    "~": "tilde",
    "*": "star asterisk times étoile stern",
    "|": "pipe bar",
    "<": "less than",
    ">": "greater than arrow",
    "^": "caret",
}
_SYMBOL_NAMES = {"plus", "equals", "colon", *" ".join(SPOKEN_SYMBOL_NAMES.values()).split()}

# After these words, "'s" is not a possessive.
_NON_POSSESSIVE_WORDS = ("it", "he", "she", "that", "there", "here", "what", "who", "where", "how")

# Short forms whose expansion does not follow from their suffix.
CONTRACTIONS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "shan't": "shall not",
    "ain't": "is not",
    "let's": "let us",
    "y'all": "you all",
    "gonna": "going to",
    "wanna": "want to",
    "gotta": "got to",
    "kinda": "kind of",
    "sorta": "sort of",
    "outta": "out of",
    "lotta": "lot of",
    "lemme": "let me",
    "gimme": "give me",
    "dunno": "do not know",
    "tryna": "trying to",
    "shoulda": "should have",
    "coulda": "could have",
    "woulda": "would have",
    "dont": "do not",
    "didnt": "did not",
    "doesnt": "does not",
    "isnt": "is not",
    "cuz": "because",
    "&": "and",
    "+": "plus",
    "@": "at",
    "=": "equals",
    **{f"{word}'s": f"{word} is" for word in _NON_POSSESSIVE_WORDS},
}
_SUFFIX_EXPANSIONS = {
    "n't": "not",
    "'re": "are",
    "'ve": "have",
    "'ll": "will",
    "'m": "am",
    "'d": "would",
    "'s": "s",  # Ambiguous between "is", "has" and a possessive.
}
_FRENCH_ELISION_PATTERN = re.compile(r"(qu|[cdjlmnst])'(..+)")  # As in "j'ai" and "n'est".


def is_symbol_name(word: str) -> bool:
    """Return whether the normalized `word` is the spoken name of a symbol, such as "slash"."""
    return word in _SYMBOL_NAMES


def expand_contraction(word: str) -> list[str]:
    """Return the words that the normalized `word` is short for, without apostrophes.

    A word that is not a contraction expands to itself.
    """
    if word in CONTRACTIONS:
        return CONTRACTIONS[word].split()
    if "'" not in word:
        return [word]
    for suffix, expansion in _SUFFIX_EXPANSIONS.items():
        if word.endswith(suffix) and word != suffix:
            return [*expand_contraction(word.removesuffix(suffix)), expansion]
    if elision := _FRENCH_ELISION_PATTERN.fullmatch(word):
        return [elision[1] + "e", elision[2].replace("'", "")]
    return [word.replace("'", "")]
