// The box to type in.

import { fill, h } from "./dom.js";
import { focusInput } from "./frame.js";
import { iconButton } from "./icons.js";

const COMPOSING = 229; // Safari ends a composition before its Enter arrives, and marks that key only by this code
const unsent = new Map();

export class Composer {
  #input = h("textarea", { rows: 1, dir: "auto", placeholder: "Write a message", "aria-label": "Message", enterkeyhint: "send" });
  #action = h("span");
  #busy = false;
  element = h("div", { class: "composer" }, this.#input, this.#action);

  /** What is typed and not sent is kept under `key` while the user looks elsewhere. */
  constructor(key, onSend, onStop) {
    Object.assign(this, { key, onSend, onStop });
    this.#input.addEventListener("input", () => this.#changed());
    this.#input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING) return;
      event.preventDefault();
      this.#submit();
    });
    this.busy = false;
  }

  set busy(busy) {
    this.#busy = busy;
    const hadFocus = this.#action.contains(document.activeElement);
    fill(this.#action, busy ? iconButton("stop", "Stop", this.onStop, "primary") : iconButton("up", "Send", () => this.#submit(), "primary"));
    if (hadFocus) focusInput(this.#input);
  }

  /** Call it once the element is on the page. */
  start() {
    this.offer(unsent.get(this.key) ?? "");
  }

  /** Puts text in front of whatever has been typed. */
  offer(text) {
    this.#input.value = [text, this.#input.value].filter(Boolean).join("\n");
    this.#changed();
    focusInput(this.#input);
  }

  #submit() {
    const text = this.#input.value.trim();
    if (!text || this.#busy) return;
    this.#input.value = "";
    this.#changed();
    this.onSend(text);
  }

  #changed() {
    unsent.set(this.key, this.#input.value);
    this.#input.style.height = "auto";
    this.#input.style.height = `${this.#input.scrollHeight}px`;
  }
}
