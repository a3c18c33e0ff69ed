"""The words of common languages that say nothing about a subject, by the part they may play.

Published stop lists drop "bill", "order" and "help", which are a helpdesk's very subjects. These
hold grammar and pleasantries only. A language that is not here still gets names: its function
words are spread over all topics, so they score low.
"""

from dataclasses import dataclass
from enum import IntEnum


class Role(IntEnum):
    """What a word may do in a phrase."""

    STOP = 0  # nothing: it ends the phrase
    FILLER = 1  # drop out, so that "my card was declined" counts as "card declined"
    LINK = 2  # stand inside: "rate of exchange"
    PARTICLE = 3  # stand inside, or last after its own word: "top up"
    NEGATION = 4  # stand first or inside: "card not working"
    VAGUE = 5  # stand anywhere, but only beside a subject word: "new card"
    SUBJECT = 6


@dataclass(frozen=True)
class Language:
    """Each field is a list of case-folded words, parted by white space."""

    stops: str
    fillers: str = ""
    links: str = ""
    pfillers: str = ""
    negations: str = ""
    vague: str = ""

    def roles(self) -> dict[str, Role]:
        lists = {
            Role.STOP: self.stops,
            Role.VAGUE: self.vague,
            Role.FILLER: self.fillers,
            Role.LINK: self.links,
            Role.PARTICLE: self.pfillers,
            Role.NEGATION: self.negations,
        }
        return {word: role for role, words in lists.items() for word in words.split()}


ENGLISH = Language(
    fillers="""a an the my your our his her its their this these those some any is are was were be
    been being has still""",
    links="of to for per",
    pfillers="up in out off down",
    negations="not no can't cannot won't doesn't didn't",
    stops="""i me we us you he she it they them him mine yours ours myself yourself itself
    themselves i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll they're they've
    they'd he'd she'd im ive am do does did doing done have had having can could will would shall
    should may might must couldn't wouldn't don't shouldn't dont doesnt didnt cant wont isnt hasnt
    havent what whats when where which who whom whose why how that there here and or but nor if so
    than then because as while whether although though unless until till since at by from with
    without into onto on upon about over under between among through during before after above
    below against around across along within via toward towards despite all both each every either
    neither another other others such same own much many more most less least few several very too
    quite rather really just only also even yet already again ever never always often now soon once
    however therefore thus hence instead else anyway maybe perhaps actually currently recently
    usually finally furthermore moreover respectively something anything nothing everything someone
    anyone everyone somebody anybody nobody somewhere anywhere anymore please pls plz thanks thank
    thx hi hello hey dear regards sincerely kindly ok okay yeah ya oh um mr mrs ms re fw fwd etc eg
    ie vs et al said says told want wants wanted wanna need needs needed like let lets know tell
    seem seems seemed tried trying gonna able one ones two three four five six seven eight nine ten
    eleven twelve twenty thirty forty fifty sixty seventy eighty ninety hundred thousand zero
    pm""",
    vague="""get gets got getting gotten give gives given gave go goes going went gone make makes
    made making take takes took taken taking put see saw seen say look looks looking looked come
    comes came coming keep keeps kept try think thought show shows showed shown showing find finds
    found use uses used using happen happens happened happening ask asked way ways thing things lot
    bit kind kinds sort type types new old good great best better bad big small large long high low
    right sure possible different first second third last next back away well far certain various
    current recent today yesterday tomorrow day days week weeks month months year years people
    paper study studies studied present presents presented propose proposes proposed consider
    considered discuss discussed investigate investigated describe described introduce prove obtain
    obtained provide provides result results based approach method methods case cases problem
    problems issue issues question general particular important including due non side set sets
    number numbers time times start turn later ago twice""",
)

