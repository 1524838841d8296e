// The panel that explains a reply.

import { get } from "./api.js";
import { h } from "./dom.js";
import { entryRow } from "./entry.js";
import { factRow } from "./fact.js";
import { openPanel } from "./frame.js";
import { quote } from "./quote.js";

const INEXACT = "This reply is from before exact records were kept. These are the messages before it now, which may not be those that were sent.";

export function explain({ id }, opener) {
  openPanel("Why this reply", async () => {
    const why = await get("why", { id });
    const unused = why.is_summary || (!why.model && why.route !== "none");
    const listed = (name, draw, lost) => withGaps(why[name].map(draw), why.forgotten_at[name], lost);
    return [
      route(why),
      figures(why),
      why.quoted.length > 0 && section(why.is_summary ? "Summarised" : "Quoted in the reply", why.quoted.map((each) => quote(each))),
      why.calls.length > 0 && section("Tool calls", why.calls.map(call)),
      why.profile.length + why.forgotten_at.profile.length > 0 && section("Profile", listed("profile", (entry) => entryRow(entry, { dated: false }), "An entry that has since been forgotten or written anew.")),
      !unused && [
        section("Facts", listed("facts", (fact) => factRow(fact, { dated: false }), "A fact that has since been forgotten, or replaced by an edit."), "No facts were known."),
        section("Recalled", listed("recalled", (each) => quote(each), "A message that has since been forgotten."), "Nothing was recalled."),
        section("Window", listed("window", (each) => quote(each, { withThread: false }), "A message that has since been forgotten."),
          "Nothing came before it in this thread.", !why.exact && INEXACT),
      ],
    ];
  }, opener);
}

function withGaps(items, places, lost) {
  for (const place of places) items.splice(place, 0, h("p", { class: "row muted lost" }, lost));
  return items;
}

function call({ tool, arguments: given, result, failed }) {
  return h("div", { class: "quote sent call" },
    h("span", { class: "quote-source" }, h("strong", null, tool), failed && h("span", null, "failed")),
    h("code", null, JSON.stringify(given)),
    result === null ? h("span", { class: "muted lost" }, "Its result has been forgotten, or never came.") : h("span", { class: "quote-text", dir: "auto" }, result));
}

function route({ route, model, calls }) {
  const tools = [...new Set([...calls.map(({ tool }) => tool), route])].filter((tool) => tool !== "none");
  const steps = ["memory", model ? "model" : "rules", ...tools, "reply"];
  const told = route === "none"
    ? model ? [h("code", null, model), " wrote it, and saw what is listed below."] : "It was answered by rule, with no model. Below is what the memory offered."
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

function section(title, items, ifNone, caution) {
  return h("section", { "aria-label": title },
    h("h3", null, title, h("span", { class: "count" }, String(items.length))),
    caution && h("p", { class: "muted small" }, caution),
    items.length ? h("div", { class: "card" }, items) : h("p", { class: "muted small" }, ifNone));
}
