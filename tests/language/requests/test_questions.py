import pytest

from threadkeep.language.requests.questions import (
    FactQuestion,
    find_fact_question,
    is_follow_up,
    is_question,
    only_asks,
    topic_of,
)


@pytest.mark.parametrize(
    "text",
    [
        "where is the key",
        "tell me what I read about bees",
        "did I lock it",
        "wann ist der Termin",
        "quando e a festa",
        "钥匙在哪",
        "钥匙在桌上吗",
    ],
)
def test_a_question_needs_no_question_mark(text):
    assert is_question(text)


@pytest.mark.parametrize(
    "text",
    [
        "What a day!",
        "When I was young I swam.",
        "Will is my friend",
        "Was at the gym today",
        "Quando chove, fico em casa",
        "我什么都没吃",
        "我买了几个苹果",
        "",
    ],
)
def test_a_statement_is_no_question(text):
    assert not is_question(text)


def test_a_message_that_also_tells_something_does_not_only_ask():
    assert only_asks("Hi! Where is it? Who has it?")
    assert not only_asks("The key is in the shed. Where is the map?")


def test_a_follow_up_leans_on_the_turn_before():
    leaning = [
        "and the risks?",
        "what about Faro?",
        "why?",
        "what did I read about it?",
        "那成本呢",
        "und die Kosten?",
        "e os custos?",
    ]
    assert [text for text in leaning if not is_follow_up(text)] == []
    whole = [
        "Where is the spare tyre?",
        "And where do I live?",
        "It rained.",
        "我的狗叫什么",
        "Wann ist das Konzert?",
        "What time is it?",
    ]
    assert [text for text in whole if is_follow_up(text)] == []


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("What did I tell you about the Berlin trip?", "the Berlin trip"),
        ("do you remember my dentist", "my dentist"),
        ("Was habe ich über Bienen gelesen?", "Bienen"),
        ("o que eu li sobre abelhas?", "abelhas"),
        ("我读过哪些关于蜜蜂的内容？", "蜜蜂"),
        ("Where is the key?", "Where is the key?"),
    ],
)
def test_the_topic_is_what_a_memory_question_is_about(text, topic):
    assert topic_of(text) == topic


@pytest.mark.parametrize(
    ("texts", "relation", "of"),
    [
        (
            "whats my name|who am I|Weißt du, wie ich heiße?|como me chamo?|你还记得我叫什么名字吗",
            "name",
            None,
        ),
        ("Where do I live now?|Wo lebe ich?|onde eu moro|我现在住哪儿？", "lives_in", None),
        ("What are my hobbies?|Was mag ich?|De que é que eu gosto?|我喜欢什么", "likes", None),
        ("what don't I like?|Was mag ich nicht?|do que eu não gosto?|我不喜欢什么", "dislikes", None),
        (
            "my favorite color?|Was ist meine Lieblingsfarbe?|我最喜欢什么颜色",
            "favorite_color",
            None,
        ),
        ("What's my dog's name?|Wie heißt mein Hund?|Como se chama meu cão?|我的狗叫什么", "name", "dog"),
        ("where does Omar live?|Wo wohnt Omar?|Onde mora o Omar?|Omar住在哪里", "lives_in", "Omar"),
        (
            "What do you know about me?|Was weißt du über mich?|你知道我的哪些信息",
            None,
            None,
        ),
    ],
)
def test_a_fact_question_means_the_same_in_every_language(texts, relation, of):
    assert [find_fact_question(text) for text in texts.split("|")] == [FactQuestion(relation, of)] * len(
        texts.split("|")
    )


@pytest.mark.parametrize(
    "text",
    [
        "where did I use to live?",
        "what music do I like?",
        "My name is Jo",
        "我以前住在哪里",
        "What do I like about Faro?",
        "What do I do?",
    ],
)
def test_other_questions_are_left_to_recall(text):
    assert find_fact_question(text) is None
