// What several parts of the page show: the user, the model, the threads and the documents.

import { get } from "./api.js";

const KEPT_BY_US = new Map([
  ["threadkeep:settings", "Settings and corrections"],
  ["threadkeep:profile", "Profile"],
  ["threadkeep:summaries", "Summaries"],
  ["threadkeep:notes", "Notes"],
  ["threadkeep:mcp", "From other assistants"],
]);

export const overview = Object.assign(new EventTarget(), { user: null, model: null, threads: [], documents: [], running: {} });

const CATCHING_UP_MS = 15_000;
let latest = null;
let timer = null;

export async function refreshOverview() {
  const request = (latest = get("overview"));
  const found = await request;
  if (request !== latest) return latest;
  for (const thread of found.threads) thread.title = KEPT_BY_US.get(thread.id) ?? thread.title;
  Object.assign(overview, found).dispatchEvent(new Event("change"));
  clearTimeout(timer);
  if (found.unread) timer = setTimeout(() => refreshOverview().catch(() => {}), CATCHING_UP_MS);
}

export const isDocument = (thread) => thread.startsWith("document:");
export const isConversation = (thread) => !isDocument(thread) && !thread.startsWith("threadkeep:");

export const documentsCalled = (name) => overview.documents.filter((each) => each.name === name);

/** A document's name, or its whole path where another has that name too. */
export const labelOf = ({ name, source }) => (documentsCalled(name).length > 1 ? source : name);

/** With those whose first turn is still running, which are not stored yet. */
export function conversations() {
  const unstored = Object.entries(overview.running).filter(([id]) => titleOf(id) === undefined);
  return [...unstored.map(([id, text]) => ({ id, title: text.slice(0, 80), last_at: new Date() })), ...overview.threads];
}

export function titleOf(thread) {
  return overview.threads.find(({ id }) => id === thread)?.title
    ?? overview.documents.find((each) => each.thread === thread)?.name
    ?? KEPT_BY_US.get(thread);
}
