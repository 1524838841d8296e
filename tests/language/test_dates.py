from datetime import date

import pytest

from threadkeep.language.dates import Span, spans_mentioned

WEDNESDAY = date(2023, 10, 18)
MENTIONS = """
2023-05-08 2023-05-08: on 8 May, 2023 | May 8th 2023 | 2023-05-08 | 08.05.2023
2023-05-08 2023-05-08: 5/8/2023 | em 8/5/2023 foi | 2023年5月8日
2023-05-01 2023-05-31: in May 2023 | im Mai | em maio de 2023 | 五月份 | last May
2022-01-01 2022-12-31: in 2022 | last year | letztes Jahr | no ano passado | 去年
2022-12-24 2022-12-24: December 24 | am 24. Dezember | 24 de dezembro | 十二月二十四号
2021-08-11 2021-08-15: between August 11 and August 15 2021 | vom 11. bis 15. August 2021 | 2021年8月11日到15日
2023-06-21 2023-06-30: late June | Ende Juni | no final de junho | 六月底
2022-06-01 2022-08-31: summer 2022 | im Sommer 2022 | verão de 2022 | 去年夏天
2023-05-01 2023-05-07: the first week of May 2023 | 五月第一周
2023-10-17 2023-10-17: last night | gestern Morgen | ontem | 昨晚
2023-10-16 2023-10-16: the day before yesterday | vorgestern | anteontem | 前天 | two days ago | 两天前 | on Monday
2023-10-13 2023-10-13: last Friday | letzten Freitag | na sexta-feira passada | 上周五
2023-10-14 2023-10-15: last weekend | letztes Wochenende | no fim de semana passado | 上周末
2023-10-09 2023-10-15: last week | vorige Woche | semana passada | 上个星期
2023-10-13 2023-10-16: a few days ago | vor ein paar Tagen | há alguns dias | 前几天
2023-11-01 2023-11-30: next month | nächsten Monat | no mês que vem | 下个月
2023-10-19 2023-10-19: tomorrow | I will go on Thursday | amanhã | 明天
"""


@pytest.mark.parametrize(
    ("text", "days"),
    [(text, line[:21]) for line in MENTIONS.strip().splitlines() for text in line[23:].split(" | ")],
)
def test_a_mention_gives_its_days(text, days):
    assert [f"{span.first} {span.last}" for span in spans_mentioned(text, WEDNESDAY)] == [days]


def test_only_a_date_without_a_year_matches_any_year():
    assert spans_mentioned("Feb 29", WEDNESDAY) == [Span(date(2020, 2, 29), date(2020, 2, 29), any_year=True)]
    assert not spans_mentioned("Feb 29, 2020", WEDNESDAY)[0].any_year


@pytest.mark.parametrize(
    "text",
    [
        "I may march on",
        "this may help",
        "I paid 2010 dollars",
        "call 555-2019",
        "31 February 2023",
        "Guten Morgen",
        "Moro no Rio de Janeiro",
        "v1.2.2023.4",
    ],
)
def test_words_and_numbers_that_only_look_like_dates_are_none(text):
    assert spans_mentioned(text, WEDNESDAY) == []


def test_a_date_outside_the_calendar_is_skipped():
    assert spans_mentioned("yesterday, or 999 years ago", date.min) == []
