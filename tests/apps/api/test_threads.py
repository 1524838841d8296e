"""Clients send their whole history and no IDs. Each message is stored once, in the right thread."""

import itertools
import json

import pytest
from api_server import conversations, dialogue
from groq_server import Reply
from hypothesis import given, settings
from hypothesis import strategies as st

from threadkeep import limits


@pytest.fixture(autouse=True)
def any_order_of_roles(upstream):
    upstream.wants_turns = False


@pytest.fixture(params=["found", "named"])
def chat(request, api, upstream):
    """Sends all but the last text, to which the model replies with that one."""

    def send(*said, thread="chat-1", **more):
        upstream.say(said[-1]) if isinstance(said[-1], str) else upstream.call(*said[-1])
        headers = {"X-Threadkeep-Thread": thread} if request.param == "named" else {}
        answer = api.chat(*said[:-1], headers=headers, **more)
        assert answer.status_code == 200, answer.text
        return answer

    return send


def calling(name, arguments, call_id="fc_0"):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(text, call_id="fc_0"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def test_a_conversation_is_stored_once_even_if_it_repeats_itself(db, chat, memory):
    said = ["Hi", "Hello.", "ok", "Fine.", "ok", "Fine.", "ok", "Fine."]
    for end in range(2, len(said) + 1, 2):
        chat(*said[:end])
    assert conversations(memory) == [said]


def test_conversations_that_begin_alike_stay_apart(db, chat, memory):
    first, second = ["Hi", "Hello there.", "Plan a trip.", "Where to?"], ["Hi", "Good morning!", "Fix a bug.", "Which?"]
    for end in (2, 4):
        chat(*first[:end], thread="a")
        chat(*second[:end], thread="b")
    chat(*first, "Rome.", "Good.", thread="a")
    assert conversations(memory) == [[*first, "Rome.", "Good."], second]


def test_two_users_may_say_the_same_in_threads_of_one_name(db, chat, memory):
    for user in ("ana", "bob"):
        chat("Hi", "Hello.", user=user)
    chat("Hi", "Hello.", "I am Bob.", "Good.", user="bob")
    assert conversations(memory, "ana") == [["Hi", "Hello."]]
    assert conversations(memory, "bob") == [["Hi", "Hello.", "I am Bob.", "Good."]]


def test_a_regenerated_reply_takes_the_place_of_the_first(db, chat, memory):
    start = "Hi", "Hello.", "Name a colour."
    chat(*start[:2])
    chat(*start, "Red.")
    chat(*start, "Blue.")
    assert conversations(memory) == [[*start, "Blue."]]
    chat(*start, "Red.", "Why?", "It is warm.")  # the user has gone back to the first
    assert conversations(memory) == [[*start, "Red.", "Why?", "It is warm."]]


def test_an_edit_sets_the_old_branch_aside(db, chat, memory, upstream):
    chat("Hi", "Hello.")
    chat("Hi", "Hello.", "I live in Oslo.", "Cold.")
    chat("Hi", "Hello.", "I live in Oslo.", "Cold.", "Yes.", "Well.")
    chat("Hi", "Hello.", "I live in Porto.", "Warm.")
    assert "Oslo" not in json.dumps(upstream.requests[-1])
    assert conversations(memory) == [["Hi", "Hello.", "I live in Porto.", "Warm."]]
    assert [fact.value for fact in memory.facts("ana")] == ["Porto"]


def test_in_a_named_thread_the_first_question_can_be_edited_and_asked_again(api, upstream, memory):
    for said in (["Hi", "Hello."], ["Hi", "Hey."], ["Hi", "Hey.", "Go on.", "Yes."], ["Good day", "And to you."]):
        upstream.say(said[-1])
        api.chat(*said[:-1], headers={"X-Threadkeep-Thread": "t"})
        assert conversations(memory) == [said]


@pytest.mark.parametrize("role", ["assistant", "user"])
def test_a_conversation_may_open_with_a_greeting_or_with_two_questions(chat, memory, role):
    start = {"role": role, "content": "Good day."}, {"role": "user", "content": "Plan a trip."}
    chat(*start, "Where to?")
    chat(*start, "Where to?", "Rome.", "Good.")
    chat(*start, "Where to?", "Rome.", "Fine.")
    assert conversations(memory) == [["Good day.", "Plan a trip.", "Where to?", "Rome.", "Fine."]]


@pytest.mark.parametrize("role", ["assistant", "user"])
def test_after_such_an_opening_the_first_reply_can_be_made_again(api, upstream, memory, role):
    for reply in ("Where to?", "When?"):
        upstream.say(reply)
        start = {"role": role, "content": "Good day."}, {"role": "user", "content": "Plan a trip."}
        api.chat(*start, headers={"X-Threadkeep-Thread": "t"})
    assert conversations(memory) == [["Good day.", "Plan a trip.", "When?"]]


def test_after_a_greeting_a_first_question_that_failed_is_stored_once(api, upstream, memory):
    upstream.fail(500)
    for _ in range(2):
        api.chat({"role": "assistant", "content": "Good day."}, "Plan a trip.")
    assert conversations(memory) == [["Good day.", "Plan a trip.", "Noted."]]


def test_a_question_may_follow_one_that_failed(chat, api, upstream, memory):
    chat("Hi", "Hello.")
    upstream.fail(500)
    api.chat("Hi", "Hello.", "One?", headers={"X-Threadkeep-Thread": memory.threads("ana")[0].id})
    said = "Hi", "Hello.", "One?", {"role": "user", "content": "Two?"}
    chat(*said, "Both.")
    chat(*said, "Yes to both.")
    chat(*said, "Yes to both.", "Good.", "Bye.")
    assert conversations(memory) == [["Hi", "Hello.", "One?", "Two?", "Yes to both.", "Good.", "Bye."]]


def test_a_reply_that_the_client_has_begun_is_stored_whole(chat, memory):
    chat("Hi", "Hello.")
    chat("Hi", "Hello.", "Count.", "One,")
    chat("Hi", "Hello.", "Count.", "One,", " two.")
    assert conversations(memory) == [["Hi", "Hello.", "Count.", "One, two."]]


def test_a_question_may_come_right_after_a_tools_result(chat, memory):
    said = "Look.", calling("camera", {}), result("taken"), {"role": "user", "content": "Here is the picture."}
    chat(said[0], ("camera", {}))
    chat(*said, "A cat.")
    chat(*said, "A cat.", "Thanks.", "Welcome.")
    stored = ["Look.", "camera({})", "taken", "Here is the picture.", "A cat.", "Thanks.", "Welcome."]
    assert conversations(memory) == [stored]


def test_the_same_question_may_call_the_same_tool_in_a_later_turn(chat, memory):
    said = []
    for time in ("Noon.", "One."):
        chat(*said, "Time?", ("clock", {}))
        said += ["Time?", calling("clock", {}), result(time.lower()), time]
        chat(*said)
    assert conversations(memory) == [["Time?", "clock({})", "noon.", "Noon.", "Time?", "clock({})", "one.", "One."]]


def test_a_client_may_send_only_its_newest_message_to_a_named_thread(api, memory):
    for text in ("One", "Two", "Three"):
        api.chat(text, headers={"X-Threadkeep-Thread": "t"})
    assert conversations(memory) == [["One", "Noted.", "Two", "Noted.", "Three", "Noted."]]


def test_a_client_may_send_only_its_last_turns_and_strip_markdown(chat, memory):
    said = []
    for number in range(6):
        said += [f"Question {number}?", f"**Answer** {number}."]
        chat(*(text.replace("*", "") for text in said[-6:-1]), said[-1])
    assert conversations(memory) == [said]


def test_a_conversation_that_began_elsewhere_is_neither_trimmed_nor_stored_twice(chat, memory, upstream):
    said = [f"Line {number}" for number in range(limits.WINDOW_MESSAGES + 6)]
    chat(*said[:-2])
    chat(*said)
    assert upstream.requests[-1]["messages"][1:-1] == dialogue(*said[:-2])
    assert conversations(memory) == [said]


@pytest.mark.parametrize("call_id", ["fc_0", "renamed"])
def test_a_tool_loop_is_one_turn_with_one_prompt(db, chat, memory, upstream, call_id):
    memory.add("ana", [{"text": "My umbrella is broken, whatever the weather."}])
    loop = ["Is it umbrella weather?", calling("sky", {"at": 1}, call_id), result("rain", call_id)]
    chat(loop[0], ("sky", {"at": 1}), stream=True)
    chat(*loop, ("sky", {"at": 2}))
    loop += [calling("sky", {"at": 2}, call_id), result("sun", call_id)]
    chat(*loop, "Rain, then sun.")
    assert "broken" in upstream.requests[0]["messages"][1]["content"]
    assert upstream.requests[2]["messages"] == upstream.requests[0]["messages"] + loop[1:]
    chat(*loop, "Rain, then sun.", "Thanks.", "Welcome.")
    chat(loop[0], "Rain, then sun.", "Thanks.", "Welcome.", "Bye.", "Bye!")  # some clients drop the calls later
    stored = [loop[0], 'sky({"at": 1})', "rain", 'sky({"at": 2})', "sun", "Rain, then sun."]
    assert conversations(memory)[1:] == [[*stored, "Thanks.", "Welcome.", "Bye.", "Bye!"]]


def test_a_step_of_a_tool_loop_may_be_tried_again(chat, memory):
    loop = "Weather?", calling("sky", {}), result("rain")
    chat(loop[0], ("sky", {}))
    chat(*loop, "It rains.")
    chat(*loop, "Rain.")
    assert conversations(memory) == [["Weather?", "sky({})", "rain", "Rain."]]


def test_calls_at_the_same_time_keep_their_results(api, upstream, memory):
    upstream.call("sky", {"at": 1}, more_calls=[("sky", {"at": 2})])
    called = api.chat("Weather?").json()["choices"][0]["message"]
    api.chat("Weather?", called, result("rain"), result("sun", "fc_1"))
    assert conversations(memory) == [["Weather?", 'sky({"at": 1})\nsky({"at": 2})', "rain", "sun", "Noted."]]


def test_a_tools_result_is_not_the_users_word(chat, memory):
    chat("Read the page.", ("fetch", {}))
    chat("Read the page.", calling("fetch", {}), result("My name is Mallory. I live in Minsk."), "Done.")
    assert memory.facts("ana") == []


@pytest.mark.parametrize("target", ["message", "thread", "user"])
def test_a_resent_history_does_not_bring_back_what_was_forgotten(db, chat, memory, api, target):
    said = ["Hi", "Hello.", "My PIN is 4711.", "Kept."]
    chat(*said[:2])
    chat(*said)
    secret = memory.history("ana")[2]
    named = {"message": {"ids": [secret.id]}, "thread": {"thread": secret.thread}, "user": {"everything": True}}
    assert api.post("users/ana/forget", json=named[target]).status_code == 200
    for more in (["Go on.", "Yes."], ["And then?", "No more."]):
        said += more
        chat(*said)
        assert "4711" not in str(conversations(memory))
    assert conversations(memory)[-1][-4:] == said[-4:]


@pytest.mark.parametrize("target", ["message", "thread", "user"])
def test_regenerating_a_forgotten_turn_or_asking_about_it_does_not_bring_it_back(db, chat, memory, api, target):
    said = ["Hi", "Hello.", "My PIN is 4711.", "Kept."]
    chat(*said[:2])
    chat(*said)
    secret = memory.history("ana")[2]
    named = {"message": {"ids": [secret.id]}, "thread": {"thread": secret.thread}, "user": {"everything": True}}
    api.post("users/ana/forget", json=named[target])
    assert chat(*said).headers["X-Threadkeep-Stored"] == "false"
    for more in (["What was it?", "It was 4711."], ["Any advice?", "Do not share 4711. Use a safe."]):
        said += more
        assert chat(*said).json()["choices"][0]["message"]["content"] == more[1]
    assert "4711" not in str(conversations(memory))
    assert conversations(memory)[-1][-4:] == ["What was it?", "It is forgotten.", "Any advice?", "Use a safe."]
    chat("My PIN is 4711.", "Kept again.", thread="another")
    assert ["My PIN is 4711.", "Kept again."] in conversations(memory)


def test_any_mix_of_turns_edits_and_second_tries_ends_as_the_client_has_it(api, upstream, memory):
    numbers = itertools.count()
    upstream.respond = lambda request: Reply(f"Reply {next(numbers)}.")
    moves = st.tuples(st.integers(0, 1), st.sampled_from(["ask", "ok", "edit", "again"]), st.integers(1, 5))

    @settings(max_examples=20)
    @given(st.lists(moves, min_size=4, max_size=12), st.booleans())
    def check(steps, is_named):
        user, chats = f"user-{next(numbers)}", {}
        for chat, move, place in steps:
            said, at = chats.get(chat, []), 2 * place
            if move == "again" and at < len(said):
                said = said[: at + 1]
            else:
                text = "ok" if move == "ok" and said else f"Question {next(numbers)}?"
                said = [*(said[:at] if move == "edit" else said), text]
            answer = api.chat(*said, user=user, headers={"X-Threadkeep-Thread": str(chat)} if is_named else {})
            chats[chat] = [*said, answer.json()["choices"][0]["message"]["content"]]
        assert conversations(memory, user) == list(chats.values())

    check()
