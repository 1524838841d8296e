// The view of all facts, as a list or drawn.

import { get } from "./api.js";
import { choice } from "./choice.js";
import { fill, h } from "./dom.js";
import { drawFacts } from "./fact-graph.js";
import { factRow, openFact, whose } from "./fact.js";
import { memoryHeader } from "./memory-tabs.js";
import { morph } from "./morph.js";
import { emptyState, load } from "./notices.js";
import { overview } from "./overview.js";
import { noteRoute } from "./routes.js";
import { counted, folded, subjectName } from "./wording.js";

const LISTED = 200;
const DRAWN = 60;

export function showFacts(view, { as = "list", ended = "", filter = "" }, left) {
  const state = { as, ended, filter };
  const content = h("div");
  let facts = null;
  const draw = async () => shown((facts ??= await get("facts", { history: true })), state);
  const change = (changed) => {
    noteRoute("facts", Object.assign(state, changed));
    load(content, draw);
  };
  const refresh = async () => {
    const stored = await get("facts", { history: true }).catch(() => facts);
    if (JSON.stringify(stored) === JSON.stringify(facts)) return;
    facts = stored;
    load(content, draw);
  };
  overview.addEventListener("change", refresh, { signal: left });
  const toolbar = h("div", { class: "inline toolbar" },
    h("input", { type: "search", class: "grows", placeholder: "Filter facts", "aria-label": "Filter facts", value: filter, oninput: ({ target }) => change({ filter: target.value }) }),
    h("label", { class: "check" }, h("input", { type: "checkbox", checked: Boolean(ended), onchange: ({ target }) => change({ ended: target.checked && "yes" }) }), "Show ended"),
    choice("Show as", { list: "List", graph: "Graph" }, as, (value) => change({ as: value })));
  fill(view, memoryHeader("facts"), h("div", { class: "scroller" }, h("div", { class: "column wide page" }, toolbar, content)));
  load(content, draw);
}

function shown(all, { as, ended, filter }) {
  if (!all.length) return emptyState("facts", "No facts yet", "Say something about yourself in a chat, such as “I live in Lisbon”, and it will appear here.");
  const facts = all.filter((fact) => (ended || !fact.until) && folded(`${fact.text} ${fact.subject}`).includes(folded(filter.trim())));
  if (!facts.length) return emptyState("search", "No fact matches", "Try fewer letters, or show the facts that have ended.");
  if (as !== "graph") return list(facts, LISTED);
  return [
    graph(facts.slice(-DRAWN)),
    facts.length > DRAWN && h("p", { class: "muted small" }, `The newest ${DRAWN} of ${counted(facts.length, "fact")}. Filter to see others.`),
  ];
}

/** It is laid out again whenever its room changes, as when the panel opens beside it. */
function graph(facts) {
  const element = h("div", { class: "card graph" }, drawFacts(facts, Infinity, openFact));
  const fit = () => morph(element.firstChild, drawFacts(facts, element.clientWidth, openFact));
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(element);
  return element;
}

function list(facts, most) {
  const userFirst = facts.toReversed().sort((a, b) => (b.subject === "user") - (a.subject === "user"));
  const element = h("div", { class: "stack" },
    [...Map.groupBy(userFirst.slice(0, most), whose)].map(([subject, some]) =>
      h("section", null, h("h2", null, subjectName(subject)), h("div", { class: "card" }, some.map((fact) => factRow(fact))))),
    facts.length > most && h("button", { class: "button", onclick: () => element.replaceWith(list(facts, most + LISTED)) }, "Show more"));
  return element;
}
