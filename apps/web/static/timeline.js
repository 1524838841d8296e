// A thread of any length. Only a stretch of it is on the page: scrolling loads more at one end and drops the other.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { complain } from "./notices.js";

const MOST_SHOWN = 240;
const LOAD_WITHIN = 900; // pixels from either end
const AT_END_WITHIN = 60;

export class Timeline {
  #list = h("div");
  #earlier = false;
  #later = false;
  #loading = false;
  #jumps = 0;
  last = null; // the thread's last message, as of the last jump to its end
  tail = h("div"); // for what follows the stored messages
  element = h("div", { class: "scroller timeline", tabindex: 0, role: "region", "aria-label": "Messages" },
    h("div", { class: "column" }, this.#list, this.tail));

  constructor(thread, draw, onMove) {
    Object.assign(this, { thread, draw, onMove });
    this.element.addEventListener("scroll", () => this.#moved(), { passive: true });
  }

  get atEnd() {
    return !this.#later && this.#below < AT_END_WITHIN;
  }

  get #below() {
    return this.element.scrollHeight - this.element.scrollTop - this.element.clientHeight;
  }

  async showEnd() {
    if (await this.#jump({})) this.#scrollToEnd();
  }

  async showBeginning() {
    if (await this.#jump({ side: "after" })) this.element.scrollTop = 0;
  }

  async showMessage(id, { marked = true } = {}) {
    if (!(await this.#jump({ side: "around", mark: id }))) return;
    const found = this.#find(id);
    found.classList.toggle("found", marked);
    found.scrollIntoView({ block: found.offsetHeight > this.element.clientHeight ? "start" : "center" });
    found.focus({ preventScroll: true });
  }

  /** Reads the thread's end again and clears the tail, leaving a reader who has scrolled up where they are. */
  async catchUp() {
    const page = await get("messages", { thread: this.thread });
    const reading = this.atEnd ? null : this.#firstInView();
    if (reading && !page.messages.some(({ id }) => id === reading.dataset.id)) {
      this.last = page.messages.at(-1);
      this.#later = true;
      fill(this.tail);
      return this.#moved();
    }
    const top = reading?.getBoundingClientRect().top;
    this.#jumps++;
    this.#replace(page);
    fill(this.tail);
    if (reading) this.element.scrollTop += this.#find(reading.dataset.id).getBoundingClientRect().top - top;
    else this.#scrollToEnd();
  }

  /** Fills the tail, and follows it down unless the reader has scrolled away. */
  setTail(...content) {
    const following = this.atEnd;
    fill(this.tail, content);
    if (following) this.#scrollToEnd();
  }

  hide(id) {
    this.#find(id)?.remove();
  }

  async #jump(where) {
    const jump = ++this.#jumps;
    const page = await get("messages", { thread: this.thread, ...where });
    if (jump !== this.#jumps) return false;
    this.#replace(page);
    requestAnimationFrame(() => this.#moved());
    return true;
  }

  #replace({ messages, earlier, later }) {
    fill(this.#list, messages.map(this.draw));
    [this.#earlier, this.#later, this.tail.hidden] = [earlier, later, later];
    if (!later) this.last = messages.at(-1);
  }

  async #moved() {
    this.tail.hidden = this.#later;
    this.onMove();
    const upwards = this.#earlier && this.element.scrollTop < LOAD_WITHIN;
    if (this.#loading || !this.element.isConnected || !(upwards || (this.#later && this.#below < LOAD_WITHIN))) return;
    this.#loading = true;
    try {
      await this.#extend(upwards);
    } catch (error) {
      // Not again until the notice has been read: each scroll event would add another.
      setTimeout(() => (this.#loading = false), 5_000);
      return complain(error);
    }
    this.#loading = false;
    this.#moved();
  }

  async #extend(upwards) {
    const [list, jump] = [this.#list, this.#jumps];
    const edge = upwards ? list.firstElementChild : list.lastElementChild;
    const page = await get("messages", { thread: this.thread, side: upwards ? "before" : "after", mark: edge.dataset.id });
    if (jump !== this.#jumps) return;
    const top = edge.getBoundingClientRect().top;
    list[upwards ? "prepend" : "append"](...page.messages.map(this.draw));
    const overfull = list.childElementCount > MOST_SHOWN;
    while (list.childElementCount > MOST_SHOWN) (upwards ? list.lastElementChild : list.firstElementChild).remove();
    this.#earlier = upwards ? page.earlier : this.#earlier || overfull;
    this.#later = upwards ? this.#later || overfull : page.later;
    this.element.scrollTop += edge.getBoundingClientRect().top - top;
  }

  #scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  #find(id) {
    return [...this.#list.children].find((each) => each.dataset.id === id);
  }

  #firstInView() {
    const { top } = this.element.getBoundingClientRect();
    return [...this.#list.children].find((each) => each.getBoundingClientRect().bottom > top);
  }
}
