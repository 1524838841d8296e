// A thread of any length. Only a stretch of it is on the page: scrolling loads more at one end and drops the other.

import { get } from "./api.js";
import { foldAttachments } from "./attachments.js";
import { fill, h } from "./dom.js";
import { markWords } from "./marks.js";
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
  #read = null; // `where` the page was last read from, and the `page` that came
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

  /** With `words`, it opens where they stand. */
  async showMessage(id, { marked = true, words = [] } = {}) {
    if (!(await this.#jump({ side: "around", mark: id }))) return;
    const { shortened, versions } = this.#read.page.messages.find((each) => each.id === id);
    if (shortened && words.length) this.find(id).replaceWith(this.draw({ ...(await get("message", { id })), versions }));
    const found = this.find(id);
    if (!found) return;
    foldAttachments(this.#list, marked && found);
    found.classList.toggle("found", marked);
    const target = (words.length && markWords(found, words)) || found;
    target.scrollIntoView({ block: target.offsetHeight > this.element.clientHeight ? "start" : "center" });
    found.focus({ preventScroll: true });
  }

  /** Shows what was changed elsewhere, and keeps the reader's place. Gives true if anything was. */
  async refresh() {
    const [read, jump] = [this.#read, this.#jumps];
    if (!read) return false;
    const isCurrent = () => jump === this.#jumps && read === this.#read;
    const page = await get("messages", { thread: this.thread, ...read.where }).catch((error) => {
      if (isCurrent()) throw error;
    });
    if (!isCurrent() || JSON.stringify(page) === JSON.stringify(read.page)) return false;
    const reading = this.atEnd ? null : this.#firstInView();
    const [id, top] = [reading?.dataset.id, reading?.getBoundingClientRect().top];
    const where = id && !page.messages.some((each) => each.id === id) ? { side: "around", mark: id } : read.where;
    if (!(await this.#jump(where))) return false;
    if (!id) this.#scrollToEnd();
    else if (this.find(id)) this.element.scrollTop += this.find(id).getBoundingClientRect().top - top;
    return true;
  }

  /** Reads the thread's end again and clears the tail. A reader's place and selection stay as they are. */
  async catchUp() {
    const page = await get("messages", { thread: this.thread });
    const reading = this.atEnd ? null : this.#firstInView();
    if (reading?.dataset.id && !page.messages.some(({ id }) => id === reading.dataset.id)) {
      this.latest = page;
      this.#read = { where: {}, page };
      this.#later = true;
      fill(this.tail);
      return this.#moved();
    }
    const [top, selectAgain] = [reading?.getBoundingClientRect().top, noteSelection(this.element)];
    // What stood in the tail is now the last message of its role.
    const successorOf = ({ dataset: { id, role } }) => (id ? this.find(id) : [...this.#list.children].findLast((each) => each.dataset.role === role));
    this.#jumps++;
    this.#replace(page, {});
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
    this.#replace(page, where);
    requestAnimationFrame(() => this.#moved());
    return true;
  }

  #replace(page, where) {
    const { messages, earlier, later } = page;
    const editors = [...this.#list.querySelectorAll(".editor")].map((editor) => [editor.parentElement.dataset.id, editor]);
    const focused = document.activeElement;
    fill(this.#list, messages.map(this.draw));
    foldAttachments(this.#list);
    for (const [id, editor] of editors) this.find(id)?.append(editor);
    if (this.#list.contains(focused)) focused.focus({ preventScroll: true });
    this.#read = { where, page };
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
    foldAttachments(list);
    const isOverfull = () => list.querySelectorAll(":scope > :not(.folded)").length > MOST_SHOWN;
    const overfull = isOverfull();
    while (isOverfull()) (upwards ? list.lastElementChild : list.firstElementChild).remove();
    foldAttachments(list);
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
