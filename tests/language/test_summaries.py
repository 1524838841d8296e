from threadkeep.language.summaries import best_excerpt, sentences, summarize_extractively

ARTICLE = """# Tides

Ocean tides are the rise and fall of the sea, caused by the gravity of the Moon. My aunt owns a boat.
The gravity of the Moon pulls the sea into two bulges. The Sun adds a weaker pull to ocean tides.
Spring tides occur when the Sun and the Moon line up. Neap tides occur when they stand at right angles.
Tidal power plants turn the rise and fall into electricity. Tidal power is predictable but costly to build.
Lunch was late. Coastal wetlands depend on ocean tides for their nutrients. Sailors read tables before leaving port.
"""


def test_sentences_end_at_marks_but_not_at_abbreviations():
    text = "Dr. Lee paid 3.50 on a\nwrapped line. Am 3. März? 好。是的！\nLast"
    assert sentences(text) == ["Dr. Lee paid 3.50 on a\nwrapped line.", "Am 3. März?", "好。", "是的！", "Last"]


def test_the_three_lengths_differ_and_keep_the_order():
    short, medium, long = (
        sentences(summarize_extractively(ARTICLE, size).text) for size in ("short", "medium", "long")
    )
    assert len(short) < len(medium) < len(long)
    assert long == sorted(long, key=ARTICLE.index)


def test_a_summary_keeps_what_is_central():
    summary = summarize_extractively(ARTICLE, "medium")
    assert summary.text.startswith("Ocean tides are")
    assert "aunt" not in summary.text
    assert "Ocean tides" in summary.topics
    assert 3 <= len(summary.topics) <= 6


def test_chinese_topics_are_whole_phrases():
    text = "量子计算利用量子比特。量子计算可以破解密码。许多公司在研究量子计算。密码需要更新。"
    assert summarize_extractively(text, "short").topics[:2] == ("量子计算", "密码")


def test_an_empty_text_has_an_empty_summary():
    assert summarize_extractively(" \n", "long").text == ""


def test_an_excerpt_holds_the_match_and_marks_its_cuts():
    assert best_excerpt("Short.", "anything", 50) == "Short."
    assert (
        best_excerpt(ARTICLE, "what do wetlands need?", 80)
        == "…Coastal wetlands depend on ocean tides for their nutrients.…"
    )


def test_an_excerpt_never_exceeds_its_size():
    text = "word " * 300 + "needle " + "x" * 500
    assert all(len(best_excerpt(text, "needle", size)) <= size for size in range(60))
    assert "needle" in best_excerpt(text, "needle", 60)
