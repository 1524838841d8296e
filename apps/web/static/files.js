// The view for documents, imports and exports, and for forgetting everything.

import { download } from "./api.js";
import { fill, h } from "./dom.js";
import { forget } from "./forget.js";
import { viewHeader } from "./frame.js";
import { icon, iconButton } from "./icons.js";
import { complain } from "./notices.js";
import { labelOf, overview } from "./overview.js";
import { address } from "./routes.js";
import { dismissFinishedUploads, keepFiles } from "./uploads.js";

export function showFiles(view, _, left) {
  const documents = h("div");
  const draw = () => fill(documents, overview.documents.length
    ? h("div", { class: "card" }, overview.documents.map(documentRow))
    : h("p", { class: "muted" }, "None yet. Once you add one, you can ask about it in any chat."));
  overview.addEventListener("change", draw, { signal: left });
  draw();
  fill(view, viewHeader("Files"), h("div", { class: "scroller" }, h("div", { class: "column page stack" },
    dropZone(),
    h("section", null, h("h2", null, "Documents"), documents),
    h("section", { class: "setting" },
      h("h2", null, "Download"),
      h("p", { class: "muted" }, "Take your whole memory as one file that Threadkeep can import again, or only your preferences and last ten messages."),
      h("div", { class: "inline" },
        downloadButton("Download everything", "threadkeep", "threadkeep.jsonl"),
        downloadButton("agent_memory.json", "agent-memory", "agent_memory.json"))),
    h("section", { class: "setting" },
      h("h2", null, "Start over"),
      h("p", { class: "muted" }, "Erase every conversation, document, fact and preference. You will see what goes before it does."),
      h("div", null, h("button", { class: "button danger", onclick: forgetEverything }, icon("trash"), "Forget everything"))))));
}

async function forgetEverything() {
  if (await forget("Forget everything?", { everything: true })) dismissFinishedUploads();
}

function dropZone() {
  const onchange = () => {
    keepFiles([...picker.files]);
    picker.value = "";
  };
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange });
  return h("div", { class: "state drop-zone" },
    icon("upload"),
    h("h2", null, "Drop in a document or an export"),
    h("p", null, "Text, HTML, PDF, office files, e-books, email or notebooks. Exports from ChatGPT, Claude, Open WebUI or Threadkeep, coding transcripts, an agent_memory.json, or a LangGraph SQLite file."),
    h("button", { class: "button primary", onclick: () => picker.click() }, "Choose files"),
    picker);
}

function documentRow({ thread, name, source }) {
  const label = labelOf({ name, source });
  return h("div", { class: "row" },
    icon("file"),
    h("a", { class: "grows", href: address("thread", { id: thread }), title: source, dir: "auto" }, label),
    iconButton("trash", `Forget ${label}`, () => forget("Forget this document?", { thread })));
}

function downloadButton(label, format, name) {
  const onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await download("export", { format }).then((blob) => save(blob, name), complain);
    button.ariaBusy = null;
  };
  const button = h("button", { class: "button", onclick }, icon("download"), label);
  return button;
}

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
