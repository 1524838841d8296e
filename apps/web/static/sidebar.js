import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { MEMORY_VIEWS } from "./memory-tabs.js";
import { conversations, overview } from "./overview.js";
import { address, currentRoute } from "./routes.js";
import { daysAgo, folded, isUndated, month, shortDay } from "./wording.js";

const LINKS = [
  ["", "plus", "New chat"],
  ["profile", "facts", "Profile"],
  ["search", "search", "Search"],
  ["files", "file", "Files"],
];
const STEP = 100;

const sidebar = document.getElementById("sidebar");
const threads = h("div", { class: "threads" });
const filter = h("input", { type: "search", placeholder: "Filter threads", "aria-label": "Filter threads", oninput: draw });
const catchingUp = h("span", { class: "tag", title: "The model has messages to read", hidden: true }, "catching up");
const footer = h("footer");
let shown = STEP;

export function startSidebar() {
  fill(sidebar,
    h("div", { class: "brand" }, h("img", { src: "/static/logo.svg", alt: "" }), "Threadkeep"),
    h("div", null, LINKS.map(([view, symbol, label]) => h("a", { href: address(view) }, icon(symbol), label, view === "profile" && catchingUp))),
    h("div", { class: "thread-filter" }, filter),
    threads,
    footer);
  overview.addEventListener("change", draw);
}

export function markCurrent() {
  const { view, parameters } = currentRoute();
  const current = address(view in MEMORY_VIEWS ? "profile" : view, view === "thread" ? { id: parameters.id } : {});
  for (const link of sidebar.querySelectorAll("a")) link.ariaCurrent = link.getAttribute("href") === current ? "page" : null;
}

function draw() {
  if (overview.user === null) return;
  catchingUp.hidden = !overview.unread;
  const focused = threads.contains(document.activeElement) && document.activeElement.href;
  const wanted = folded(filter.value.trim());
  const matching = conversations().filter(({ title }) => folded(title).includes(wanted));
  const groups = Map.groupBy(matching.slice(0, shown), ({ last_at }) => age(last_at));
  fill(threads,
    [...groups].map(([name, some]) => [h("h2", null, name), some.map(threadLink)]),
    !groups.size && h("p", { class: "muted" }, wanted ? "No title has that. Search looks inside threads." : "Your conversations will be listed here."),
    matching.length > shown && h("button", { class: "text-button", onclick: showMore }, "Show older"));
  fill(footer,
    h("span", { class: "avatar", "aria-hidden": "true" }, [...overview.user][0].toUpperCase()),
    h("div", null, h("strong", null, overview.user), h("span", null, overview.model ?? "No model")));
  markCurrent();
  if (focused) [...threads.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
}

function showMore() {
  shown += STEP;
  draw();
  threads.querySelectorAll("a")[shown - STEP].focus();
}

function threadLink({ id, title, last_at }) {
  return h("a", { href: address("thread", { id }), title },
    h("span", { class: "grows", dir: "auto" }, title || "Untitled"),
    daysAgo(last_at) > 1 && !isUndated(last_at) && h("time", { datetime: last_at }, shortDay(last_at)));
}

function age(at) {
  const days = daysAgo(at);
  if (days <= 1) return days <= 0 ? "Today" : "Yesterday";
  if (isUndated(at)) return "Undated";
  return days <= 30 ? "Last 30 days" : month(at);
}
