// The view of one thread: a conversation, or a document's passages.

import { send } from "./api.js";
import { Composer } from "./composer.js";
import { onceBack, UNREACHABLE } from "./connection.js";
import { fill, h } from "./dom.js";
import { edit } from "./editor.js";
import { forget } from "./forget.js";
import { closeOverlays, viewHeader } from "./frame.js";
import { icon, iconButton } from "./icons.js";
import { pendingQuestion, pendingReply, storedMessage } from "./message.js";
import { morph } from "./morph.js";
import { complain, errorState, toast } from "./notices.js";
import { conversations, isConversation, isDocument, overview, refreshOverview, titleOf } from "./overview.js";
import { rename } from "./rename.js";
import { address, noteRoute, redraw } from "./routes.js";
import { markCurrent } from "./sidebar.js";
import { Timeline } from "./timeline.js";
import { beginTurn, newThreadId, runningTurn, stopTurn } from "./turns.js";
import { explain } from "./why.js";

const EXAMPLES = ["My name is Ana and I live in Lisbon.", "What do you know about me?", "What is 15% of 240?", "计算9+8"];

export function showChat(view, { id, at, mark }, left) {
  new Chat(view, id, left).open(at, mark?.split(" ").filter(Boolean));
}

function failureNotice(text) {
  const notice = h("div", { class: "failure", role: "alert" }, icon("warning"), h("p", null, text));
  if (text === UNREACHABLE) onceBack(() => notice.remove());
  return notice;
}

class Chat {
  #header = h("div");
  #following = false;
  #choosing = false;
  #toEnd = iconButton("down", "Go to the latest message", () => this.timeline.showEnd().catch(complain), "to-end");
  #toBeginning = iconButton("top", "Go to the beginning", () => this.timeline.showBeginning().catch(complain));

  constructor(view, id, left) {
    Object.assign(this, { view, left, isNew: !id, thread: id ?? newThreadId() });
    const actions = {
      explain,
      forget: (message) => this.#forgetMessage(message),
      askAgain: (message, edited) => this.#askAgain(message, edited),
      choose: (version, arrow) => this.#choose(version, arrow).catch(complain),
    };
    const onMove = () => {
      this.#toEnd.hidden = this.timeline.atEnd;
      this.#toBeginning.hidden = !this.timeline.pastBeginning;
    };
    this.timeline = new Timeline(this.thread, (message) => storedMessage(message, actions), onMove);
    this.composer = new Composer(id ?? "", (text) => this.#ask(text), () => stopTurn(this.thread).catch(complain));
    this.#toEnd.hidden = this.#toBeginning.hidden = true;
    overview.addEventListener("change", () => this.#drawHeader(), { signal: left });
    overview.addEventListener("change", () => this.#refresh(), { signal: left });
  }

  /** Another tab, an upload or the terminal may have changed the thread. */
  async #refresh() {
    if (this.#following || this.#choosing || runningTurn(this.thread)) return;
    try {
      if (await this.timeline.refresh()) this.#showOutcome();
    } catch (error) {
      if (error.status !== 404 || this.left.aborted) return;
      noteRoute("thread", { id: this.thread });
      redraw();
    }
  }

  async open(at, words) {
    const { timeline, composer, thread } = this;
    const dock = isConversation(thread) && h("div", { class: "dock column" }, this.#toEnd, composer.element);
    fill(this.view, this.#header, timeline.element, dock);
    this.#drawHeader();
    composer.start();
    if (this.isNew) return fill(timeline.tail, this.#welcome());
    const turn = runningTurn(thread);
    try {
      await (at ? timeline.showMessage(at, { words }) : isDocument(thread) ? timeline.showBeginning() : timeline.showEnd());
    } catch (error) {
      if (this.left.aborted) return;
      // A thread is stored only once its first turn has ended.
      if (!turn) return fill(this.view, this.#header, errorState(error, redraw));
    }
    if (turn) this.#follow(turn);
    else this.#showOutcome();
  }

  #drawHeader() {
    const { thread } = this;
    const stored = titleOf(thread);
    const title = stored ?? conversations().find(({ id }) => id === thread)?.title ?? (this.isNew ? "New chat" : "Thread");
    if (title === this.title && stored === this.storedTitle) return;
    Object.assign(this, { title, storedTitle: stored });
    const label = isDocument(thread) ? "Forget this document" : "Forget this thread";
    // What arrived after the dialog was shown stays, and with it the thread.
    const forgetAll = async () => (await forget(`${label}?`, { thread })) && (titleOf(thread) && isConversation(thread) ? redraw() : location.replace(address("")));
    fill(this.#header, viewHeader(title,
      this.#toBeginning,
      stored && isConversation(thread) && iconButton("pencil", "Rename this thread", () => rename(thread).catch(complain)),
      stored && iconButton("trash", label, forgetAll)));
  }

  #welcome() {
    return h("div", { class: "welcome" },
      h("img", { src: "/static/logo.svg", alt: "" }),
      h("h2", null, "Pick up any thread"),
      h("p", null, "What you say here is remembered in every later conversation, until you ask to forget it."),
      h("div", { class: "examples" }, EXAMPLES.map((text) => h("button", { class: "button", onclick: () => this.composer.offer(text) }, text))),
      !overview.model && h("p", { class: "small" },
        "No model is set, so it calculates, keeps and recalls, but does not converse. For that, set ",
        h("code", null, "GROQ_API_KEY"), " and start it again."));
  }

  async #ask(text) {
    const { timeline, thread } = this;
    if (runningTurn(thread)) return this.composer.offer(text);
    const turn = this.#begin({ text }, text);
    await this.#showEnd();
    // The same words as a question that has just failed take its place.
    const last = timeline.latest.messages.at(-1);
    if (last?.unanswered && last.text === text) timeline.find(last.id)?.remove();
    this.#follow(turn, text);
  }

  /** `message` is a question or its reply. An unanswered question moves to the end; any other begins a new branch. */
  async #askAgain(message, edited) {
    if (runningTurn(this.thread)) return toast("Wait for the reply, or stop it.");
    const { timeline } = this;
    const questionShown = () => {
      let element = timeline.find(message.id);
      while (element && element.dataset.role !== "user") element = element.previousElementSibling;
      return element;
    };
    const turn = this.#begin({ again: message.id, text: edited }, edited ?? questionShown()?.querySelector(".plain").textContent ?? "…");
    // Until the server has taken it, the thread and the editor stay as they are.
    const refusal = await Promise.race([turn.ended, new Promise((begun) => turn.addEventListener("change", () => begun(null)))]);
    if (refusal) {
      this.#setBusy(false);
      return complain({ message: refusal.detail ?? UNREACHABLE });
    }
    if (message.unanswered && (edited ?? message.text) === message.text) await this.#showEnd();
    else if (timeline.find(message.id)) timeline.cutFrom(questionShown() ?? timeline.find(message.id));
    this.#follow(turn, edited, (text) => {
      if (timeline.find(message.id)) edit(timeline.find(message.id), text, (again) => this.#askAgain(message, again));
      else this.composer.offer(text);
    });
  }

  #begin(request, shown) {
    const { thread, composer } = this;
    closeOverlays(); // the turn may forget what the panel shows
    Object.assign(composer, { key: thread, busy: true });
    noteRoute("thread", { id: thread });
    markCurrent();
    return beginTurn(thread, request, shown);
  }

