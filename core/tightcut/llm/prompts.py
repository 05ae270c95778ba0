"""Render prompt templates, and estimate how much of a model's context a text takes."""

from importlib.resources import files
from string import Template

TYPICAL_TOKEN_RATIO = 0.75  # Of a real tokenizer's count to that of `estimate_token_count`.


def render_prompt_template(template_name: str, **values: object) -> str:
    """Return the template `prompts/<template_name>.txt` with its placeholders set to `values`."""
    template_path = files("tightcut_templates") / "prompts" / f"{template_name}.txt"
    return Template(template_path.read_text("utf-8").strip()).substitute(values)


def estimate_token_count(text: str) -> float:
    """Return an upper estimate of the number of model tokens in `text`.

    The estimate is one token for three bytes, and a whole token for each digit. Real tokenizers
    average about four bytes per token in English, but some encode each digit separately.
    """
    digit_count = sum(map(str.isdigit, text))
    return len(text.encode()) / 3 + digit_count * 2 / 3
