from hypothesis import given
from hypothesis import strategies as st
from lupa.luajit21 import LuaRuntime

from tightcut_plugin.lua import format_lua_literal


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_format_lua_literal_of_any_text_evaluates_to_same_text(text):
    text += "1"  # A digit after an escape must not become part of it.
    table = LuaRuntime().eval(format_lua_literal({"key": [text]}))
    assert table.key[1] == text
