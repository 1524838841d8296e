import pytest
from talk import say, turn

from threadkeep import Memory, build_graph
from threadkeep.records import Document, Passage


@pytest.fixture
def graph(sqlite_db, model):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"text": "The wifi password is hunter2."}, {"text": "My budget is 900 for Friday's event."}])
        for name, text in [("hamlet.pdf", "Hamlet has a plot. It is long."), ("bees.md", "Bees dance. They hum.")]:
            memory.learn("wp", Document(name, f"/{name}", (Passage(text),)))
        yield build_graph(memory, model=model)


@pytest.mark.parametrize(
    "text",
    [
        "summarize the plot of Hamlet",
        "summarise that in 3 bullets",
        "Give me a summary of the French Revolution",
        "summarise this",
        "Fasse die Handlung von Faust zusammen",
        "resuma a história do Brasil",
        "总结一下红楼梦的情节",
        "Delete my calendar event for Friday",
        "delete that",
        "delete all my data",
        "forget about the budget, what is the best laptop?",
        "Forget the budget and show me laptops",
        "forget it",
        "Lösche meinen Termin am Freitag",
        "Vergiss das Budget, welcher Laptop ist der beste?",
        "Apague o meu evento de sexta",
        "esquece o orçamento, qual é o melhor portátil?",
        "删除我的周五日程",
        "忘了预算吧，哪款笔记本最好？",
        "solve x^2=4",
        "double it",
        "echo chambers are bad",
        "echo $PATH prints nothing, why?",
        "Repita a receita para quatro pessoas",
        "Wiederhole die Schritte auf Englisch",
    ],
)
def test_what_can_mean_something_else_reaches_the_model(graph, model, text):
    say(graph, "Tell me about bread.")
    assert (say(graph, text), model.dialogue[-1]) == ("Very well.", text)


@pytest.mark.parametrize("answer", ["12/24", "8x10", "3-4", "1920 x 1080", "-5"])
@pytest.mark.parametrize("question", ["Which one?", "Bitte nenne es mir.", "Qual é?", "请告诉我。"])
def test_an_answer_to_the_models_question_is_no_sum(graph, model, question, answer):
    model.will(question)
    say(graph, "I need help.")
    assert turn(graph, answer)["tool"] == "none"


@pytest.mark.parametrize(
    ("before", "text", "reply"),
    [
        ("How can I help?", "2+2", "Result: 4"),
        ("How can I help?", "what is 12/24?", "Result: 0.5"),
        ("Very well.", "12/24", "Result: 0.5"),
        ("How can I help?", "echo hello", "hello"),
        ("How can I help?", "repita: olá", "olá"),
        ("How can I help?", "forget that", "Shall I forget “Hi”"),
        ("How can I help?", "forget the wifi password", "Shall I forget “The wifi password"),
        ("How can I help?", "delete what I said about the budget", "Shall I forget “My budget"),
    ],
)
def test_what_can_mean_nothing_else_costs_no_call(graph, model, before, text, reply):
    model.will(before)
    say(graph, "Hi")
    assert say(graph, text).startswith(reply)
    assert len(model.prompts) == 1


@pytest.mark.parametrize("text", ["Summarise the PDF", "summarise hamlet.pdf", "Fasse das PDF zusammen"])
def test_a_summary_of_a_named_document_takes_that_one(graph, model, text):
    say(graph, text)
    assert model.dialogue == ["Hamlet has a plot. It is long."]
