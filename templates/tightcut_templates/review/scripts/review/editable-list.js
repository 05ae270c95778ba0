/** @file Lists whose items have a name that the user can edit in place. */

import { createElement, getElement } from "dom";
import { pageData } from "store";

/**
 * @template Item
 * @typedef {{ element: HTMLElement, update: (item: Item) => void }} ListRow
 */

// The server rejects longer names.
const MAX_NAME_LENGTH = 100;

/**
 * Return a function that shows an array of items in `listElement`.
 *
 * Rows are reused, so that a save never removes the input in which the user is typing.
 * @template Item
 * @param {HTMLElement} listElement
 * @param {(item: Item, index: number) => ListRow<Item>} createRow
 * @returns {(items: Item[]) => void}
 */
export function createListRenderer(listElement, createRow) {
  /** @type {ListRow<Item>[]} */
  const rows = [];
  return (items) => {
    for (const surplusRow of rows.splice(items.length)) surplusRow.element.remove();
    for (const [index, item] of items.entries()) {
      if (index === rows.length) {
        rows.push(createRow(item, index));
        listElement.append(rows[index].element);
      }
      rows[index].update(item);
    }
  };
}

/**
 * Return a text input with `ariaLabel` that passes a changed name to `saveName` on losing focus.
 * Its `defaultValue` is the saved name, to which it reverts if a change is cancelled or rejected.
 * @param {string} ariaLabel
 * @param {(name: string) => Promise<unknown>} saveName
 */
export function createNameInput(ariaLabel, saveName) {
  const input = createElement("input", {
    type: "text",
    dir: "auto",
    maxLength: MAX_NAME_LENGTH,
    ariaLabel,
    readOnly: !pageData.is_editable,
  });
  input.addEventListener("blur", async () => {
    if (input.value === input.defaultValue) return;
    await saveName(input.value.trim());
    input.value = input.defaultValue;
  });
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (isComposing) return;
    if (key === "Escape") input.value = input.defaultValue;
    if (key === "Enter" || key === "Escape") {
      getElement("transcript").focus({ preventScroll: true });
    }
  });
  return input;
}

/**
 * Show the saved `name` in `input`. If the name has not changed, any unsaved text is kept.
 * @param {HTMLInputElement} input
 * @param {string} name
 */
export function setSavedName(input, name) {
  if (input.defaultValue === name) return;
  input.defaultValue = name;
  input.value = name;
}
