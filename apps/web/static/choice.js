import { h } from "./dom.js";

/** A few options side by side. They are radio buttons, so the arrow keys work. */
export function choice(label, options, chosen, choose) {
  return h("div", { class: "choice", role: "radiogroup", "aria-label": label },
    Object.entries(options).map(([value, text]) =>
      h("label", null, h("input", { type: "radio", name: label, value, checked: value === chosen, onchange: () => choose(value) }), text)));
}
