// A thread of any length. Only a stretch of it is on the page: scrolling loads more at one end and drops the other.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { complain } from "./notices.js";
import { noteSelection } from "./selection.js";

const MOST_SHOWN = 240;
const LOAD_WITHIN = 900; // pixels from either end
const AT_END_WITHIN = 60;

export class Timeline {
  #list = h("div");
  #earlier = false;
  #later = false;
  #loading = false;
  #jumps = 0;
  #leftEnd = false; // the reader has scrolled up, however little
  #lastTop = 0;
  latest = { messages: [] }; // the thread's last page, as of the last time that it was read
  tail = h("div"); // for what follows the stored messages
  element = h("div", { class: "scroller timeline", tabindex: 0, role: "region", "aria-label": "Messages" },
    h("div", { class: "column" }, this.#list, this.tail));

  constructor(thread, draw, onMove) {
    Object.assign(this, { thread, draw, onMove });
    this.element.addEventListener("scroll", () => this.#moved(), { passive: true });
  }

  get atEnd() {
    const top = this.element.scrollTop;
    if (this.#below < 2 || top !== this.#lastTop) this.#leftEnd = top < this.#lastTop && this.#below >= 2;
    this.#lastTop = top;
    return !this.#later && !this.#leftEnd && this.#below < AT_END_WITHIN;
  }

  /** Whether there are messages above what can be seen. */
  get pastBeginning() {
    return this.#earlier || this.element.scrollTop > this.element.clientHeight;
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
    const found = this.find(id);
    found.classList.toggle("found", marked);
    found.scrollIntoView({ block: found.offsetHeight > this.element.clientHeight ? "start" : "center" });
    found.focus({ preventScroll: true });
  }

  /** Reads the thread's end again and clears the tail. A reader's place and selection stay as they are. */
  async catchUp() {
    const page = await get("messages", { thread: this.thread });
    const reading = this.atEnd ? null : this.#firstInView();
    if (reading?.dataset.id && !page.messages.some(({ id }) => id === reading.dataset.id)) {
      this.latest = page;
      this.#later = true;
      fill(this.tail);
      return this.#moved();
    }
    const [top, selectAgain] = [reading?.getBoundingClientRect().top, noteSelection(this.element)];
    // What stood in the tail is now the last message of its role.
    const successorOf = ({ dataset: { id, role } }) => (id ? this.find(id) : [...this.#list.children].findLast((each) => each.dataset.role === role));
    this.#jumps++;
    this.#replace(page);
    fill(this.tail);
    selectAgain(successorOf);
    if (reading && successorOf(reading)) this.element.scrollTop += successorOf(reading).getBoundingClientRect().top - top;
    else this.#scrollToEnd();
  }

  /** Makes a change to the tail, and follows it down unless the reader has scrolled away. */
  changeTail(change) {
    const following = this.atEnd;
    change(this.tail);
    if (following) this.#scrollToEnd();
    this.onMove();
  }

  /** Takes a message off the page with all that follows it, which is about to be replaced. */
  cutFrom(element) {
    this.#jumps++;
    while (element.nextSibling) element.nextSibling.remove();
    element.remove();
    this.#later = this.tail.hidden = false;
    this.#scrollToEnd();
  }

  async #jump(where) {
    const jump = ++this.#jumps;
    const page = await get("messages", { thread: this.thread, ...where });
    if (jump !== this.#jumps) return false;
    this.#replace(page);
    requestAnimationFrame(() => this.#moved());
    return true;
  }

  #replace(page) {
    const { messages, earlier, later } = page;
    fill(this.#list, messages.map(this.draw));
    [this.#earlier, this.#later, this.tail.hidden] = [earlier, later, later];
    if (!later) this.latest = page;
  }

  async #moved() {
    this.tail.hidden = this.#later;
    this.onMove();
    const upwards = this.#earlier && this.element.scrollTop < LOAD_WITHIN;
    if (this.#loading || !this.element.isConnected || !this.#list.firstChild || !(upwards || (this.#later && this.#below < LOAD_WITHIN))) return;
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
    if (jump !== this.#jumps || !edge.isConnected) return;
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
    [this.#leftEnd, this.#lastTop] = [false, this.element.scrollTop];
  }

  find(id) {
    return [...this.#list.children].find((each) => each.dataset.id === id);
  }

  #firstInView() {
    const { top } = this.element.getBoundingClientRect();
    return [...this.element.querySelectorAll(".message")].find((each) => each.getBoundingClientRect().bottom > top);
  }
}
