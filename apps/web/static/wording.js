// Dates, counts and names as the page words them.

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const MONTH = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric" });
const SHORT_DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const ROLES = {
  user: "You",
  assistant: "Assistant",
  system: "System",
  tool: "Tool",
  document: "Documents",
  summary: "Summary",
  setting: "Set by you",
  profile: "Profile",
};

/** The writer's clock, as in a prompt. Only UTC, which does not say where they were, becomes the reader's. */
const asWritten = (at) => new Date(typeof at === "string" ? at.replace(/[+-](?!00:00)\d\d:\d\d$/, "") : at);

export const day = (at) => DAY.format(asWritten(at));
export const month = (at) => MONTH.format(asWritten(at));
export const shortDay = (at) => SHORT_DAY.format(asWritten(at));
export const isUndated = (at) => Date.parse(at) >= 0 && Date.parse(at) < Date.UTC(1970, 1); // where imports put what has no date
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
export const moment = (at) => (daysAgo(at) === 0 ? TIME : MOMENT).format(asWritten(at));
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const speakerName = (name) => (Object.hasOwn(ROLES, name) ? ROLES[name] : name);
export const subjectName = (subject) => (subject === "user" ? "You" : subject);
export const relationName = (relation) => relation.replace(/^pref:/, "").replaceAll("_", " ");

export function daysAgo(at) {
  const midnight = (date) => date.setHours(0, 0, 0, 0);
  return Math.round((midnight(new Date()) - midnight(asWritten(at))) / 86_400_000);
}

export function author(message) {
  if (message.document) return [message.document, message.place].filter(Boolean).join(", ");
  return speakerName(message.speaker ?? message.role);
}

export function period({ since, until }) {
  const from = isUndated(since) ? null : day(since);
  if (until) return from ? `${from} – ${day(until)}` : `until ${day(until)}`;
  return from ? `since ${from}` : "undated";
}
