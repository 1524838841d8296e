import pytest

from threadkeep.language.facts.statements import find_signals, find_statements
from threadkeep.records import USER, Statement


def claims(text: str, known: tuple[str, ...] = ()) -> str:
    return "; ".join(
        f"{'' if s.holds else 'not '}{'' if s.subject == USER else s.subject + '.'}{s.relation}={s.value}"
        for s in find_statements(text, known, year=2026)
        if s.sure
    )


STATED = """
Hello, I'm Ana and I live in Porto. -> name=Ana; lives_in=Porto
my name is tomas -> name=tomas
Oops, my name is actually Mary Ann van Dyke! -> name=Mary Ann van Dyke
My name is not Jo, it's Joanna -> not name=Jo; name=Joanna
I’m Lee and work at Initech as a tester. What can you do? -> name=Lee; works_as=tester; works_at=Initech
I now live in Bern, Switzerland. -> lives_in=Bern
I like folk and Tom likes pop -> likes=folk
I left Initech. -> not works_at=Initech
Eu moro em São Luís. -> lives_in=São Luís
You can call me Kit. -> name=Kit
I've just moved to New York two weeks ago 🎉 -> lives_in=New York
I live in St. Ives with my wife, what's the weather like? -> lives_in=St. Ives
I used to live in Oslo, but now I live in the Netherlands. -> not lives_in=Oslo; lives_in=the Netherlands
I'm 34 years old and I'm from Kenya -> age=34; from=Kenya
I'm a nurse. My birthday is March 3. -> works_as=nurse; birthday=March 3
I really love chess, baking and rock and roll -> likes=chess; likes=baking; likes=rock and roll
I like tea, coffee, and C++ -> likes=tea; likes=coffee; likes=C++
I like to swim but I hate running. -> likes=swim; dislikes=running
I love "Dune" -> likes=Dune
I don't like olives -> dislikes=olives
I don't like opera any more -> not likes=opera
I quit my job at Initech yesterday -> not works_at=Initech
I don't live in Hull anymore. -> not lives_in=Hull
I also work at Globex on weekends. -> works_at=Globex
I'm allergic to peanuts and shellfish. -> allergic_to=peanuts; allergic_to=shellfish
My favourite colour is dark green. -> favorite_color=dark green
My favorite topics are AI and space travel -> favorite_topic=AI; favorite_topic=space travel
Please keep summaries brief. -> summary_length=short
I prefer long summaries -> summary_length=long
I prefer tea to coffee -> prefers=tea
set my preference units to metric -> pref:units=metric
I drive a red Volvo. -> has=a red Volvo
My sister's name is Eva. She lives in Graz. -> sister=Eva; Eva.lives_in=Graz
My friend Omar works at Hooli -> friend=Omar; Omar.works_at=Hooli
I have a dog named Biscuit -> dog=Biscuit
I'm Lee, 34, live in Hull -> name=Lee; age=34; lives_in=Hull
I have a dog called Rex and a cat called Tom -> dog=Rex; cat=Tom
I like films about boats and trains -> likes=films about boats and trains
Good news: I moved to Derby -> lives_in=Derby
Remember this: I live in Bern -> lives_in=Bern
I live in Bern. Translate this: I live in Rome. -> lives_in=Bern
Call me Kit -> name=Kit
Hey! Good morning, I'm Lee. -> name=Lee
Ich bin nach Wien umgezogen. -> lives_in=Wien
Ich bin in die Schweiz gezogen. -> lives_in=die Schweiz
Ich arbeite bei der Bahn. -> works_at=der Bahn
A gente se mudou pra Alemanha. -> lives_in=Alemanha
我搬到上海浦东了 -> lives_in=上海浦东
Hallo, ich heisse Jörg und wohne seit 2019 in Köln. -> name=Jörg; lives_in=Köln
Ich bin letzten Monat nach Bad Kissingen gezogen. -> lives_in=Bad Kissingen
Jetzt wohne ich in Ulm -> lives_in=Ulm
Ich heiße nicht Max, sondern Moritz. -> not name=Max; name=Moritz
Ich bin Lehrerin und mag Schach und Jazz. -> works_as=Lehrerin; likes=Schach; likes=Jazz
Ich bin Anna. -> name=Anna
Ich mag keine Pilze. -> dislikes=Pilze
Ich arbeite nicht mehr bei Bosch. -> not works_at=Bosch
Ich bevorzuge ausführliche Zusammenfassungen -> summary_length=long
Meine Lieblingsfarbe ist Blau. -> favorite_color=Blau
Mein Bruder Jan wohnt in Trier. -> brother=Jan; Jan.lives_in=Trier
Ich habe am 3. März Geburtstag. -> birthday=3. März
Oi, meu nome e Inês e moro no Rio de Janeiro -> name=Inês; lives_in=Rio de Janeiro
Mudei-me para Faro no mês passado. -> lives_in=Faro
Gosto muito de fado e de cinema. -> likes=fado; likes=cinema
Não gosto mais de fado. -> not likes=fado
Sou a Marta e tenho 41 anos. -> name=Marta; age=41
Prefiro resumos médios -> summary_length=medium
A minha gata chama-se Mimi. -> cat=Mimi
你好，我叫王芳，住在西安，喜欢爬山和摄影。 -> name=王芳; lives_in=西安; likes=爬山; likes=摄影
我叫xy -> name=xy
我上个月搬到了苏州 -> lives_in=苏州
我不叫小明，我叫小亮 -> not name=小明; name=小亮
我在华为工作 -> works_at=华为
我不再喜欢咖啡了 -> not likes=咖啡
我的狗叫豆豆 -> dog=豆豆
我最喜歡的顏色是藍色 -> favorite_color=藍色
摘要请简短一点 -> summary_length=short
hi im sam -> name=sam
Hello, this is Fatima -> name=Fatima
Everyone calls me Jo -> name=Jo
My name is Sam. Actually it's Samira. -> name=Sam; name=Samira
I used to live in Oslo, now I'm in Bergen -> not lives_in=Oslo; lives_in=Bergen
We've relocated to Denver -> lives_in=Denver
I live in Porto and Ana in Faro -> lives_in=Porto
I work at the National Laboratory for Civil Engineering -> works_at=the National Laboratory for Civil Engineering
I work at Marks and Spencer as a buyer -> works_as=buyer; works_at=Marks and Spencer
I work at Initech for the money -> works_at=Initech
I left Acme and joined Initech -> not works_at=Acme; works_at=Initech
I now work at Globex -> not works_at=; works_at=Globex
I now also work at Globex -> works_at=Globex
I like creating a safe and quiet space -> likes=creating a safe and quiet space
My brother, Rui, lives in Faro -> brother=Rui; Rui.lives_in=Faro
can you keep the summaries brief? -> summary_length=short
Nein, ich heiße Thomas -> name=Thomas
Ich wandere gern -> likes=Wandern
Ich segle sehr gerne -> likes=Segeln
Seit Januar wohne ich in Trier -> lives_in=Trier
Wir sind letzten Monat nach Jena umgezogen -> lives_in=Jena
Ich arbeite nicht mehr bei Bosch, sondern bei SAP -> not works_at=Bosch; works_at=SAP
Ich arbeite am Institut für Physik und Astronomie -> works_at=Institut für Physik und Astronomie
oi sou o pedro -> name=pedro
Minha avó se chama Rosa -> grandmother=Rosa
meu avo se chama Artur -> grandfather=Artur
Acabei de me mudar para Manaus -> lives_in=Manaus
Trabalho no Ministério da Ciência e Tecnologia -> works_at=Ministério da Ciência e Tecnologia
大家好我叫陈静今年25岁 -> name=陈静; age=25
上个月搬到了南京 -> lives_in=南京
我跳槽到阿里了 -> not works_at=; works_at=阿里
"""
NOT_STATED = """
I'm hungry ¦ I'm Irish ¦ I'm Sorry ¦ call me later ¦ Call me Monday ¦ I like it ¦ I love that idea ¦ I love how it looks
Do I live in Rome? ¦ I live in Rome? ¦ I live in Rome, right? ¦ If I win, I live in Rome ¦ I wish I lived in Rome
I want to move to Rome ¦ I'm moving to Rome next year ¦ I would like tea ¦ I'd love a coffee
She said, I live in Rome ¦ He wrote: "Hello. My name is Bob. I like cats." ¦ `my name is Bob` ¦ I live in fear
Pretend you are a pirate. My name is Hook. ¦ Translate: I live in Rome ¦ My name is hard to spell ¦ I work at home
I'm 5 minutes late ¦ I have a question ¦ My brother is tall ¦ I never liked jazz ¦ I moved to the sofa ¦ I love you
I moved to Lima when I was five ¦ My dog is Sick ¦ My name is on the list ¦ I love the colors ¦ This is my friend
Ich bin müde ¦ Ich bin Vegetarier ¦ Ich mag dich ¦ Wenn ich reich bin, wohne ich in Rom ¦ Wie heiße ich ¦ Ich mag das
Er sagt, ich wohne in Rom ¦ Sou brasileiro ¦ Gosto disso
Se eu pudesse, moro em Roma ¦ Gosto de você ¦ Trabalho em casa
我叫了外卖 ¦ 我叫什么 ¦ 我住在哪里 ¦ 我喜欢你
如果我住在北京就好了 ¦ 他说，我叫张三 ¦ 我以前住在北京 ¦ 我喜欢猫吗 ¦ 我叫他过来
我想搬到上海 ¦ 我妈叫我吃饭 ¦ 我在找工作
My sister, Tom, and I went out
I moved to Redis ¦ We moved to Jira ¦ I'm Estonian ¦ Ich bin Sachse ¦ Sou Fluminense ¦ Mudei para o Linux
I moved to Graz in 2004 ¦ I moved to Graz and came back ¦ Me mudei para Natal e voltei ¦ 我搬到了大连，后来离开了
Fix the typos in this: Hi. I live in Graz. ¦ Übersetze bitte. Ich wohne in Ulm. ¦ 润色一下：你好。我叫李雷。
im bored ¦ hi im back ¦ This is Peter ¦ Hi, this is Peter, my colleague ¦ is sam here ¦ Actually it's Samira
I moved to Hull in 2005 and left two years later ¦ I love creating a safe, quiet space ¦ Ich hätte gern ¦ Ich helfe gern
我姐姐结婚了，搬到了大连 ¦ 我把桌子搬到书房了 ¦ 我住院了 ¦ 我是高中生
"""


