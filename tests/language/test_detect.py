import pytest

from threadkeep.language.detect import detect_language

TEXTS = {
    "en": [
        "Was I there?",
        "times 3",
        "My friend is 王小明",
        "I met Jürgen Müller",
        "I love 北京烤鸭",
        "Do I like jazz?",
    ],
    "de": ["Wo bin ich?", "das Ergebnis mal 5", "Was war das?", "Berechne 2+2", "Ich mag The Who"],
    "pt": ["quanto e 9 menos 8", "e os custos?", "Moro no Porto", "Do que eu gosto?"],
    "zh": ["我叫xy", "我喜欢 The Lord of the Rings", "計算1+1"],
    None: ["12*3", "ok", "", "sqrt(e)", "1e5", "5 plus 3", "🙂"],
}


@pytest.mark.parametrize(("text", "language"), [(text, code) for code, texts in TEXTS.items() for text in texts])
def test_a_short_message_shows_its_language(text, language):
    assert detect_language(text) == language
