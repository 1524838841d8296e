"""Things people tell an assistant, with questions that they answer and questions that they do not. Model-labelled."""

import itertools

# A remark, a question that it answers, and one that only looks as if it might.
REMARKS = {
    "en": [
        ("The wifi password is tangerine42.", "What's the wifi password?", "What's my bank password?"),
        ("My phone number is 555-0199.", "What's my phone number?", "What is my passport number?"),
        ("I parked on level 3 of the station garage.", "Where did I park?", "Where did I put my glasses?"),
        ("I ride a red Vespa to the office.", "What scooter do I have?", "What is my blood type?"),
        ("We adopted a beagle last spring.", "What kind of dog do we have?", "What is my cat's name?"),
        ("I play the cello on Sundays.", "Which instrument do I play?", "Which team do I support?"),
        ("My sister is a surgeon in Lyon.", "What does my sister do for a living?", "What does my brother do?"),
        ("The dentist appointment is on the 14th.", "When do I see the dentist?", "When is my haircut appointment?"),
        ("Our flight to Oslo leaves at 6:40.", "What time is the flight?", "When does the train to Bergen leave?"),
        ("Peanuts make my throat swell up.", "What food am I allergic to?", "What is my shoe size?"),
        ("I'm learning Japanese in the evenings.", "Which language am I studying?", "Which university did I attend?"),
        ("I finished reading Middlemarch yesterday.", "What book did I read?", "Who is my landlord?"),
        ("The rent is 950 a month.", "How much rent do I pay?", "How much is my salary?"),
        ("I take metformin every morning.", "What medication do I take?", "What is the capital of Peru?"),
        ("I had lasagne for dinner.", "What did I eat for dinner?", "What is my insurance policy number?"),
        ("The gym locker code is 7781.", "what was the code for my locker", "What is the alarm code?"),
        ("I bought a ThinkPad for work.", "What laptop do I use?", "When is my wedding anniversary?"),
        ("Nadia's birthday is on 3 May.", "When is Nadia's birthday?", "When is Omar's birthday?"),
        ("I drive a rusty Volvo.", "What car do I own?", "What colour is my front door?"),
        ("We spent our honeymoon in Bali.", "Where did we go after the wedding?", "Where was I born?"),
        ("I play tennis twice a week.", "What sport do I do?", "What is my favourite film?"),
        ("I lent the drill to Marcus.", "Who has my drill?", "Who has my ladder?"),
    ],
    "de": [
        ("Der Ersatzschlüssel liegt im Briefkasten.", "Wo ist der Schlüssel?", "Wo liegt mein Reisepass?"),
        ("Mein Friseurtermin ist am Montag.", "Wann muss ich zum Friseur?", "Wann ist mein Geburtstag?"),
        ("Die Bücher stehen im Keller.", "Wo ist das Buch?", "Wie lautet meine Steuernummer?"),
        ("Ich habe das Auto am Bahnhof geparkt.", "Wo steht mein Auto?", "Wo steht mein Fahrrad?"),
        ("Die Miete beträgt 800 Euro.", "Wie hoch ist die Miete?", "Wie hoch ist mein Gehalt?"),
        ("Der Termin beim Tierarzt ist um neun.", "Wann ist der Tierarzttermin?", "Was ist meine Blutgruppe?"),
        ("Wir fliegen im Juli nach München.", "Wann geht es nach Muenchen?", "Wie heißt mein Vermieter?"),
    ],
    "pt": [
        ("As reuniões do condomínio são às quintas.", "quando e a reuniao do condominio?", "Quando é o meu voo?"),
        ("A chave reserva está na gaveta.", "Onde deixei a chave?", "Onde está o meu passaporte?"),
        ("A senha do portão é 4410.", "qual e a senha do portao", "Qual é a senha do banco?"),
        ("O aluguel vence no dia cinco.", "Quando tenho de pagar o aluguel?", "Qual é o meu tipo sanguíneo?"),
        ("Estacionei o carro perto da praça.", "Onde está o carro?", "Quem é o meu médico?"),
    ],
    "zh": [
        ("备用钥匙在门口的鞋柜里", "钥匙放在哪里", "我的护照在哪里"),
        ("下周三下午去看牙医", "我什么时候看牙医", "我的生日是什么时候"),
        ("我的手机号码是13800001111", "我的手机号是多少", "我的护照号码是多少"),
        ("车停在地下二层", "我的车在哪", "我的血型是什么"),
        ("房租每个月三千块", "房租多少钱", "我的工资是多少"),
        ("我养了一只乌龟叫慢慢", "我的乌龟叫什么名字", "我的狗叫什么"),
    ],
}

_SMALL_TALK = {
    "en": (
        ["The neighbour", "A tourist", "The mayor", "Someone on the bus", "A courier"],
        ["mentioned", "photographed", "complained about", "joked about", "asked about"],
        ["the fountain", "the fog", "the roadworks", "a pigeon", "the new mural", "the market", "a statue", "the river",
         "the fireworks", "the queue"],
    ),
    "de": (
        ["Der Nachbar", "Eine Touristin", "Die Bürgermeisterin", "Jemand im Bus", "Ein Kurier"],
        ["erwähnte", "fotografierte", "lobte", "zeichnete", "suchte"],
        ["den Brunnen", "den Nebel", "die Baustelle", "eine Taube", "das Wandbild", "den Markt", "eine Statue",
         "den Fluss", "das Feuerwerk", "die Schlange"],
    ),
    "pt": (
        ["O vizinho", "Uma turista", "A prefeita", "Alguém no ônibus", "Um entregador"],
        ["mencionou", "fotografou", "elogiou", "desenhou", "procurou"],
        ["a fonte", "a neblina", "as obras", "um pombo", "o mural", "a feira", "uma estátua", "o rio",
         "os fogos", "a fila"],
    ),
    "zh": (
        ["邻居", "一位游客", "市长", "路人", "快递员"],
        ["提到了", "拍下了", "夸奖了", "画了", "在找"],
        ["喷泉", "大雾", "工地", "鸽子", "壁画", "集市", "雕像", "河流", "烟花", "队伍"],
    ),
}  # fmt: skip


def small_talk():
    """A thousand messages, in the four languages, that answer none of the questions."""
    return [
        "".join(parts) if language == "zh" else " ".join(parts) + "."
        for language, choices in _SMALL_TALK.items()
        for parts in itertools.product(*choices)
    ]
