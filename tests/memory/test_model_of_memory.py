"""Random runs of adds, chats, edits, failing calls, racing forgets and searches, held against lists."""

import itertools
import threading
from contextlib import nullcontext

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from langchain_core.messages import HumanMessage
from scripted import Scripted
from talk import config, stored_bytes, texts, turn

from threadkeep import Memory, ThreadkeepError, build_graph

users, threads, picks = st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 99)
numbers = itertools.count(1000)


class MemoryAgainstLists(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.db, self.run = db, next(numbers)
        self.said = {}  # by user and thread: a list of (word, the texts that hold it)
        self.forgotten = []
        self.set_aside = {}  # by the word that replaced them
        self.open()

    def open(self):
        self.memory = Memory(self.db, embeddings="none")
        self.model = Scripted()
        self.graph = build_graph(self.memory, model=self.model, window=4)

    def place(self, user, thread):
        return f"{user}{self.run}", f"{user}{self.run}{thread}"

    def expected(self, place):
        return [text for _, held in self.said.get(place, []) for text in held]

    def words_of(self, user):
        return [(place, entry) for place, entries in self.said.items() if place[0] == user for entry in entries]

    @rule(user=users, thread=threads)
    def add(self, user, thread):
        place, word = self.place(user, thread), f"w{next(numbers)}w"
        self.memory.add(place[0], [{"text": f"note {word}", "thread": place[1]}])
        self.said.setdefault(place, []).append((word, [f"note {word}"]))

    @rule(user=users, thread=threads)
    def chat(self, user, thread):
        place, word = self.place(user, thread), f"w{next(numbers)}w"
        window = texts(turn(self.graph, f"echo {word}", place[1], place[0])["messages"])
        self.said.setdefault(place, []).append((word, [f"echo {word}", word]))
        whole = self.expected(place)
        assert window == whole[-len(window) :]
        assert len(window) >= min(2, len(whole))
        assert texts(self.graph.get_state(config(place[1], place[0])).values["messages"]) == window

    @rule(user=users, thread=threads, fails=st.booleans())
    def ask_the_model(self, user, thread, fails):
        place, word = self.place(user, thread), f"w{next(numbers)}w"
        self.model.will(RuntimeError("down") if fails else f"I see, {word}")
        with pytest.raises(ThreadkeepError) if fails else nullcontext():
            turn(self.graph, f"note {word}", place[1], place[0])
        assert not [gone for gone in [*self.forgotten, *self.set_aside.values()] if gone in self.model.shown]
        self.said.setdefault(place, []).append((word, [f"note {word}", f"I see, {word}"][: 1 if fails else 2]))

    @rule(user=users, thread=threads)
    def edit_the_last_question(self, user, thread):
        if said := self.said.get(place := self.place(user, thread)):
            old, word = said.pop(), f"w{next(numbers)}w"
            [question] = [m.id for m in self.memory.history(*place) if m.text == old[1][0]]
            self.graph.invoke({"messages": [HumanMessage(f"echo {word}", id=question)]}, config(place[1], place[0]))
            said.append((word, [f"echo {word}", word]))
            self.set_aside[word] = old[0]

    @rule(user=users, thread=threads, delay=st.integers(0, 10), fails=st.booleans())
    def forget_while_the_model_repeats_it(self, user, thread, delay, fails):
        place, word, secret = self.place(user, thread), f"w{next(numbers)}w", f"w{next(numbers)}w"
        ids = self.memory.add(place[0], [{"text": f"note {secret}", "thread": place[1]}])
        racing = threading.Timer(delay / 1_000, self.memory.forget, [place[0]], {"ids": ids})
        self.model.will(lambda prompt: racing.start() or (RuntimeError("down") if fails else f"It was {secret}"))
        with pytest.raises(ThreadkeepError) if fails else nullcontext():
            turn(self.graph, f"note {word}", place[1], place[0])
        racing.join()
        stand_in = [text for text in texts(self.memory.history(*place, last=1)) if text == "It is forgotten."]
        self.said.setdefault(place, []).append((word, [f"note {word}", *stand_in]))
        self.forgotten.append(secret)

    @rule(user=users, pick=picks)
    def forget_a_message(self, user, pick):
        if known := self.words_of(name := self.place(user, "")[0]):
            place, entry = known[pick % len(known)]
            self.memory.forget(name, ids=[m.id for m in self.memory.history(name) if m.text == entry[1][0]])
            self.said[place].remove(entry)
            self.forget(entry[0])

    @rule(user=users, thread=threads)
    def forget_a_thread(self, user, thread):
        place = self.place(user, thread)
        self.memory.forget(place[0], thread=place[1])
        for word, _ in self.said.pop(place, []):
            self.forget(word)

    def forget(self, word):
        while word:  # with its earlier versions
            self.forgotten.append(word)
            word = self.set_aside.pop(word, None)

    @rule()
    def reopen(self):
        self.memory.close()
        self.open()

    @rule(user=users)
    def search(self, user):
        name = self.place(user, "")[0]
        own = {word: held[: 1 + ("I see" in held[-1])] for _, (word, held) in self.words_of(name)}
        for word in [
            *self.forgotten,
            *self.set_aside.values(),
            *(word for entries in self.said.values() for word, _ in entries),
        ]:
            assert sorted(texts(self.memory.search(name, word))) == sorted(own.get(word, []))

    @invariant()
    def the_archive_holds_what_was_said_and_no_byte_of_what_was_forgotten(self):
        for place in self.said:
            assert texts(self.memory.history(*place)) == self.expected(place)
        stored = stored_bytes(self.db) if self.forgotten else b""
        assert [word for word in self.forgotten if word.encode() in stored] == []

    def teardown(self):
        self.memory.close()


def test_memory_behaves_like_lists_of_what_was_said(db):
    quick = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(lambda: MemoryAgainstLists(db), settings=quick)
