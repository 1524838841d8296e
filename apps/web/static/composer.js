// The box to type in.

import { fill, h } from "./dom.js";
import { fitHeight, isSendKey } from "./editor.js";
import { focusInput } from "./frame.js";
import { iconButton } from "./icons.js";

export class Composer {
  #input = h("textarea", { rows: 1, dir: "auto", placeholder: "Write a message", "aria-label": "Message", enterkeyhint: "send" });
  #action = h("span");
  #busy = false;
  element = h("div", { class: "composer" }, this.#input, this.#action);

  /** What is typed and not sent is kept under `key` while the user looks elsewhere, or reloads the tab. */
  constructor(key, onSend, onStop) {
    Object.assign(this, { key, onSend, onStop });
    this.#input.addEventListener("input", () => this.#changed());
    this.#input.addEventListener("keydown", (event) => {
      if (!isSendKey(event)) return;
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
    this.offer(sessionStorage.getItem(`unsent:${this.key}`) ?? "");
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
    fitHeight(this.#input);
    sessionStorage.removeItem(`unsent:${this.key}`);
    try {
      if (this.#input.value) sessionStorage.setItem(`unsent:${this.key}`, this.#input.value);
    } catch {
      // It is too long for the browser's store, and for a message.
    }
  }
}
