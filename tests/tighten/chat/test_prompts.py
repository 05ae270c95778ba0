"""Test the system prompts of edit requests."""

from helpers.edit_cases import MARKED_TEXT_WITH_FILLER, assert_edit
from helpers.synthetic_text import generate_sentences


def test_prompt_depends_on_style_prompt_file_and_instruction(start_chat_server, tmp_path):
    server = start_chat_server()
    prompt_path = tmp_path / "prompt.txt"
    prompt_path.write_text("Delete $ums {only}.", encoding="utf-8-sig")
    custom_options = {"prompt": prompt_path, "instruct": "drop $5 ads"}
    for options in ({}, {"style": "light"}, {"style": "tight"}, custom_options):
        assert_edit(MARKED_TEXT_WITH_FILLER, base_url=server.url, **options)

    assert len(set(server.system_prompts)) == 4
    custom_prompt = server.system_prompts[3]
    assert custom_prompt.startswith("Delete $ums {only}.")
    assert "drop $5 ads" in custom_prompt


def test_prompt_of_every_chunk_has_keywords_of_whole_transcript(start_chat_server):
    server = start_chat_server()
    opening = "Sourdough needs time. Feed your sourdough daily. I bake sourdough on Sundays."
    sentences = generate_sentences(200)
    assert_edit(" ".join([opening, *sentences]), base_url=server.url)

    last_chunk_text = next(text for text in server.request_texts if sentences[-1] in text)
    assert "sourdough" not in last_chunk_text
    assert all("sourdough" in prompt for prompt in server.system_prompts)


def test_chinese_keywords_are_words_and_not_characters(start_chat_server):
    server = start_chat_server()
    text = "这次活动很重要。报名活动的同学请注意。明天的活动在下午开始。"
    assert_edit(text, language="zh", base_url=server.url)
    assert server.system_prompts[0].endswith("misheard: 活动.")