GERMAN = Language(
    fillers="""der die das den dem des ein eine einen einem einer eines mein meine meinen meinem
    meiner meines dein deine deinen unser unsere unseren ihre ihren ihrem ihrer seine seinen seiner
    dieser diese dieses diesen diesem""",
    links="von vom für zum zur",
    negations="nicht kein keine keinen",
    stops="""ich du er sie es wir ihr mich mir dich dir uns euch ihn ihm ihnen sich man bin bist
    ist sind war waren sein gewesen habe hab hast hat haben hatte hatten werde wird werden wurde
    wurden worden würde kann kannst können könnte könntest konnte muss musst müssen soll sollte
    will möchte darf gibt und oder aber denn dass ob wenn weil als wie was wer wo wann warum welche
    welcher welches welchen in im an am auf aus bei beim mit nach zu über unter vor um durch gegen
    ohne bis seit ab ins auch noch nur schon sehr so da dann hier jetzt gerade mal doch mehr viel
    viele alle alles etwas nichts immer wieder bitte danke hallo guten geehrte geehrter damen
    herren grüsse grüssen freundlichen leider sag sage brauche eins zwei drei vier fünf sechs
    sieben acht neun zehn""",
    vague="""neu neue neuen neues heute morgen gestern mach mache machen zeig zeige gib geben geht
    finde nächste nächsten letzte letzten aktuelle aktuellen tag woche jahr""",
)

FRENCH = Language(
    fillers="le la les un une mon ma mes ton ta tes son sa ses notre nos votre vos ce cet cette",
    links="de du des à au aux",
    negations="non",
    stops="""je tu il elle on nous vous ils elles me te se moi toi lui leur leurs y en ces ça cela
    suis es est sommes êtes sont été être était ai as a avons avez ont avoir avait eu peux peut
    pouvez puis dois doit veux voudrais fait faire et ou mais donc car si que qui quoi quel quelle
    quels quelles quand comment pourquoi où dont ne pas plus dans sur sous avec sans pour par chez
    depuis vers entre après avant très bien aussi encore toujours déjà tout tous toute toutes même
    comme bonjour merci cordialement plaît""",
)

SPANISH = Language(
    fillers="el la los las un una unos unas mi mis tu tus su sus este esta estos estas ese esa",
    links="de del",
    negations="no",
    stops="""yo tú él ella usted nosotros ellos me te se nos le les lo esto eso soy es son era fue
    ser sido estoy está están estaba he ha han hay tengo tiene tienen puedo puede pueden quiero
    necesito hacer hace y e o u pero si sí que qué quien cual cuál cuando cuándo como cómo donde
    dónde cuánto porque a al en con sin por para sobre entre desde hasta muy más ya aún todavía
    también todo todos toda todas nada algo hola gracias favor saludos""",
)

PORTUGUESE = Language(
    fillers="o a os as um uma meu minha meus minhas seu sua seus suas este esta esse essa",
    links="de do da dos das",
    negations="não",
    stops="""eu tu ele ela você vocês nós eles me te se lhe isso isto sou é são era foi ser sido
    estou está estão tenho tem têm há posso pode quero preciso gostaria fazer e ou mas que quem
    qual quando como onde porque em no na nos nas ao aos à com sem por pelo pela para pra sobre
    entre desde até muito mais já ainda também tudo todos nada olá obrigado obrigada favor""",
)

ITALIAN = Language(
    fillers="il lo la i gli le un uno una mio mia miei mie tuo tua suo sua questo questa",
    links="di del della dei delle",
    negations="non",
    stops="""io tu lui lei noi voi loro mi ti si ci vi ne sono sei è siamo era stato stata essere
    ho hai ha abbiamo hanno posso può puoi voglio vorrei devo fare e ed o ma se che chi cosa quale
    quando come dove perché quanto a ad al alla ai da dal dalla in nel nella con su sul sulla per
    tra fra molto più già ancora anche tutto tutti ciao buongiorno grazie favore saluti""",
)

DUTCH = Language(
    fillers="de het een mijn jouw uw onze ons deze dit",
    links="van",
    negations="niet geen",
    stops="""ik jij je u hij zij ze wij we jullie me mij hem haar hun ben bent is zijn was waren
    heb hebt heeft hebben had word wordt worden werd kan kun kunt kunnen moet wil zou zal en of
    maar want als dat die wat wie waar wanneer waarom hoe welke in op aan bij met naar voor na over
    uit om door tot te er hier daar nu al nog ook wel dan zo heel meer graag hallo bedankt
    groet""",
)

