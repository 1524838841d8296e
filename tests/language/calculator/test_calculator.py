import random
from fractions import Fraction

import pytest

from threadkeep.language.calculator.arithmetic import ExpressionError, calculate, dump_value, load_value
from threadkeep.language.calculator.sums import find_sum
from threadkeep.language.detect import detect_language


def answer(*turns: str) -> str:
    previous, result = None, ""
    for turn in turns:
        language = detect_language(turn) or "en"
        request = find_sum(turn, language)
        assert request, f"{turn} was not taken for a sum"
        calculation = calculate(request.expression, language, previous)
        previous, result = load_value(dump_value(calculation.value)), calculation.result
    return result


def table(text: str) -> list[list[str]]:
    return [case.strip().split(" -> ") for line in text.strip().splitlines() for case in line.split(" ¦ ")]


SYMBOLS = """
0.1+0.2 -> 0.3 ¦ 10-3 -> 7 ¦ 100/5/2 -> 10 ¦ 7 × 6 − 2 -> 40 ¦ 9÷3·2 -> 6 ¦ 12 : 4 -> 3 ¦ 6x7 -> 42 ¦ １２＋８＝？ -> 20
-3^2 -> -9 ¦ 2^3^2 -> 512 ¦ 2**-2 -> 0.25 ¦ 3³+10⁻¹ -> 27.1 ¦ 1½*4 -> 6 ¦ 2 1/2 * 2 -> 5 ¦ (1+2)(3+4) -> 21
2/3 -> 0.6666666666666667 ¦ 2pi -> 6.283185307179586 ¦ √81 -> 9 ¦ 2√9 -> 6 ¦ 6! -> 720 ¦ 17 % 5 -> 2 ¦ 17 mod 5 -> 2
mod(17, 5) -> 2 ¦ 17//5 -> 3 ¦ |3-8| -> 5 ¦ 1.5e3+1 -> 1501 ¦ $12.50 * 4 -> 50 ¦ [2+3]*4 -> 20 ¦ 5-3= -> 2
gcd(120,180) -> 60 ¦ max(1,000, 20) -> 1000 ¦ min(4,2,9) -> 2 ¦ round(2.5) -> 3 ¦ round(3.14159,2) -> 3.14
log(1000) -> 3 ¦ log(8, 2) -> 3 ¦ log2(8) -> 3
log10(100) -> 2 ¦ log 100 -> 2 ¦ log 2 -> 0.3010299956639812 ¦ ln(e) -> 1
sin(pi) -> 0 ¦ cos(60°) -> 0.5 ¦ tan(pi/4) -> 1 ¦ 4*atan(1) -> 3.141592653589793 ¦ acos(0.5)*3/pi -> 1
sqrt(2)^2-2 -> 0 ¦ (-27)^(1/3) -> -3 ¦ math.sqrt(16) -> 4 ¦ 2^70 -> 1180591620717411303424 ¦ 1^(10^100) -> 1
1 000 000 / 8 -> 125000 ¦ 1,234,567+1 -> 1234568 ¦ 7,5*2 -> 15 ¦ 200+10% -> 220 ¦ 10%+5% -> 0.15 ¦ -5+3 -> -2
(1+1/10^9)^(10^9) -> 2.718281827099904 ¦ 1/10^30 -> 1e-30 ¦ 5k*3 -> 15000 ¦ 0*5 -> 0 ¦ 0.05*100 -> 5
"""
WORDS = """
tell me what 81/3 is -> 27 ¦ what would 64 divided by 8 be? -> 8 ¦ can u do 77+23 -> 100 ¦ do the math: 15*15 -> 225
I wonder what 12*13 is -> 156 ¦ 18% tip on 50 -> 9 ¦ what's 250 plus 8% tax -> 270 ¦ Was kommt bei 6*9 raus? -> 54
me ajuda a calcular 19+23 -> 42 ¦ 80 com 25% de desconto -> 60 ¦ quantos por cento é 20 de 80 -> 25
Hi! Could you please calculate 12 times 12 for me? Thanks! -> 144 ¦ two hundred and five minus twenty-one -> 184
what is the square root of 49 -> 7 ¦ 2 to the power of 8 -> 256 ¦ 3 to the 4th power -> 81 ¦ 5 squared plus 1 -> 26
add 4 and 5 -> 9 ¦ subtract 4 from 10 -> 6 ¦ divide 20 by 8 -> 2.5 ¦ half of 90 -> 45 ¦ 20% off 50 -> 40
what's the average of 2, 4 and 9? -> 5 ¦ 1.5 million / 3 -> 500000 ¦ three point five times two -> 7
add 2 and 3, then multiply by 4 -> 20 ¦ 30 is what percent of 120? -> 25 ¦ 5 factorial -> 120 ¦ 5 choose 2 -> 10
what does 8*8 equal? -> 64 ¦ what percent of 50 is 5 -> 10 ¦ ten percent of 70 -> 7 ¦ sum of 3 and 4 -> 7
dreihundertfünfundzwanzig plus eins -> 326 ¦ Wurzel aus 64 -> 8 ¦ Was ergibt 2 hoch 5? -> 32 ¦ Berechne 5+3! -> 8
Kannst du bitte 7 mal 8 ausrechnen? -> 56 ¦ Ziehe 3 von 10 ab -> 7 ¦ die Hälfte von 9 -> 4.5 ¦ ggT(12, 18) -> 6
Was ist 12:4? -> 3 ¦ Berechne max(1,5; 2,5) -> 2.5 ¦ Wieviel sind 7 Prozent von 300 Euro? -> 21 ¦ 9 zum Quadrat -> 81
Rechne 2.000 durch 8 -> 250 ¦ Was ist die Summe von 3 und 4? -> 7 ¦ Wie viel Prozent sind 5 von 20? -> 25
quanto e vinte e três vezes dois -> 46 ¦ Qual é a raiz quadrada de 81? -> 9 ¦ 2 elevado a 6 -> 64 ¦ 4 ao quadrado -> 16
quanto é 10 por cento de 250 -> 25 ¦ some 2 e 3 -> 5 ¦ calcule R$ 1.500,50 * 2 -> 3001 ¦ o dobro de 8 -> 16
2 elevado ao cubo -> 8 ¦ 3 elevado ao quadrado -> 9 ¦ raiz cúbica de 27 -> 3 ¦ 90 dividido por 4 dá quanto? -> 22.5
请帮我算一下三百二十五加七十五 -> 400 ¦ 一万五除以三 -> 5000 ¦ 3万5千+1 -> 35001 ¦ 一点五亿除以100 -> 1500000
2的10次方是多少？ -> 1024 ¦ 根号16 -> 4 ¦ 25的平方根 -> 5 ¦ 80的百分之二十五 -> 20 ¦ 三分之一乘6 -> 2 ¦ 200打八折 -> 160
計算8減3 -> 5 ¦ 12和18的最大公约数 -> 6 ¦ 5的阶乘 -> 120 ¦ 一加一等于几 -> 2 ¦ 一百零五减五 -> 100 ¦ 27开3次方 -> 3
3加5的和乘2 -> 16 ¦ 负3的平方 -> 9 ¦ 100的3倍 -> 300 ¦ 二十五乘四 -> 100 ¦ 一千零五十加十 -> 1060
"""
AFTER_TWELVE = """
now add 6 more -> 18 ¦ and if you add 10? -> 22 ¦ 上一个答案加上100 -> 112 ¦ 再乘个2 -> 24
times 2 -> 24 ¦ * 2 -> 24 ¦ +5 -> 17 ¦ minus 2 -> 10 ¦ add 5 -> 17 ¦ now divide it by 4 -> 3 ¦ double it -> 24
and divide by 3 -> 4 ¦ multiply by 3 -> 36 ¦ squared -> 144 ¦ half of that -> 6 ¦ subtract 2 from the result -> 10
what's 50% of that? -> 6 ¦ add 25% -> 15 ¦ take that and add 1 -> 13 ¦ add 3 to it -> 15 ¦ increase by 50% -> 18
square it -> 144 ¦ what is that times 10? -> 120 ¦ x2 -> 24 ¦ add 1 and double it -> 26 ¦ ans/4 -> 3
und das mal 2 -> 24 ¦ geteilt durch 4 -> 3 ¦ die Hälfte davon -> 6 ¦ Teile das Ergebnis durch 6 -> 2 ¦ noch plus 3 -> 15
multipliziere das mit 3 -> 36 ¦ addiere 5 dazu -> 17 ¦ davon 50% -> 6 ¦ verdopple das -> 24 ¦ zieh 2 ab -> 10
agora divide por 2 -> 6 ¦ isso vezes 3 -> 36 ¦ multiplique o resultado por 2 -> 24 ¦ mais 8 -> 20 ¦ metade disso -> 6
再加5 -> 17 ¦ 把结果除以4 -> 3 ¦ 然后减去2 -> 10 ¦ 这个结果的平方 -> 144 ¦ 再乘以3呢 -> 36 ¦ 结果再加1 -> 13
"""


