// The panel that explains a reply.

import { get } from "./api.js";
import { h } from "./dom.js";
import { factRow } from "./fact.js";
import { openPanel } from "./frame.js";
import { quote } from "./message.js";
import { counted } from "./wording.js";

export function explain({ id }) {
  openPanel("Why this reply", async () => {
    const why = await get("why", { id });
    const unused = !why.model && why.route !== "none";
    return [
      route(why),
      figures(why),
      why.quoted.length > 0 && section("Quoted in the reply", why.quoted.map((each) => quote(each))),
      !unused && [
        section("Facts", why.facts.map((fact) => factRow(fact, { dated: false })), "No facts were known."),
        section("Recalled", why.recalled.map((each) => quote(each)), "Nothing was recalled."),
        section("Window", why.window.map((each) => quote(each, { withThread: false })), "Nothing came before it in this thread."),
      ],
      why.forgotten > 0 && h("p", { class: "muted small" }, `${counted(why.forgotten, "more item")} went into it, since forgotten.`),
    ];
  });
}

function route({ route, model }) {
  const steps = ["memory", model ? "model" : "rules", route !== "none" && route, "reply"].filter(Boolean);
  const told = route === "none"
    ? model ? [h("code", null, model), " wrote it with no tool, and saw what is listed below."] : "It was answered by rule, with no model. Below is what the memory offered."
    : model ? [h("code", null, model), ` saw what is listed below and chose the ${route} tool.`] : `A rule chose the ${route} tool, which sees nothing of the memory.`;
  return h("section", null,
    h("ol", { class: "route", "aria-label": "Route" }, steps.map((step) => h("li", null, step))),
    h("p", { class: "muted small" }, told));
}

function figures({ model, ms, input_tokens, output_tokens }) {
  const tokens = (count) => (count ?? (model ? "–" : 0)).toLocaleString();
  const time = ms === null ? "–" : ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
  const named = { Time: time, "Tokens in": tokens(input_tokens), "Tokens out": tokens(output_tokens) };
  return h("dl", { class: "figures" }, Object.entries(named).map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))));
}

function section(title, items, ifNone) {
  return h("section", { "aria-label": title },
    h("h3", null, title, h("span", { class: "count" }, String(items.length))),
    items.length ? h("div", { class: "card" }, items) : h("p", { class: "muted small" }, ifNone));
}
