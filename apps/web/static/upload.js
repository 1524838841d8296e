// Sends one file, as a document or as an export, and words what came of it.

import { upload } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { overview, refreshOverview } from "./overview.js";
import { counted } from "./wording.js";

const EXPORT = /\.(json|jsonl|zip|db|sqlite3?)$/i;
const MOST_PAGES_NAMED = 12;

const isTaken = (name) => overview.documents.some(({ source }) => source === name);

/** The name to store a file under, or null if the user would rather skip it. */
export async function nameFor({ name }) {
  if (EXPORT.test(name)) return name;
  await refreshOverview(); // another tab may have added it
  if (!isTaken(name)) return name;
  const other = freeName(name);
  const answer = await ask(`Replace ${name}?`,
    h("p", { class: "muted" }, `You already have a document of this name. Replacing it erases the earlier text. If you keep both, the new one is called ${other}.`),
    h("button", { class: "button" }, "Skip"),
    h("button", { class: "button danger", value: name }, "Replace"),
    h("button", { class: "button primary", value: other, autofocus: true }, "Keep both"));
  return answer || null;
}

function freeName(name, number = 2) {
  const numbered = name.replace(/(\.\w+)?$/, (suffix) => ` (${number})${suffix}`);
  return isTaken(numbered) ? freeName(name, number + 1) : numbered;
}

/** Gives the `outcome` in words, and whether an import `canRestore` something that it left out as forgotten. */
export async function sendFile(file, name, restore) {
  // A browser reports a folder, or a file that it may not read, as if the server were down.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("It cannot be read. If it is a folder, drop the files in it.");
  });
  if (!EXPORT.test(name)) return { outcome: learned(await upload("documents", file, { name })) };
  const { new_messages, conversations, left_out = [] } = await upload("imports", file, { name, restore_forgotten: restore });
  const outcome = `${counted(new_messages, "new message")} imported${conversations ? ` from ${counted(conversations, "conversation")}` : ""}.`;
  return {
    outcome: left_out.length ? `${outcome} Left out: ${left_out.join(", ")}.` : outcome,
    canRestore: left_out.some((reason) => reason.includes("forgotten")),
  };
}

function learned({ passages, replaced, pages_without_text: blank = [] }) {
  const outcome = `${counted(passages, "passage")} kept${replaced ? ", in place of the earlier version" : ""}.`;
  const pages = blank.length > MOST_PAGES_NAMED ? counted(blank.length, "page") : `${blank.length > 1 ? "pages" : "page"} ${blank.join(", ")}`;
  return blank.length ? `${outcome} No text was found on ${pages}: a scan cannot be read.` : outcome;
}
