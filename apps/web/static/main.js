// Starts the page, and shows the view that the address names.

import { showChat } from "./chat.js";
import { connection, otherTabs } from "./connection.js";
import { fill } from "./dom.js";
import { showFacts } from "./facts.js";
import { showFiles } from "./files.js";
import { closeOverlays, viewHeader } from "./frame.js";
import { errorState } from "./notices.js";
import { overview, refreshOverview } from "./overview.js";
import { showPreferences } from "./preferences.js";
import { showProfile } from "./profile.js";
import { address, currentRoute } from "./routes.js";
import { showSearch } from "./search.js";
import { markCurrent, startSidebar } from "./sidebar.js";
import { applyTheme } from "./theme.js";
import { resumeTurns } from "./turns.js";
import { acceptDrops, resumeUploads } from "./uploads.js";

const VIEWS = new Map(Object.entries({ search: showSearch, profile: showProfile, facts: showFacts, files: showFiles, preferences: showPreferences }));
const view = document.getElementById("view");
let leaving = new AbortController();

async function show() {
  try {
    if (overview.user === null) await refreshOverview().then(resumeTurns).then(resumeUploads);
  } catch (error) {
    return fill(view, viewHeader("Not connected"), errorState(error, show));
  }
  leaving.abort();
  leaving = new AbortController();
  closeOverlays();
  markCurrent();
  view.focus();
  const route = currentRoute();
  (VIEWS.get(route.view) ?? showChat)(view, route.parameters, leaving.signal);
}

function onKey(event) {
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  const typing = event.target.matches("input, textarea, select");
  const command = event.ctrlKey || event.metaKey;
  if (event.key === "Escape") closeOverlays();
  else if (command ? event.key === "k" : event.key === "/" && !typing) {
    event.preventDefault();
    if (currentRoute().view === "search") view.querySelector("input").select();
    else location.hash = address("search");
  }
}

/** By a double click's second half the button may be another: Send has become Stop, or a dialog has opened. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button:not(.repeats)")) return;
  event.preventDefault();
  event.stopPropagation();
}

applyTheme();
startSidebar();
acceptDrops();
window.addEventListener("hashchange", show);
document.addEventListener("keydown", onKey);
for (const type of ["mousedown", "click"]) document.addEventListener(type, ignoreSecondClick, { capture: true });
// A link to where we already are changes no address, but should still close the drawer or find its message.
document.addEventListener("click", ({ target }) => target.closest("a")?.getAttribute("href") === location.hash && show());
// The command line and other assistants write to the same memory. A failure here is shown by the next action.
const refresh = () => overview.user !== null && refreshOverview().catch(() => {});
window.addEventListener("focus", refresh);
otherTabs.addEventListener("message", refresh);
connection.addEventListener("back", refresh);
show();