  async #showEnd() {
    // If this fails, so does the turn, which says why.
    if (!this.timeline.atEnd) await this.timeline.showEnd().catch(() => {});
  }

  /** `typed` is text that would be lost if the turn did not store it. It then goes to `giveBack`. */
  async #follow(turn, typed, giveBack = (text) => this.composer.offer(text)) {
    const { timeline, left } = this;
    this.#following = true;
    const reply = pendingReply();
    const draw = () => timeline.changeTail(() => {
      if (turn.question) timeline.find(turn.question)?.remove(); // it is asked again, and stands in the tail
      morph(reply, pendingReply(turn.html));
    });
    this.#setBusy(true);
    timeline.changeTail((tail) => fill(tail, pendingQuestion(turn.text), reply));
    turn.addEventListener("change", draw, { signal: left });
    draw();
    const last = await turn.ended;
    let failure = last.type === "failed" ? last.detail : null;
    if (left.aborted) return failure && complain({ message: failure });
    const catchUp = () => timeline.catchUp().then(() => null, (error) => error);
    let behind = await catchUp();
    // Only the server knows whether it stored the question. Until it is back, the question stays where it is.
    while (behind?.message === UNREACHABLE && turn.question && last.type !== "reply") {
      timeline.changeTail((tail) => fill(tail, pendingQuestion(turn.text), failureNotice(failure ?? UNREACHABLE)));
      await new Promise(onceBack);
      if (left.aborted) return;
      [behind, failure] = [await catchUp(), null];
    }
    this.#following = false;
    this.#setBusy(false);
    if (last.type === "reply") return behind && redraw();
    // The question must be somewhere: in the thread, or else back in its box.
    const isStored = ({ id, text, shortened }) => id === turn.question && (shortened ? typed.startsWith(text) : typed === text);
    if (typed && (behind || !timeline.latest.messages.some(isStored))) giveBack(typed);
    this.#showOutcome(failure);
  }

  #setBusy(busy) {
    this.composer.busy = busy;
    this.timeline.element.classList.toggle("busy", busy);
  }

  /** Under the last message: why its turn failed, and the way back to a reply that it had before. */
  #showOutcome(failure) {
    const { timeline } = this;
    const earlier = timeline.latest.set_aside;
    if (failure && timeline.tail.hidden) return complain({ message: failure });
    timeline.changeTail((tail) => fill(tail,
      failure && failureNotice(failure),
      earlier && h("button", { class: "text-button link", onclick: () => this.#choose(earlier).catch(complain) }, "Go back to the earlier reply")));
  }

  /** A version's ID changes as it is chosen, so a second click must wait for the new arrows. */
  async #choose(version, arrow) {
    if (this.#choosing) return;
    this.#choosing = true;
    try {
      const { timeline, thread } = this;
      const top = arrow?.getBoundingClientRect().top;
      const { id } = await send("PUT", "version", { thread, id: version });
      closeOverlays();
      noteRoute("thread", { id: thread });
      await refreshOverview();
      await timeline.showMessage(id, { marked: false });
      this.#showOutcome();
      let chosen = timeline.find(id);
      while (chosen?.dataset.role === "tool") chosen = chosen.nextElementSibling;
      const successor = arrow && chosen?.querySelector(`.versions [aria-label="${arrow.ariaLabel}"]`);
      if (!successor) return;
      timeline.element.scrollTop += successor.getBoundingClientRect().top - top;
      successor.focus({ preventScroll: true });
    } finally {
      this.#choosing = false;
    }
  }

  async #forgetMessage({ id }) {
    const before = [...this.timeline.element.querySelectorAll("[data-id]")].map((each) => each.dataset.id);
    if (!(await forget("Forget this message?", { ids: [id] }))) return;
    if (!titleOf(this.thread)) return location.replace(address(""));
    // Only later messages go with it, so the one before it still marks the place.
    const neighbour = before[before.indexOf(id) - 1];
    noteRoute("thread", { id: this.thread });
    await (neighbour ? this.timeline.showMessage(neighbour, { marked: false }) : this.timeline.showBeginning()).catch(redraw);
  }
}