RUSSIAN = Language(
    fillers="мой моя моё мое мои мою моей моего моих ваш ваша ваши этот эта эту эти",
    negations="не",
    stops="""я ты он она оно мы вы они меня мне тебя вас вам нас нам его ее её их им это то был
    была было были быть будет есть могу может можно нужно надо хочу и а но или если что чтобы как
    где когда почему кто какой какая какие сколько в во на с со к по из за от до у о об для при без
    через после же ли бы уже ещё еще очень только также так там тут все всё нет да здравствуйте
    привет спасибо пожалуйста""",
)

ARABIC = Language(
    stops="""في من إلى الى على عن مع أن ان إن أو او و لا لم لن ما ماذا هل كيف متى أين لماذا هذا هذه
    ذلك تلك الذي التي أنا انا أنت هو هي نحن هم كان كانت يكون قد لقد كل بعض بعد قبل حتى عند لي لدي
    أريد اريد يمكن يمكنني فضلك شكرا مرحبا""",
)

HINDI = Language(
    links="का की के",
    stops="""में से को पर ने और या लेकिन कि है हैं था थी थे हूँ हूं हो हुआ हुई मैं मुझे मेरा मेरी
    मेरे हम आप यह वह ये इस उस क्या कैसे कब क्यों कहाँ नहीं भी ही तो एक लिए कर करें करना रहा रही रहे
    गया गई अभी तक कृपया धन्यवाद""",
)

# Words of hiragana alone are nearly all grammar, and `role_by_script` stops them without a list.
JAPANESE = Language(
    links="の",
    stops="""は が を に で と も て た し ます です 私 僕 何 下さい 下 さい 教え
    教えて 教える 願い お願い 欲しい 知り 時に 事 方
    中""",
    vague="今日 明日 昨日 今 今週 来週 現在 最近 必要 新しい 全て 次",
)

CHINESE = Language(
    stops="""的 了 是 在 我 你 您 他 她 它 我们 你们 他们 我的 你的 这 那 这个
    那个 一个 一下 和 与 或 但 但是 因为 所以 如果 就 都 也 还 又 很 太 吗 呢 吧 啊 不
    没 没有 有 要 想 我想 我要 能 会 可以 把 被 给 对 从 到 为 请 请问 谢谢 你好 您好
    什么 怎么 怎么办 如何 为什么 什么时候 多少 已经 一直 我們 這 這個 嗎 沒有 請 請問 謝謝
    什麼 怎麼 為什麼""",
)

KOREAN = Language(
    stops="""나 내 내가 저 제 제가 저는 우리 이 그 이것 그것 좀 수 것 안 못 왜
    언제 어떻게 무엇 아직 그리고 하지만 또는 있는 있어요 있나요 있습니다 없어요 합니다 해요
    해줘 주세요 알려줘 싶어요 않아요 않았어요 안녕하세요 감사합니다""",
)

THAI = Language(
    stops="""ฉัน ผม ดิฉัน เรา คุณ เขา ของ ที่ และ หรือ แต่ ใน บน กับ จาก ให้ ได้ ไม่ มี เป็น คือ จะ
    ยัง แล้ว นี้ นั้น ไป มา ว่า อะไร ทำไม อย่างไร ไหม ครับ ค่ะ คะ นะ หน่อย ช่วย กรุณา ขอบคุณ สวัสดี
    ต้องการ อยาก การ ความ""",
)

LANGUAGES = tuple(
    language.roles()
    for language in (
        *(ENGLISH, GERMAN, FRENCH, SPANISH, PORTUGUESE, ITALIAN, DUTCH),
        *(RUSSIAN, ARABIC, HINDI, JAPANESE, CHINESE, KOREAN, THAI),
    )
)
