import assert from "node:assert/strict";
import { test } from "node:test";
import { getShortcut } from "shortcuts";

test("getShortcut treats Command as Ctrl", () => {
  const event = { key: "Z", code: "KeyZ", shiftKey: true };
  assert.equal(getShortcut({ ...event, ctrlKey: true }), "ctrl+shift+z");
  assert.equal(getShortcut({ ...event, metaKey: true }), "ctrl+shift+z");
});

test("getShortcut ignores Shift for punctuation but not for named keys", () => {
  assert.equal(getShortcut({ key: "?", code: "Slash", shiftKey: true }), "?");
  const arrowEvent = { key: "ArrowLeft", code: "ArrowLeft", shiftKey: true };
  assert.equal(getShortcut(arrowEvent), "shift+arrowleft");
});

test("getShortcut with a Cyrillic layout uses the position of the key", () => {
  assert.equal(getShortcut({ key: "ч", code: "KeyX" }), "x");
});

test("getShortcut with an AZERTY layout uses the letter of the key", () => {
  assert.equal(getShortcut({ key: "q", code: "KeyA" }), "q");
});
