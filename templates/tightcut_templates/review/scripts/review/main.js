/** @file The entry point of the review page and the report. */

import { initChapters } from "chapters";
import { initCommands } from "commands";
import { initCutSummary } from "cut-summary";
import { initExportDialog } from "export-dialog";
import { initFlags } from "flags";
import { initMedia } from "media";
import { initOverview } from "overview";
import { initPlayer } from "player";
import { initReorder } from "reorder";
import { initSavedPosition } from "saved-position";
import { initSaving } from "saving";
import { initSearch } from "search";
import { initSelection } from "selection";
import { initSpeakers } from "speakers";
import { initSpeedMenu } from "speed-menu";
import { initStatusBars } from "status-bars";
import { pageData } from "store";
import { initTakes } from "takes";
import { initTranscript } from "transcript";
import { initTranscriptClicks } from "transcript-clicks";
import { initTranscriptHighlights } from "transcript-highlights";
import { initTranscriptLayout } from "transcript-layout";
import { initWaveform } from "waveform";

// Subscribers are notified in this order. The layout must precede the words, and the words must
// precede everything that refers to their elements.
initPlayer();
initTranscriptLayout();
initTranscript();
initTranscriptHighlights();
initSelection();
initTranscriptClicks();
initStatusBars();
initCutSummary();
initFlags();
initSpeakers();
initChapters();
initWaveform();
initOverview();
initCommands();
initSpeedMenu();
initSavedPosition();
initMedia();
if (pageData.is_editable) {
  initSearch();
  initReorder();
  initTakes();
  initExportDialog();
  initSaving();
}
