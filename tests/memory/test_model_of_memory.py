"""Random runs of adds, chats, edits, forks, failing calls, racing forgets and searches, held against lists."""

import itertools
import threading
from contextlib import nullcontext

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from scripted import Scripted
from talk import config, stored_bytes, texts

from threadkeep import Memory, ThreadkeepMiddleware, build_graph
from threadkeep.formats import export_file, import_file

users, threads, picks = st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 99)
numbers = itertools.count(1000)


def new_word():
    return f"w{next(numbers)}w"


class MemoryAgainstLists(RuleBasedStateMachine):
    """A thread is a list of exchanges. Each is a question and at most one reply, and every text is another word."""

    def __init__(self, db, way):
        super().__init__()
        self.db, self.way, self.run = db, way, next(numbers)
        self.paths = {}  # by user and thread
        self.checkpoints = {}  # likewise: one that was noted, and the path that it has
        self.written, self.forgotten = set(), set()
        self.saver = InMemorySaver()
        self.open()

    def open(self):
        self.memory, self.model = Memory(self.db, embeddings="none"), Scripted()
        if self.way == "graph":
            self.bot = build_graph(self.memory, model=self.model, window=4)
        else:
            middleware = [ThreadkeepMiddleware(self.memory, window=4)]
            self.bot = create_agent(self.model, [], middleware=middleware, checkpointer=self.saver)

    def place(self, user, thread):
        return f"{user}{self.run}", f"{user}{self.run}{thread}"

    def path(self, place):
        return self.paths.setdefault(place, [])

    def on_paths(self, user):
        return [text for place, path in self.paths.items() if place[0] == user for each in path for text in each]

    def id_of(self, place, text):
        return next(message.id for message in self.memory.history(*place) if message.text == text)

    def ask(self, place, before, sent, question, fails=False, **more):
        """`before` is the path that the question must follow."""
        reply = new_word()
        self.written |= {question, reply}
        self.model.will(RuntimeError("down") if fails else reply)
        with pytest.raises(RuntimeError) if fails else nullcontext():
            window = texts(self.bot.invoke({"messages": sent}, config(place[1], place[0], **more))["messages"])
        self.paths[place] = [*before, [question] if fails else [question, reply]]
        whole = [text for each in self.paths[place] for text in each]
        assert [word for word in self.written - set(self.on_paths(place[0])) if word in self.model.shown] == []
        assert (
            "\n\n".join(self.model.dialogue).replace("(The conversation begins.)\n\n", "").split("\n\n")
            == whole[: None if fails else -1]
        )
        if not fails:
            assert (
                window
                == whole[-len(window) :]
                == texts(self.bot.get_state(config(place[1], place[0])).values["messages"])
            )

    @rule(user=users, thread=threads)
    def add(self, user, thread):
        place, word = self.place(user, thread), new_word()
        self.memory.add(place[0], [{"text": word, "thread": place[1]}])
        self.path(place).append([word])
        self.written.add(word)
        self.checkpoints.pop(place, None)  # what was only added would stay after it

    @rule(user=users, thread=threads, fails=st.booleans())
    def chat(self, user, thread, fails):
        self.ask(place := self.place(user, thread), self.path(place), [word := new_word()], word, fails)

    @rule(user=users, thread=threads, pick=picks, changes=st.booleans(), fails=st.booleans())
    def edit_or_regenerate(self, user, thread, pick, changes, fails):
        path = self.path(place := self.place(user, thread))
        if answered := [at for at, exchange in enumerate(path) if len(exchange) == 2]:
            old = path[at := answered[pick % len(answered)]][0]
            word = new_word() if changes else old
            self.ask(place, path[:at], [HumanMessage(word, id=self.id_of(place, old))], word, fails)

    @rule(user=users, thread=threads, pick=picks)
    def resend_without_ids(self, user, thread, pick):
        path = self.path(place := self.place(user, thread))
        if answered := [
            at for at, exchange in enumerate(path) if len(exchange) == 2 and all(len(each) == 2 for each in path[at:])
        ]:
            before, word = path[: answered[pick % len(answered)] + 1], new_word()
            sent = [
                pair
                for each in before
                for pair in zip(("user", "assistant"), (each[0], *(f"*{reply}*" for reply in each[1:])), strict=False)
            ]
            self.ask(place, before, [*sent, word], word)

    @rule(user=users, thread=threads)
    def note_a_checkpoint(self, user, thread):
        self.chat(user, thread, fails=False)
        place = self.place(user, thread)
        saved = self.bot.get_state(config(place[1], place[0])).config["configurable"]["checkpoint_id"]
        self.checkpoints[place] = saved, list(self.path(place))

    @rule(user=users, thread=threads)
    def go_on_from_the_checkpoint(self, user, thread):
        if (place := self.place(user, thread)) in self.checkpoints:
            (saved, path), word = self.checkpoints[place], new_word()
            self.ask(place, path, [word], word, checkpoint_id=saved)

    @rule(user=users, thread=threads, pick=picks)
    def update(self, user, thread, pick):
        if path := self.path(place := self.place(user, thread)):
            at, word = pick % len(path), new_word()
            self.memory.update(place[0], self.id_of(place, path[at][0]), text=word)
            path[at] = [word, *path[at][1:]]
            self.written.add(word)
            self.checkpoints.pop(place, None)

    @rule(user=users, thread=threads, waits=st.booleans(), fails=st.booleans())
    def forget_while_the_model_repeats_it(self, user, thread, waits, fails):
        place, word, secret = self.place(user, thread), new_word(), new_word()
        ids = self.memory.add(place[0], [{"text": secret, "thread": place[1]}])
        racing = threading.Thread(target=self.memory.forget, args=[place[0]], kwargs={"ids": ids})

        def answer(prompt):
            racing.start()
            if waits:
                racing.join()
            return RuntimeError("down") if fails else secret

        self.model.will(answer)
        with pytest.raises(RuntimeError) if fails else nullcontext():
            self.bot.invoke({"messages": [word]}, config(place[1], place[0]))
        racing.join()
        self.memory.forget(place[0], ids=[m.id for m in self.memory.history(*place) if m.text == "It is forgotten."])
        self.path(place).append([word])
        self.written.add(word)
        self.forget(place[0], [secret])

    @rule(user=users, thread=threads, pick=picks)
    def forget_a_question(self, user, thread, pick):
        if path := self.path(place := self.place(user, thread)):
            exchange = path.pop(pick % len(path))
            erased = self.memory.forget(place[0], ids=[self.id_of(place, text) for text in exchange])
            self.forget(place[0], [*exchange, *texts(erased.messages)])

    @rule(user=users, thread=threads)
    def forget_a_thread(self, user, thread):
        place = self.place(user, thread)
        self.memory.forget(place[0], thread=place[1])
        self.forget(place[0], [text for exchange in self.paths.pop(place, []) for text in exchange])

    def forget(self, user, words):
        self.forgotten.update(words)
        self.checkpoints = {place: noted for place, noted in self.checkpoints.items() if place[0] != user}

    @rule(user=users)
    def export_and_import(self, user):
        name = self.place(user, "")[0]
        export_file(self.memory, name, "all.jsonl")
        assert import_file(self.memory, name, "all.jsonl") == 0
        with Memory(f"copy{self.run}.db", embeddings="none") as copy:
            copy.forget(name, everything=True)
            import_file(copy, name, "all.jsonl")
            assert all(copy.history(*place) == self.memory.history(*place) for place in self.paths if place[0] == name)

    @rule()
    def reopen(self):
        self.memory.close()
        self.open()

    @rule(user=users)
    def search(self, user):
        name = self.place(user, "")[0]
        for word in self.written:
            assert texts(self.memory.search(name, word)) == [word] * (word in self.on_paths(name))

    @invariant()
    def each_path_is_what_was_said_and_no_byte_of_what_was_forgotten_is_left(self):
        for place, path in self.paths.items():
            stored = self.memory.history(*place)
            assert texts(stored) == [text for exchange in path for text in exchange]
            assert [message.parent_seq for message in stored] == [0, *(message.seq for message in stored)][:-1]
        stored = stored_bytes(self.db) if self.forgotten else b""
        assert [word for word in self.forgotten if word.encode() in stored] == []

    def teardown(self):
        self.memory.close()


@pytest.mark.parametrize("way", ["graph", "middleware"])
def test_memory_behaves_like_lists_of_what_was_said(db, way):
    quick = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(lambda: MemoryAgainstLists(db, way), settings=quick)