@pytest.mark.parametrize(("text", "result"), table(SYMBOLS) + table(WORDS))
def test_a_sum_is_read_as_people_type_it(text, result):
    assert answer(text) == result


@pytest.mark.parametrize(("text", "result"), table(AFTER_TWELVE))
def test_a_follow_up_goes_on_from_the_last_result(text, result):
    assert find_sum(text, detect_language(text) or "en").follows_up
    assert answer("3*4", text) == result


def test_a_follow_up_uses_the_unrounded_result():
    assert answer("2/7", "times 7") == "2"
    assert answer("sqrt(2)", "squared") == "2"
    assert answer("sqrt(3)", "squared", "minus 3") == "0"


NOT_SUMS = """
could you do 12/05? ¦ can you do 10-11 tomorrow ¦ I want to know what happened on 9/11 ¦ if you take the 42 bus
2026-03-01 ¦ 12/25/2026 ¦ 01/02/23 ¦ 555-0199 ¦ 555-1234
+49 30 1234567 ¦ (555) 123-4567 ¦ 1990-1995 ¦ 2:1 ¦ 10:30 ¦ 42
-7 ¦ 3.11.7 ¦ 50% ¦ 100%! ¦ 2 million ¦ ¾ ¦ twenty ¦ We are open 24/7 ¦ We won 3-1 ¦ 2+2=4 ¦ what is love ¦ what is that
calculate my chances with her ¦ calculate the area of a 3x4 room ¦ what is 2026-03-01? ¦ 3 times ¦ round 2 ¦ 5 min
add milk to the list ¦ one more time ¦ 算了 ¦ 加油 ¦ 我的电话是138-1234-5678
das ist gut ¦ mais ou menos ¦ ok ¦ ... ¦ :)
it is 5 ¦ that ¦ 计算机是什么 ¦ 十分 ¦ solve 2x+3=7 ¦ 5 e 3
the ¦ plus ¦ 9:00-17:00 ¦ what is 42 ¦ 6-4, 6-3 ¦ 算一下我的运势
"""


