/** @file The choice between the offline editor and the chat model, and the API key dialog. */

import { getErrorMessage, postJson } from "api";
import { getElement } from "dom";

/** @import { ChatStatus } from "server-types" */

const offlineRadio = getElement("editor-offline", HTMLInputElement);
const chatRadio = getElement("editor-chat", HTMLInputElement);
const keyButton = getElement("open-key-dialog");
const keyDialog = getElement("key-dialog", HTMLDialogElement);
const keyForm = getElement("key-form", HTMLFormElement);
const keyError = getElement("key-error");
let isChatReady = false;

/**
 * Show `chatStatus`, and ask for an API key if the user selects the chat model without one.
 * @param {ChatStatus} chatStatus
 */
export function initChatSettings(chatStatus) {
  setChatStatus(chatStatus);
  keyButton.addEventListener("click", () => keyDialog.showModal());
  chatRadio.addEventListener("change", () => {
    if (!isChatReady) keyDialog.showModal();
  });
  keyForm.addEventListener("submit", (event) => {
    event.preventDefault();
    storeApiKey();
  });
  keyDialog.addEventListener("close", () => {
    keyForm.reset();
    keyError.textContent = "";
    if (!isChatReady) offlineRadio.checked = true;
  });
}

/** Return whether the user has selected the offline editor. */
export function isOfflineSelected() {
  return offlineRadio.checked;
}

/** Store the key that was typed into the dialog, and select the chat model. */
async function storeApiKey() {
  const apiKey = getElement("api-key", HTMLInputElement).value;
  try {
    setChatStatus(await postJson("api-key", { api_key: apiKey }));
    chatRadio.checked = true;
    keyDialog.close();
  } catch (error) {
    keyError.textContent = getErrorMessage(error);
  }
}

/** @param {ChatStatus} chatStatus */
function setChatStatus(chatStatus) {
  isChatReady = chatStatus.is_ready;
  getElement("editor-chat-description").textContent = isChatReady
    ? `Only the text goes to ${chatStatus.host}`
    : "Needs an API key";
  keyButton.textContent = isChatReady ? "Store another key" : "Store an API key";
}
