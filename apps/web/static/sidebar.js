import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { overview } from "./overview.js";
import { address, currentRoute } from "./routes.js";
import { daysAgo } from "./wording.js";

const LINKS = [
  ["", "plus", "New chat"],
  ["search", "search", "Search"],
  ["facts", "facts", "Facts"],
  ["files", "file", "Files"],
  ["preferences", "sliders", "Preferences"],
];
const STEP = 100;

const sidebar = document.getElementById("sidebar");
const threads = h("div", { class: "threads" });
const footer = h("footer");
let shown = STEP;

export function startSidebar() {
  fill(sidebar,
    h("div", { class: "brand" }, h("img", { src: "/static/logo.svg", alt: "" }), "Threadkeep"),
    h("div", null, LINKS.map(([view, symbol, label]) => h("a", { href: address(view) }, icon(symbol), label))),
    threads,
    footer);
  overview.addEventListener("change", draw);
}

export function markCurrent() {
  const { view, parameters } = currentRoute();
  const current = address(view, view === "thread" ? { id: parameters.id } : {});
  for (const link of sidebar.querySelectorAll("a")) link.ariaCurrent = link.getAttribute("href") === current ? "page" : null;
}

function draw() {
  const focused = threads.contains(document.activeElement) && document.activeElement.href;
  const groups = Map.groupBy(overview.threads.slice(0, shown), ({ last_at }) => age(daysAgo(last_at)));
  fill(threads,
    [...groups].map(([name, some]) => [h("h2", null, name), some.map(threadLink)]),
    !groups.size && h("p", { class: "muted" }, "Your conversations will be listed here."),
    overview.threads.length > shown && h("button", { class: "text-button", onclick: showMore }, "Show older"));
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

function threadLink({ id, title }) {
  return h("a", { href: address("thread", { id }), title, dir: "auto" }, title || "Untitled");
}

function age(days) {
  if (days <= 1) return days <= 0 ? "Today" : "Yesterday";
  return days <= 30 ? "Last 30 days" : "Earlier";
}
