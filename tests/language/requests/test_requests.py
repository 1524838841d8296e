import pytest

from threadkeep.language.requests.commands import (
    EchoRequest,
    ForgetRequest,
    SummaryRequest,
    asks_for_writing,
    find_echo,
    find_forget_request,
    find_summary_request,
    is_greeting,
    is_no,
    is_yes,
)


@pytest.mark.parametrize(
    ("text", "echoed", "language"),
    [
        ("echo Two  Spaces\n2+2", "Two  Spaces\n2+2", None),
        ("Echo: x", "x", None),
        ("echo :)", ":)", None),
        ("echo chambers are bad", "chambers are bad", None),
        ("please repeat after me: Good day!", "Good day!", "en"),
        ("Wiederhole Grüße", "Grüße", "de"),
        ("repita olá", "olá", "pt"),
        ("eco bom dia", "bom dia", "pt"),
        ("回显 ＡＢＣ", "ＡＢＣ", "zh"),
        ("重复：天气很好", "天气很好", "zh"),
        ("请echo 你好", "你好", None),
        ("echo " + "a b " * 200 + "c", "a b " * 200 + "c", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_echo_keeps_its_text(text, echoed, language):
    assert find_echo(text) == EchoRequest(echoed, language)


@pytest.mark.parametrize(
    "text",
    ["Echoes of the past", "Echo chambers are bad, right?", "echo", "repeat that please", "重复的工作很累", "economia"],
)
def test_talk_about_echoes_is_not_echoed(text):
    assert find_echo(text) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Summarise this: Tides rise. Tides fall.", ("text", "Tides rise. Tides fall.", None)),
        ("summarize briefly\nTides rise.", ("text", "Tides rise.", "short")),
        ("summarize Tides rise. Note: they fall.", ("text", "Tides rise. Note: they fall.", None)),
        ("summarize " + "Tides rise. " * 40 + "End.", ("text", "Tides rise. " * 40 + "End.", None)),
        ("Can you summarize our conversation?", ("thread", "", None)),
        ("summarise tides.pdf in detail", ("document", "tides.pdf", "long")),
        ("give me a short summary of the article about bees", ("document", "bees", "short")),
        ("summarise this", ("last", "", None)),
        ("Fasse den Artikel über Bienen kurz zusammen", ("document", "Bienen", "short")),
        ("Kannst du unser Gespräch zusammenfassen?", ("thread", "", None)),
        ("Fasse zusammen: Es regnet.", ("text", "Es regnet.", None)),
        ("resuma a nossa conversa", ("thread", "", None)),
        ("Faça um resumo curto do artigo sobre abelhas", ("document", "abelhas", "short")),
        ("总结一下我们的对话", ("thread", "", None)),
        ("请总结这段话：今天下雨。", ("text", "今天下雨。", None)),
        ("总结关于蜜蜂的文章", ("document", "蜜蜂", None)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_summary_request_names_its_target(text, expected):
    assert find_summary_request(text) == SummaryRequest(*expected)


@pytest.mark.parametrize(
    "text", ["keep summaries short", "The summary was good", "resume work", "摘要请简短一点", "总结要详细"]
)
def test_talk_about_summaries_asks_for_none(text):
    assert find_summary_request(text) is None


@pytest.mark.parametrize(
    ("text", "about"),
    [
        ("Forget that.", None),
        ("please forget what I just said", None),
        ("forget my address", "my address"),
        ("Can you forget what I said about Omar?", "Omar"),
        ("Vergiss das bitte", None),
        ("Vergiss, was ich über Jan gesagt habe", "Jan"),
        ("esqueça isso", None),
        ("esquece o meu endereço", "o meu endereço"),
        ("忘掉刚才的话", None),
        ("请忘记我的地址", "我的地址"),
    ],
)
def test_a_request_to_forget_says_what(text, about):
    assert find_forget_request(text) == ForgetRequest(about)


@pytest.mark.parametrize(
    "text",
    ["I forget things", "don't forget the milk", "Vergiss die Milch nicht", "não esqueça o leite", "忘记带钥匙了"],
)
def test_talk_about_forgetting_erases_nothing(text):
    assert find_forget_request(text) is None


def test_only_a_whole_answer_confirms_or_refuses():
    assert all(map(is_yes, ["Yes, please!", "y", "ja bitte", "sim", "是的", "好的，删吧"]))
    assert not any(map(is_yes, ["yes but wait", "please", "", "ok?", "no", "don't do it", "不是", "não apague"]))
    assert all(map(is_no, ["No thanks.", "nein danke", "não", "不要", "don't do it"]))
    assert not any(map(is_no, ["no idea where it is", "yes"]))


def test_greetings_and_writing_tasks_are_told_from_news():
    assert all(map(is_greeting, ["Hi there!", "Guten Morgen", "olá, tudo bem?", "你好"]))
    assert not is_greeting("Hi, I'm Ana")
    assert all(map(asks_for_writing, ["write me a poem", "Erkläre mir Ebbe", "traduza isto", "帮我写一首诗"]))
    assert not any(map(asks_for_writing, ["I write poems", "Ich muss einen Brief schreiben", "写完了"]))
