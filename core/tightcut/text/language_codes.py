"""Convert the language names that users and speech recognizers write to Whisper's codes."""

import re

_WHISPER_CODES = """
af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr
ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc
pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue
zh
""".split()  # noqa: SIM905
# Whisper's codes follow ISO 639, except for these.
_ISO_TO_WHISPER_CODE = {"jv": "jw", "nb": "no", "fil": "tl"}
_MAX_CODE_LENGTH = 3
_CHINESE_CODES = ("zh", "yue")
_TRADITIONAL_SUBTAGS = ("hant", "traditional", "tw", "hk", "mo")

TRADITIONAL_TAG_SUFFIX = "-Hant"


def parse_language_tag(name: str) -> str | None:
    """Return the result of `parse_language_code`, with a suffix if `name` is Traditional Chinese.

    For example, "zh-TW" and "zh_HK" give "zh-Hant", and "zh-CN" gives "zh".
    """
    subtags = set(re.findall("[a-z]+", name.lower()))
    code = parse_language_code(name.lower().removeprefix("traditional "))
    is_traditional = "hans" not in subtags and not subtags.isdisjoint(_TRADITIONAL_SUBTAGS)
    return f"{code}{TRADITIONAL_TAG_SUFFIX}" if code in _CHINESE_CODES and is_traditional else code


def parse_language_code(name: str) -> str | None:
    """Return Whisper's code for the language `name`, or None if Whisper has no such language.

    For example, "en-US", "eng" and "English" all give "en".
    """
    primary_name = re.split(r"[-_ ]", name.strip().lower())[0]
    if not primary_name:
        return None
    if primary_name in _WHISPER_CODES:
        return primary_name

    import langcodes

    try:
        if len(primary_name) <= _MAX_CODE_LENGTH:
            language = langcodes.get(primary_name)
        else:
            language = langcodes.find(primary_name, language="en")
    except (LookupError, ValueError):
        return None
    iso_code = language.prefer_macrolanguage().language or ""
    code = _ISO_TO_WHISPER_CODE.get(iso_code, iso_code)
    return code if code in _WHISPER_CODES else None