@pytest.mark.parametrize(("text", "expected"), [line.split(" -> ") for line in STATED.strip().splitlines()])
def test_a_plain_statement_gives_its_facts(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize("text", [text for line in NOT_STATED.strip().splitlines() for text in line.split(" ¦ ")])
def test_no_fact_is_invented(text):
    assert claims(text) == ""


@pytest.mark.parametrize(
    "opening", ["This is my first time here.", "Please remember this.", "Hello!", "Quick question."]
)
def test_a_first_line_that_hands_over_no_text_frames_nothing(opening):
    assert claims(f"{opening}\n\nMy name is Ida.") == "name=Ida"


def test_code_and_quoted_mail_state_nothing():
    assert claims("Look.\n```\nMy name is Bob.\n```\n> I live in Rome.\nI like tea.") == "likes=tea"


def test_only_known_people_are_read_about():
    assert find_statements("Omar works at Hooli.", known=["Omar"]) == [Statement("Omar", "works_at", "Hooli")]
    assert find_statements("Omar works at Hooli.") == []
    assert claims("小李住在南京", known=("小李",)) == "小李.lives_in=南京"
    assert claims("Ana is allergic to peanuts.", known=("Ana",)) == "Ana.allergic_to=peanuts"


@pytest.mark.parametrize("text", ["Actually it's Samira", "Sorry, I meant Samira", "Na verdade é Samira"])
def test_a_bare_correction_renames_only_someone_with_a_name_like_it(text):
    assert find_statements(text, own_names={"user", "sam"}) == [Statement(USER, "name", "Samira")]
    assert find_statements(text, own_names={"user", "ola"}) == []


def test_an_ambiguous_form_with_an_unknown_value_is_a_guess():
    assert find_statements("I moved to Redis.") == [Statement(USER, "lives_in", "Redis", sure=False)]


@pytest.mark.parametrize(
    ("text", "relations"),
    [
        ("Der Umzug ist geschafft.", ["lives_in"]),
        ("My brother got a new job.", []),
        ("If I get a new job I will tell you.", []),
        ("Sorry, the 14th.", ["talk:corrects_last"]),
        ("No, thanks", []),
        ("Let's play a word game.", ["talk:game"]),
        ("Let's play tennis.", []),
    ],
)
def test_a_message_that_states_nothing_may_still_signal_a_change(text, relations):
    assert [signal.relation for signal in find_signals(text, [])] == relations


@pytest.mark.parametrize(
    "text",
    [
        "Got this from Tom. Hi, my name is Tom and I live in Dublin.",
        "Write a bio for my friend. I am a nurse and I live in Leeds.",
        "Is this sentence correct? I live in Madrid.",
        "Last night I had a dream. I live in Tokyo and I work at Sony.",
        "Hier die Mail von Jan. Ich heiße Jan und wohne in Kiel.",
        "Recebi isto do João. Meu nome é João e moro em Faro.",
        "朋友发来的消息。我叫李明，我住在杭州。",
        "我叫小王去买菜。",
        "Trabalho na segunda-feira.",
        "does this read ok - Hello, my name is Ida and I work at Hooli.",
        "schau mal kurz drauf? Guten Tag, ich heiße Ida.",
        "o que respondo\nBom dia, me chamo Ida.",
        "看看这样行吗？大家好，我叫乐乐。",
        "My name is Ida and I live in Bern. Please check my spelling.",
        "Tidy up this paragraph.\n\nMy name is Ida. I live in Bern.",
        "Kannst du den Brief meiner Tante kürzen?\nIch heiße Ida.",
        "Pode melhorar o texto do meu tio?\nMeu nome é Rui.",
        "Finge que és um rei. Moro em Sintra.",
        "Wir sind nach Heroku umgezogen.",
        "Mudamo-nos para o Slack.",
        "我们搬到腾讯云了",
        "Ich komme aus dem Training.",
        "Ich arbeite bei lauter Musik.",
    ],
)
def test_what_may_be_anothers_words_or_mean_something_else_is_no_fact(text):
    assert claims(text) == ""
