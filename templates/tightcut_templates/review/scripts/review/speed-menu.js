/** @file The menu that sets the playback speed. */

import { getElement } from "dom";
import { setUserSpeed } from "player";

/**
 * Listen for changes of the menu.
 *
 * After a choice with the pointer, the focus returns to the transcript, so that the arrow keys work
 * as shortcuts again. With the keyboard, the menu keeps the focus until Escape is pressed.
 */
export function initSpeedMenu() {
  const menu = getElement("speed", HTMLSelectElement);
  const transcript = getElement("transcript");
  let isUsingKeyboard = false;
  menu.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") transcript.focus();
    else isUsingKeyboard = true;
  });
  menu.addEventListener("pointerdown", () => {
    isUsingKeyboard = false;
  });
  menu.addEventListener("change", () => {
    setUserSpeed(Number(menu.value));
    if (!isUsingKeyboard) transcript.focus({ preventScroll: true });
  });
}
