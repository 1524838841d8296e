// The view for search.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { forget } from "./forget.js";
import { focusInput, viewHeader } from "./frame.js";
import { iconButton } from "./icons.js";
import { emptyState, load } from "./notices.js";
import { labelOf, overview } from "./overview.js";
import { quote } from "./quote.js";
import { noteRoute } from "./routes.js";
import { counted, speakerName } from "./wording.js";

const STEP = 25;
const MOST_HITS = 200;
const PAUSE_MS = 250;

export async function showSearch(view, given, left) {
  const place = history.state; // where the user was when they opened a hit
  const results = h("div", { class: "results" });
  const form = searchForm(given);
  const scroller = h("div", { class: "scroller" }, h("div", { class: "column page" }, form, results));
  let timer, wanted, shown;
  const search = (limit = STEP) => {
    clearTimeout(timer);
    if (left.aborted) return;
    [wanted, shown] = [Object.fromEntries(new FormData(form)), limit];
    noteRoute("search", wanted);
    return load(results, () => found(wanted, limit, search));
  };
  const searchSoon = (event) => {
    clearTimeout(timer);
    if (!event.isComposing) timer = setTimeout(search, PAUSE_MS);
  };
  form.addEventListener("input", searchSoon);
  form.addEventListener("compositionend", searchSoon);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  results.addEventListener("click", ({ target }) => {
    const hit = target.closest("a")?.hash;
    if (hit) noteRoute("search", wanted, { hit, shown, top: scroller.scrollTop });
  });
  fill(view, viewHeader("Search"), scroller);
  if (!place) focusInput(form.elements.query);
  await search(place?.shown);
  if (!place || left.aborted) return;
  noteRoute("search", wanted, place);
  scroller.scrollTop = place.top;
  [...results.querySelectorAll("a")].find(({ hash }) => hash === place.hit)?.focus({ preventScroll: true });
}

function searchForm({ query, thread, speaker, since, until }) {
  const option = (value, label, chosen) => h("option", { value, selected: value === chosen }, label);
  const field = (label, control) => h("label", { class: "field" }, label, control);
  const speakers = h("select", { name: "speaker" }, option("", "Anyone"), speaker && option(speaker, speakerName(speaker), speaker));
  // If this fails, so does the search, which says why.
  get("speakers").then((names) => speakers.append(...names.filter((name) => name !== speaker).map((name) => option(name, speakerName(name)))), () => {});
  return h("form", { role: "search", class: "search" },
    h("input", { type: "search", name: "query", value: query, maxlength: 1000, dir: "auto", autocomplete: "off", placeholder: "Search every conversation and document", "aria-label": "Search" }),
    field("In", h("select", { name: "thread" },
      option("", "Everything"),
      h("optgroup", { label: "Documents" }, overview.documents.map((each) => option(each.thread, labelOf(each), thread))),
      h("optgroup", { label: "Conversations" }, overview.threads.map((each) => option(each.id, each.title, thread))))),
    field("Said by", speakers),
    field("From", h("input", { type: "date", name: "since", value: since, max: "9000-01-01" })),
    field("To", h("input", { type: "date", name: "until", value: until, max: "9000-01-01" })),
    h("button", { hidden: true }));
}

function reach() {
  const names = new Intl.DisplayNames("en", { type: "language" });
  const read = Object.keys(overview.by_meaning).filter((code) => overview.by_meaning[code]);
  if (!read.length) return "It finds by words only.";
  if (read.length === Object.keys(overview.by_meaning).length) return "It finds by meaning as well as by words.";
  return `It finds by meaning in ${new Intl.ListFormat("en").format(read.map((code) => names.of(code)))}, and in other languages by words only.`;
}

async function found(wanted, limit, search) {
  if (!Object.values(wanted).some((value) => value.trim())) {
    return emptyState("search", "Search your memory", `${reach()} For an exact match, use “a quoted phrase”, AND, OR and NOT.`);
  }
  // The days are the browser's, and the server may be in another zone. A year that is half typed is left out.
  const instant = (date, time) => date >= "1000" && new Date(`${date}T${time}`).toISOString();
  const hits = await get("search", { ...wanted, limit, since: instant(wanted.since, "00:00"), until: instant(wanted.until, "23:59:59.999") });
  if (!hits.length) return emptyState("search", "Nothing found", `Try other words, or widen the filters. ${reach()}`);
  const more = hits.length === limit;
  const onForget = async ({ id }) => (await forget("Forget this message?", { ids: [id] })) && search(limit);
  return [
    h("p", { class: "muted small", role: "status" }, more ? `The ${wanted.query.trim() ? "best" : "latest"} ${limit} results` : counted(hits.length, "result")),
    h("div", { class: "card" }, hits.map((hit) => h("div", { class: "hit" }, quote(hit), iconButton("trash", "Forget this message", () => onForget(hit))))),
    more && limit < MOST_HITS && h("button", { class: "button", onclick: () => search(limit + STEP) }, "Show more"),
  ];
}
