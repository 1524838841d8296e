"""Random runs of add, chat, forget, reopen and search, held against lists."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from talk import config, stored_bytes, texts, turn

from threadkeep import Memory, build_graph

users, threads, picks = st.sampled_from("ab"), st.sampled_from("xy"), st.integers(0, 99)
numbers = itertools.count(1000)


class MemoryAgainstLists(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.db, self.run = db, next(numbers)
        self.said = {}  # by user and thread: a list of (word, the texts that hold it)
        self.forgotten = []
        self.open()

    def open(self):
        self.memory = Memory(self.db, embeddings="none")
        self.graph = build_graph(self.memory, window=4)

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
        assert len(window) >= min(3, len(whole))
        assert texts(self.graph.get_state(config(place[1], place[0])).values["messages"]) == window

    @rule(user=users, pick=picks)
    def forget_a_message(self, user, pick):
        if known := self.words_of(name := self.place(user, "")[0]):
            place, entry = known[pick % len(known)]
            self.memory.forget(name, ids=[m.id for m in self.memory.history(name) if m.text == entry[1][0]])
            self.said[place].remove(entry)
            self.forgotten.append(entry[0])

    @rule(user=users, thread=threads)
    def forget_a_thread(self, user, thread):
        place = self.place(user, thread)
        self.memory.forget(place[0], thread=place[1])
        self.forgotten += [word for word, _ in self.said.pop(place, [])]

    @rule()
    def reopen(self):
        self.memory.close()
        self.open()

    @rule(user=users)
    def search(self, user):
        name = self.place(user, "")[0]
        own = {word: held[:1] for _, (word, held) in self.words_of(name)}
        for word in [*self.forgotten, *(word for entries in self.said.values() for word, _ in entries)]:
            assert texts(self.memory.search(name, word)) == own.get(word, [])

    @invariant()
    def the_archive_holds_what_was_said_and_no_byte_of_what_was_forgotten(self):
        assert all(texts(self.memory.history(*place)) == self.expected(place) for place in self.said)
        stored = stored_bytes(self.db) if self.forgotten else b""
        assert [word for word in self.forgotten if word.encode() in stored] == []

    def teardown(self):
        self.memory.close()


def test_memory_behaves_like_lists_of_what_was_said(db):
    quick = settings(max_examples=8, stateful_step_count=25)
    run_state_machine_as_test(lambda: MemoryAgainstLists(db), settings=quick)