@pytest.mark.parametrize("text", [case[0] for case in table(NOT_SUMS)])
def test_other_uses_of_numbers_are_not_sums(text):
    assert find_sum(text, detect_language(text) or "en") is None


REFUSED = """
5/(3-3) -> zero ¦ 0^-1 -> zero ¦ 5 mod 0 -> zero
10^10^10 -> 4000 digits ¦ 99999! -> 4000 digits ¦ exp(10^9) -> 4000 digits
1e999999999+1 -> 4000 digits ¦ 0.5^(10^50) -> zeros
comb(10^9, 10^8) -> 4000 digits ¦ sqrt(-4) -> real ¦ log(0) -> real
calculate 3* -> incomplete ¦ what is (4+5 -> incomplete ¦ calculate __import__('os').system('ls') -> __import__
calculate 2+foo -> foo ¦ times 3 -> no earlier ¦ 2.5! -> whole ¦ 1,2,3+4 -> commas ¦ 计算1+ -> 不完整 ¦ tan(90°) -> zero
Berechne 7 durch 0 -> null ¦ calculate 2 3 -> cannot read ¦ sqrt(1; 2) -> number of values ¦ asin(2) -> real
"""


@pytest.mark.parametrize(
    ("text", "reason"),
    [*table(REFUSED), ("1+" * 40_000 + "1", "longer"), ("(" * 200 + "1+1" + ")" * 200, "nested")],
    ids=lambda value: value[:30],
)
def test_a_sum_without_a_result_is_refused_with_the_reason(text, reason):
    with pytest.raises(ExpressionError) as refusal:
        answer(text)
    assert reason in refusal.value.reason


@pytest.mark.parametrize(
    ("expression", "language", "shown", "reading"),
    [
        ("1.250*2", "en", "2.5", "1.25*2"),
        ("1.250*2", "de", "2500", "1250*2"),
        ("1,250*2", "en", "2500", "1250*2"),
        ("1,234*2", "pt", "2,468", "1,2340*2"),
        ("0.125*2", "de", "0,25", None),
        ("1.250,5*2", "en", "2501", None),
    ],
)
def test_the_language_decides_a_two_way_number_and_the_reading_is_shown(expression, language, shown, reading):
    calculation = calculate(expression, language)
    assert (calculation.shown, calculation.reading) == (shown, reading)


def test_a_long_sum_needs_no_recursion():
    assert calculate("+".join("1" * 1500), "en").result == "1500"


def test_a_value_with_a_long_fraction_can_be_stored():
    value = calculate("1.0001^50000/7^4000", "en").value
    assert load_value(dump_value(value)) == value


def test_random_expressions_agree_with_exact_fractions():
    chance = random.Random(1)
    for _ in range(200):
        a, b, c = (Fraction(chance.randint(1, 999), 100) for _ in range(3))
        assert calculate(f"{float(a)} - {float(b)} * {float(c)} / ({float(a)} + 1)", "en").value == a - b * c / (a + 1)


def test_any_jumble_of_symbols_gives_a_result_or_a_reason():
    chance = random.Random(2)
    pieces = [*"0129.,;()+-*/^%!°e ²½|", "sqrt", "log", "max(", "ans", "pi", "mod", "round(", "万", "点", "of", "acos("]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 8)))
        language = chance.choice(["en", "de", "pt", "zh"])
        find_sum(text, language)
        try:
            assert calculate(text, language, Fraction(3)).result
        except ExpressionError as error:
            assert error.reason
