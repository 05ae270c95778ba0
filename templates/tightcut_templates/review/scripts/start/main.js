/** @file The entry point of the start page. */

import { initChatSettings } from "chat-settings";
import { findClosestTarget, readPageData } from "dom";
import { initEditForm } from "edit-form";
import { initFilePicker } from "file-picker";
import { renderRecentPlans } from "plans";

/** @import { StartPageData } from "server-types" */

const pageData = /** @type {StartPageData} */ (readPageData());

addEventListener("click", (event) => {
  findClosestTarget(event, "[data-closes-dialog]")?.closest("dialog")?.close();
});
initFilePicker(pageData.initial_directory);
initChatSettings(pageData.chat);
initEditForm();
renderRecentPlans(pageData.recent_plans);
