// The view for preferences.

import { get, send } from "./api.js";
import { choice } from "./choice.js";
import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";
import { memoryHeader } from "./memory-tabs.js";
import { complain, load, toast } from "./notices.js";
import { applyTheme, chosenTheme } from "./theme.js";

const LENGTHS = { short: "Short", medium: "Medium", long: "Long" };

export function showPreferences(view, _, left) {
  const content = h("div", { class: "column page stack" });
  fill(view, memoryHeader("preferences"), h("div", { class: "scroller" }, content));
  load(content, async () => sections(await get("preferences"), left));
}

function sections(preferences, left) {
  const [topics, own] = [h("div", { class: "chips" }), h("div", { class: "card own" })];
  const length = choice("Summary length", LENGTHS, preferences.summary_length, (chosen) => save("summary_length", chosen));
  const draw = () => {
    const { summary_length, favorite_topics, last_seen, ...others } = preferences;
    for (const option of length.querySelectorAll("input")) option.checked = option.value === summary_length;
    fill(topics, favorite_topics.map((topic) => h("span", { class: "chip" }, topic, iconButton("close", `Remove ${topic}`, () => setTopic(topic, false)))));
    fill(own, Object.entries(others).map(([key, value]) => h("div", { class: "row" },
      h("strong", null, key),
      h("span", { class: "grows", dir: "auto" }, typeof value === "string" ? value : JSON.stringify(value)),
      iconButton("close", `Unset ${key}`, () => save(key, null)))));
  };
  const change = async (path, body, fault = () => null) => {
    try {
      preferences = await send("PUT", path, body);
      if (fault()) return complain({ message: fault() });
      toast("Saved.");
      return true;
    } catch (error) {
      return complain(error);
    } finally {
      draw(); // what is stored, also after a failure
    }
  };
  const save = (key, value) => change("preferences", { key, value });
  const setTopic = (topic, wanted) => {
    if (!topic) return complain({ message: "Type a topic to add." });
    const isMissing = () => wanted && !preferences.favorite_topics.some((each) => each.toLowerCase() === topic.replace(/\s+/g, " ").toLowerCase());
    const before = JSON.stringify(preferences.favorite_topics.toSorted());
    const isSame = () => JSON.stringify(preferences.favorite_topics.toSorted()) === before;
    return change("preferences/topics", { topic, wanted }, () => isMissing() && isSame() && `“${topic}” was not added: it counts as the same as a topic that you have.`);
  };
  // Another tab may have changed them. Unchanged ones are left alone: the click that gave focus may be on one.
  const refresh = async () => {
    const stored = await get("preferences").catch(() => preferences);
    if (JSON.stringify(stored) === JSON.stringify(preferences)) return;
    preferences = stored;
    draw();
  };
  window.addEventListener("focus", refresh, { signal: left });
  draw();
  return [
    section("Summary length", "How long a summary is when you do not say.", length),
    section("Favourite topics", "What you are interested in. A chat adds to these too.",
      topics, adder("Add", { Topic: "astronomy" }, (topic) => setTopic(topic, true))),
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
