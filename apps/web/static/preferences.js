// The view for preferences.

import { get, send } from "./api.js";
import { choice } from "./choice.js";
import { fill, h } from "./dom.js";
import { viewHeader } from "./frame.js";
import { iconButton } from "./icons.js";
import { complain, load, toast } from "./notices.js";
import { applyTheme, chosenTheme } from "./theme.js";

export function showPreferences(view) {
  const content = h("div", { class: "column page stack" });
  fill(view, viewHeader("Preferences"), h("div", { class: "scroller" }, content));
  load(content, async () => sections(await get("preferences")));
}

function sections(preferences) {
  const [topics, own] = [h("div", { class: "chips" }), h("div", { class: "card own" })];
  const draw = () => {
    const { summary_length, favorite_topics, last_seen, ...others } = preferences;
    const without = (topic) => save("favorite_topics", favorite_topics.filter((each) => each !== topic));
    fill(topics, favorite_topics.map((topic) => h("span", { class: "chip" }, topic, iconButton("close", `Remove ${topic}`, () => without(topic)))));
    fill(own, Object.entries(others).map(([key, value]) => h("div", { class: "row" },
      h("strong", null, key),
      h("span", { class: "grows", dir: "auto" }, typeof value === "string" ? value : JSON.stringify(value)),
      iconButton("close", `Unset ${key}`, () => save(key, null)))));
  };
  const save = async (key, value) => {
    try {
      preferences = await send("PUT", "preferences", { key, value });
    } catch (error) {
      return complain(error);
    }
    draw();
    toast("Saved.");
    return true;
  };
  draw();
  return [
    section("Summary length", "How long a summary is when you do not say.",
      choice("Summary length", { short: "Short", medium: "Medium", long: "Long" }, preferences.summary_length, (length) => save("summary_length", length))),
    section("Favourite topics", "What you are interested in. A chat adds to these too.",
      topics, adder("Add", { Topic: "astronomy" }, (topic) => save("favorite_topics", [...preferences.favorite_topics, topic]))),
    section("Your own", "Anything else that the model should keep to. Setting a name again replaces its value.",
      own, adder("Set", { Name: "units", Value: "metric" }, save)),
    section("Appearance", "Kept in this browser only.",
      choice("Appearance", { system: "System", light: "Light", dark: "Dark" }, chosenTheme(), applyTheme)),
  ];
}

function section(title, text, ...controls) {
  return h("section", { class: "setting" }, h("h2", null, title), h("p", { class: "muted" }, text), controls);
}

function adder(verb, examples, add) {
  const inputs = Object.entries(examples).map(([label, example]) =>
    h("input", { class: "grows", required: true, "aria-label": label, placeholder: `${label}, such as ${example}` }));
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await add(...inputs.map((input) => input.value.trim()))) event.target.reset();
  };
  return h("form", { class: "inline", onsubmit }, inputs, h("button", { class: "button" }, verb));
}
