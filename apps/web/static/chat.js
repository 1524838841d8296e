// The view of one thread: a conversation, or a document's passages.

import { Composer } from "./composer.js";
import { fill, h } from "./dom.js";
import { forget } from "./forget.js";
import { closeOverlays, viewHeader } from "./frame.js";
import { icon, iconButton } from "./icons.js";
import { pendingQuestion, pendingReply, storedMessage } from "./message.js";
import { complain, errorState, toast } from "./notices.js";
import { isConversation, isDocument, overview, titleOf } from "./overview.js";
import { address, noteRoute, redraw } from "./routes.js";
import { markCurrent } from "./sidebar.js";
import { Timeline } from "./timeline.js";
import { beginTurn, newThreadId, runningTurn, stopTurn } from "./turns.js";
import { explain } from "./why.js";

const EXAMPLES = ["My name is Ana and I live in Lisbon.", "What do you know about me?", "What is 15% of 240?", "计算9+8"];

export function showChat(view, { id, at }, left) {
  new Chat(view, id, left).open(at);
}

class Chat {
  #header = h("div");
  #toEnd = iconButton("down", "Go to the latest message", () => this.timeline.showEnd().catch(complain), "to-end");

  constructor(view, id, left) {
    Object.assign(this, { view, left, isNew: !id, thread: id ?? newThreadId() });
    const actions = { explain, forget: (message) => this.#forgetMessage(message), askAgain: ({ text }) => this.#ask(text) };
    const onMove = () => (this.#toEnd.hidden = this.timeline.atEnd);
    this.timeline = new Timeline(this.thread, (message) => storedMessage(message, actions), onMove);
    this.composer = new Composer(id ?? "", (text) => this.#ask(text), () => stopTurn(this.thread).catch(complain));
    this.#toEnd.hidden = true;
    overview.addEventListener("change", () => this.#drawHeader(), { signal: left });
  }

  async open(at) {
    const { timeline, composer, thread } = this;
    const dock = isConversation(thread) && h("div", { class: "dock column" }, this.#toEnd, composer.element);
    fill(this.view, this.#header, timeline.element, dock);
    this.#drawHeader();
    composer.start();
    if (this.isNew) return fill(timeline.tail, this.#welcome());
    const turn = runningTurn(thread);
    try {
      await (at ? timeline.showMessage(at) : isDocument(thread) ? timeline.showBeginning() : timeline.showEnd());
    } catch (error) {
      if (this.left.aborted) return;
      // A thread is stored only once its first turn has ended.
      if (!turn) return fill(this.view, this.#header, errorState(error, redraw));
    }
    if (turn) this.#follow(turn);
  }

  #drawHeader() {
    const title = titleOf(this.thread) ?? (this.isNew || runningTurn(this.thread) ? "New chat" : "Thread");
    if (title === this.title) return;
    this.title = title;
    const label = isDocument(this.thread) ? "Forget this document" : "Forget this thread";
    const forgetAll = async () => (await forget(`${label}?`, { thread: this.thread })) && location.replace(address(""));
    fill(this.#header, viewHeader(title, titleOf(this.thread) && iconButton("trash", label, forgetAll)));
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
    if (runningTurn(thread)) return;
    const turn = beginTurn(thread, text);
    closeOverlays(); // the turn may forget what the panel shows
    this.composer.key = thread;
    this.composer.busy = true;
    noteRoute("thread", { id: thread });
    markCurrent();
    // If this fails, so does the turn, which says why.
    if (timeline.last && !timeline.atEnd) await timeline.showEnd().catch(() => {});
    if (timeline.last?.unanswered && timeline.last.text === text) timeline.hide(timeline.last.id);
    this.#follow(turn);
  }

  async #follow(turn) {
    const { timeline, composer, left } = this;
    const question = pendingQuestion(turn.text);
    const draw = () => timeline.setTail(question, pendingReply(turn.html));
    composer.busy = true;
    turn.addEventListener("draft", draw, { signal: left });
    draw();
    const last = await turn.ended;
    if (left.aborted) return last.type === "failed" && toast(last.detail, "error");
    const caughtUp = await timeline.catchUp().then(() => true, () => false);
    composer.busy = false;
    if (last.type === "reply") return caughtUp || redraw();
    // The question must be somewhere: in the thread, or else back in the box.
    if (!(caughtUp && timeline.last?.text === turn.text)) composer.offer(turn.text);
    timeline.setTail(last.type === "failed" && h("div", { class: "failure", role: "alert" }, icon("warning"), h("p", null, last.detail)));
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
