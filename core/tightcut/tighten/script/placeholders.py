"""The patterns of the placeholders that people write in place of words that must be removed."""

import re

_MASK_CHARACTERS = "*#_?•●○■□▪◼×＊＃〇"
_BLOCK_CHARACTERS = "\u2580-\u259f⬛"
# Words that say that something was removed, in any case.
_REMOVAL_WORDS = (
    r"redact(?:ed|ion)?|censored|b(?:l)?ee+p(?:ed)?|anonymi[sz]ed|withheld|j(?:ohn|ane) doe"
    r"|name (?:removed|omitted)"
    r"|geschwärzt|zensiert|pie+p|censurée?|caviardée?|bi+p|censurad[oa]"
)
# Words that are placeholders only in capitals, as in "NAME" and "CLIENT_2".
_FIELD_WORDS = (
    "NAME|SURNAME|PERSON|CLIENT|CUSTOMER|COMPANY|EMPLOYER|ADDRESS|EMAIL|PHONE|NUMBER|CITY|LOCATION"
    "|PASSWORD|REMOVED|DELETED|OMITTED|HIDDEN|CUT|CONFIDENTIAL|PRIVATE|ANON|ANONYMOUS|NOM|NOMBRE"
)

# A word that is masked whole or in part, such as "xxx", "###", "R*****" or "555-XXX-XXXX".
_MASKED_WORD = (
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9@.$+-]{0,40}"
    rf"(?:[xX]{{3}}|(?<![A-Za-z])[xX]{{2}}(?![A-Za-z])|[{_BLOCK_CHARACTERS}]"
    rf"|(?!\?)[{_MASK_CHARACTERS}]{{3}}|(?<=[A-Za-z])\*\*|[○〇×]{{2}}))"
    rf"(?:[A-Za-z0-9$+{_MASK_CHARACTERS}{_BLOCK_CHARACTERS}]|[@.-](?=[\w{_BLOCK_CHARACTERS}*#]))+"
)
# The second alternative is the Cyrillic letter that looks like "x".
_MASK_RUN = (
    rf"[{_BLOCK_CHARACTERS}]+|[\u0425\u0445]{{3,}}|某{{2,}}"
    rf"|(?<!\S)(?:[-–—~@$^=+%]{{3,}}|[{_MASK_CHARACTERS}]{{2,}})(?![\w-])"
)
_TEMPLATE_FIELD = r"(?<![\w>}])(?:<+[^<>\s][^<>\n]{0,60}>+|\$?\{+[^{}\n]{1,60}\}+|%[A-Z_]+%)"
_KEYWORD = rf"\b(?:(?i:{_REMOVAL_WORDS})|(?:[A-Z]+_)?(?:{_FIELD_WORDS})(?:_[A-Z]+|_?\d+)?)\b"

# Any placeholder other than one in round or square brackets, which may also be a remark.
PLACEHOLDER_REGEX = f"{_MASKED_WORD}|{_MASK_RUN}|{_TEMPLATE_FIELD}|{_KEYWORD}"

_PLACEHOLDER_PATTERN = re.compile(
    rf"[\[【]|[(\"“«]?(?:{PLACEHOLDER_REGEX})|\(?(?i:.*(?:redact|remov|censor|bleep|name\)))"
)


def is_placeholder(annotation: str) -> bool:
    """Return whether the `annotation` of a script may stand for words that must be removed."""
    return _PLACEHOLDER_PATTERN.match(annotation) is not None
