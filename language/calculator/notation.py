"""Arithmetic as people write it, turned into symbols: "half of 3²" becomes "(1/2)*3^(2)".

Numbers keep their points and commas; separators.py reads those.
"""

import re
import unicodedata
from functools import cache

from threadkeep.language.calculator.numerals import in_digits
from threadkeep.language.calculator.operations import CONSTANTS, FUNCTIONS
from threadkeep.language.catalog import languages
from threadkeep.language.phrases import EDGE, expand, phrases, vocabulary
from threadkeep.language.spelling import plain

PREVIOUS = "ans"
NUMBER = r"(?:\d+(?:[.,]\d+)*|\.\d+)(?:e[+-]?\d+)?"
LONGEST_IN_WORDS = 500
_LONGEST_IN_ANY_LANGUAGE = 60  # a longer text shows its language
_NAMES = frozenset({*FUNCTIONS, *CONSTANTS, PREVIOUS, "mod"})
_NAME = re.compile(r"(?!(?<=[\d.])e[+-]?\d)(?:log(?:10|2)(?= ?\()|(?:[^\W\d]|')+)")
_OPERAND = rf"(?:-?{NUMBER}%?|\((?:[^()]|\([^()]*\))*\)|{PREVIOUS}|pi|e\b)"

_BRACKETLESS = "sqrt|cbrt|ln|log|abs|factorial|floor|ceil|a?sin|a?cos|a?tan"
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
_SYMBOLS = str.maketrans(
    dict.fromkeys("×✕✖·⋅∙•∗", "*")
    | dict.fromkeys("÷∕⁄➗", "/")
    | dict.fromkeys("[{【", "(")
    | dict.fromkeys("]}】", ")")
    | dict.fromkeys("$€£¥￥₹`\ufe0f\u200b", "")
    | {"➕": "+", "➖": "-", "π": " pi ", "√": " sqrt ", "∛": " cbrt ", "、": ", ", "‰": "*0.1%", "º": "°"}
)
_FORMS = [
    (r"\*\*", "^"),
    (r"\b(?:math|np|numpy)\.log\(", "ln("),
    (r"\b(?:math|np|numpy)\.|\\left|\\right|\br(?= ?\d)", ""),
    (r"\\frac\(([^()]*)\)\(([^()]*)\)", r"((\1)/(\2))"),
    (r"\\(?:times|cdot)", "*"),
    (r"\\div", "/"),
    (r"\\(?=[a-z])", " "),
    (r"(?<=\d)['_](?=\d{3}(?!\d))", ""),
    (r"(?<![\d.,])(\d+) (\d+)/(\d+)(?<!\d{3}/\d)(?![\d.,])", r"(\1+\2/\3)"),
    (r"(?<=[\d)%!])(?!(?<=\b0)x\d\d) ?x ?(?=[\d(.-]|pi|sqrt)|^x ?(?=[\d(])", "*"),
    (r"(?<=[\d)]) ?: ?(?=[\d(-])|^: ?(?=\d)", "/"),
    (r"\|([^|]+)\|", r"abs(\1)"),
]
# What the grammar wants spelled out.
_COMPLETIONS = [
    (r"(?<=[\d)]) factorial(?! ?[\d(])", "!"),
    (r"(?<=\S)%(?=[\d(])| % (?=-?[\d(])|^% ?(?=\d)", " mod "),
    (r"(^|[-+*/^(,;] ?)mod ?\((?=[^()]*[,;])", r"\1remainder("),
    (rf"(?<![a-z])(?!log(?:10|2) ?\()({_BRACKETLESS}) ?(-?{NUMBER}°?|pi|e\b|{PREVIOUS})", r"\1(\2)"),
    (
        r"(?<=[\d)!])(?<!log10)(?<!log2) ?(?=\(|pi\b|(?!mod)[a-z]{2,}\d* ?\()"
        r"|(?<=\d)(?=e\b(?![+-]\d))|(?<=\)) ?(?=\d)|(?<=\bpi) ?(?=\()",
        "*",
    ),
]
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?![\d/])")


