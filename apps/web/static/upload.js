// Sends one file, as a document or as an export, and words what came of it.

import { upload } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { documentsCalled, refreshOverview } from "./overview.js";
import { counted } from "./wording.js";

const EXPORT = /\.(json|jsonl|zip|db|sqlite3?)$/i;
const MOST_PAGES_NAMED = 12;

export const isExport = (name) => EXPORT.test(name);
const isTaken = (name) => documentsCalled(name).length > 0;

/** The `name` to store a file under and the document that it `replaces`, or null if the user would rather skip it. */
export async function placeFor({ name }) {
  if (EXPORT.test(name)) return { name };
  await refreshOverview(); // another tab, or the terminal, may have added it
  const sources = documentsCalled(name).map(({ source }) => source);
  if (!sources.length) return { name };
  const other = freeName(name);
  const several = sources.length > 1;
  const choice = h("select", { "aria-label": "Document to replace" }, sources.map((source) => h("option", { value: source }, source)));
  const held = several ? `${sources.length} documents of this name` : `a document of this name${sources[0] === name ? "" : `, from ${sources[0]}`}`;
  const answer = await ask(`Replace ${name}?`,
    [h("p", { class: "muted" }, `You already have ${held}. Replacing erases the earlier text. If you keep both, the new one is called ${other}.`), several && choice],
    h("button", { class: "button" }, "Skip"),
    h("button", { class: "button danger", value: "replace" }, "Replace"),
    h("button", { class: "button primary", value: "both", autofocus: true }, "Keep both"));
  return { replace: { name, replaces: choice.value }, both: { name: other } }[answer] ?? null;
}

function freeName(name, number = 2) {
  const numbered = name.replace(/(\.\w+)?$/, (suffix) => ` (${number})${suffix}`);
  return isTaken(numbered) ? freeName(name, number + 1) : numbered;
}

/** Gives the `outcome` in words, and whether an import `canRestore` something that it left out as forgotten. */
export async function sendFile(file, { name, replaces }, restore, job) {
  // A browser reports a folder, or a file that it may not read, as if the server were down.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("It cannot be read. If it is a folder, drop the files in it.");
  });
  if (!EXPORT.test(name)) return { outcome: learned(await upload("documents", file, { name, replaces })) };
  const { new_messages, conversations, left_out = [] } = await upload("imports", file, { name, restore_forgotten: restore, job });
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