def clean(text: str) -> str:
    """The plain text with one sign for each operator. No compatibility normalisation, which makes 2² into 22."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴-⁹⁺⁻]+", lambda run: f"^({run[0].translate(_SUPERSCRIPTS)})", text)
        text = re.sub(r"(?:(?<![\d.,])(\d+) ?)?([¼-¾⅐-⅞])", _vulgar_fraction, text)
        text = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), unicodedata.normalize("NFC", text))
    return " ".join(plain(text).translate(_SYMBOLS).split())


def _vulgar_fraction(match: re.Match[str]) -> str:
    fraction = unicodedata.normalize("NFKD", match[2])
    return f"({match[1]}+{fraction})" if match[1] else f"({fraction})"


def unknown_names(expression: str) -> list[str]:
    return [name for name in _NAME.findall(expression) if name not in _NAMES]


def to_symbols(cleaned: str, language: str) -> str:
    """The text in symbols. Words that no language explains are left in it."""
    text = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", ""), cleaned)
    text = _rewrite(text, _general_rules("forms"))
    if len(text) <= LONGEST_IN_WORDS and unknown_names(text):
        others = [code for code in languages() if code != language and len(text) <= _LONGEST_IN_ANY_LANGUAGE]
        own = _translate(text, language)
        attempts = (own if code == language else _translate(text, code) for code in [language, *others])
        text = next((attempt for attempt in attempts if not unknown_names(attempt)), own)
    return _rewrite(text, _general_rules("completions")).strip()


def continuing(expression: str, earlier: str = PREVIOUS) -> str:
    """An expression that begins with an operator, with the value that it goes on from."""
    goes_on = re.match(r"[*/^]|mod\b|\+|- [\d.,]+ ?%?$", expression)
    return f"{earlier} {expression}" if goes_on else expression


def _translate(text: str, language: str) -> str:
    """Words into symbols, step by step: "add 2 and 3, then double it"."""
    text = in_digits(_rewrite(text, _frames(language, "idioms")), language)
    first, *rest = (
        _translate_step(step, language) for step in phrases(language, "calculator", "then").split(text, text)
    )
    for step in rest:
        if len(first) > LONGEST_IN_WORDS * 4:
            return text
        step = f"{PREVIOUS} {step}" if step.startswith("-") else continuing(step)
        if first and PREVIOUS not in step:
            return text
        first = step.replace(PREVIOUS, f"({continuing(first)})") if first else step
    return first


def _translate_step(text: str, language: str) -> str:
    text = _rewrite(text.strip(), _frames(language, "frames"))
    pieces, at = [], 0
    for word in vocabulary(language, "calculator", "symbols").each(text):
        pieces += [text[at : word.start], word.meaning]
        at = word.end
    return " ".join(" ".join([*pieces, text[at:]]).split()).replace(" %", "%").replace(" °", "°")


Rules = list[tuple[re.Pattern[str], str]]


def _rewrite(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        if pattern.search(text):  # much cheaper than a `sub` that finds nothing
            text = pattern.sub(replacement, text)
    return text


@cache
def _general_rules(stage: str) -> Rules:
    return [(re.compile(old, re.ASCII), new) for old, new in (_FORMS if stage == "forms" else _COMPLETIONS)]


@cache
def _frames(language: str, name: str) -> Rules:
    """The lines "pattern => symbols". A is any text, N one operand, <a> what A matched, and ␣ a space."""
    rules = []
    for line in languages()[language]["calculator"].get(name, "").splitlines():
        old, new = (side.strip().replace("␣", " ") for side in line.split("=>"))
        old = expand(old, language, "calculator")
        old = re.sub(r"(?<!\\)[AB]", lambda slot: f"(?P<{slot[0].lower()}>.+?)", old)
        old = re.sub(r"(?<!\\)[MN]", lambda slot: f"(?P<{slot[0].lower()}>{_OPERAND})", old)
        rules.append(
            (
                re.compile(("" if old.startswith("^") else EDGE) + old + EDGE, re.ASCII),
                re.sub(r"<(\w+)>", r"\\g<\1>", new),
            )
        )
    return rules
