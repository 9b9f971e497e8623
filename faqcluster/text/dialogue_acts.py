"""Recognising messages that steer the conversation rather than ask something: "thanks", "the second one", "not that".

A message counts as one of these only if nothing else is left of it, so "hi, where is my order?" stays a question.
Greetings and one-word answers are known in several languages, and most whole sentences in English alone.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

from faqcluster.text.normalising import bare, normalise


class Act(StrEnum):
    """A dialogue act. Of several in one message, as in "ok thanks, bye", the one that is listed first here counts."""

    TRIGGER = "trigger"
    """The message has one of the owner's phrases that always hand over. `dialogue_act` never returns this."""
    PERSON = "person"
    ARE_YOU_A_BOT = "are_you_a_bot"
    REJECTION = "rejection"
    NONE_OF_THESE = "none_of_these"
    CHOICE = "choice"
    GOODBYE = "goodbye"
    NO_THANKS = "no_thanks"
    THANKS = "thanks"
    HELP = "help"
    NO = "no"
    YES = "yes"
    HOW_ARE_YOU = "how_are_you"
    GREETING = "greeting"
    OK = "ok"


_LONGEST_CHARS = 120
_NUMBER_WORDS = [
    "one first 1st former top",
    "two second 2nd middle",
    *("three third 3rd", "four fourth 4th", "five fifth 5th", "six sixth 6th", "seven seventh 7th"),
    *("eight eighth 8th", "nine ninth 9th", "ten tenth 10th"),
]
_POSITIONS = {word: position for position, names in enumerate(_NUMBER_WORDS) for word in names.split()}
_CHOICE = re.compile(
    r"(?:(?:yes|yeah|yep|ok|okay|i (?:mean|meant|want|choose|pick|think)|(?:(?:ill|id|lets) )?(?:take|like|go with)|"
    r"its|it is|please|sorry|actually|maybe) )*(?:the )?(?:(?:option|number|choice|question|answer|no|nr) )?"
    rf"(?P<number>\d\d?|{'|'.join(_POSITIONS)}|last|latter|bottom)(?: one| option| choice| question)?"
    r"(?: please| pls| thanks| thank you)*"
)

_A = r"(?:(?:a|an|the|your|some|any|one of your) )?"
_HUMAN = r"(?:human(?: being| agent)?s?|(?:real|live|actual) (?:person|people|human(?: being)?|agent))"
_PERSON = (
    rf"{_A}(?:{_HUMAN}|(?:(?:real|live|human|customer|service|support|care) )*(?:person|agents?|operator|"
    r"representatives?|rep|advis[eo]r|executive|staff(?: member)?|employee|member of (?:staff|your team)|team member|"
    r"manager|supervisor))"
)
_SOMEONE = (
    rf"(?:{_PERSON}|some(?:one|body)(?: real| else)?|any(?:one|body)|"
    rf"{_A}(?:customer )?(?:support|service|care)(?: team)?|your team)"
)
_REACH = (
    r"(?:(?:talk|speak|chat) (?:to|with|2)|(?:connect(?: me)?|(?:transfer|pass|put|get|hand) me|escalate(?: this)?|"
    rf"be (?:connected|transferred|put))(?: through| over| on| in touch)? (?:to|with)) {_SOMEONE}"
)
_WISH = (
    r"(?:(?:i )?(?:just |really )?(?:want|wanna|need|demand|wish|prefer)|i(?:d| would) (?:like|rather|prefer)|"
    r"(?:how )?(?:can|could|may|do|would) (?:i|you|u)|is (?:it possible|there a way)|let me)(?: please| just)*(?: to)?"
)
_ASKS_FOR_PERSON = re.compile(
    rf"(?:^|\b(?:{_WISH}|please|just) ){_REACH}\b|"
    rf"\b(?:want|need|prefer|like|get|give me|contact|reach|help from) an? {_HUMAN}(?:$| (?:to|now|please|not|who)\b)|"
    rf"^(?:can|could) an? {_HUMAN} (?:please )?(?:help|answer|reply|take over)|^{_A}{_HUMAN} (?:please|now)$|"
    r"\b(?:get me|is there) some(?:one|body) (?:real|i can (?:talk|speak))|"
    r"\bmit (?:einem|einer) (?:echten )?(?:menschen|mitarbeiter(?:in)?|person|berater) (?:sprechen|reden|chatten)|"
    r"\b(?:hablar|falar|parlare) co[nm] (?:un[ao]?|uma?) (?:persona|pessoa|humano|agente|operador|operatore|atendente)|"
    r"\bparler [àa] (?:une? (?:humain|agent|conseiller|personne)|quelquun)"
)
_NAMES_A_PERSON = re.compile(r"talk|speak|chat|human|\b(?:me|be) |connect|escalate|real|live|actual|mit |lar|parler")
"""A quick test that spares most messages the long one."""
_NOT_ASKING = re.compile(r"\b(?:dont|do not|no|never|do i|should i) (?:want|need|wish|have)|without|rather not")

_BOT_OR_HUMAN = rf"(?:just )?(?:an? )?(?:(?:chat ?)?bot|ai|chat ?gpt|automated (?:assistant|reply)|{_HUMAN}|person)"
_BEING = rf"(?:{_BOT_OR_HUMAN}|(?:just )?an? (?:robot|machine|computer|program)|automated|real|alive)"
"""After "is this", the further words here could be about a product."""

_THAT = r"(?:(?:that|this|it)(?: answer| one)?(?:s| is| was)?|your answer is|youre|you are)"
_WANTED = (
    r"(?:it|(?:that|this)(?: one)?|right|correct|helpful|helping|useful|relevant|related|"
    r"(?:the|an) (?:right |correct )?(?:one|answer|question)(?: to my question| i (?:need|needed|want|wanted))?|"
    r"my (?:question|problem|issue)|what (?:i|im|i am|i was) (?:actually |really )?"
    r"(?:asked(?: for| about| you)?|asking(?: for| about)?|meant?|wanted|want|needed|need|said|looking for|after))"
    r"(?: to know)?"
)
_REJECTION = (
    rf"(?:{_THAT} )?(?:still |really )?(?:not|isnt|wasnt) (?:really |quite |exactly |very )?{_WANTED}"
    r"(?: at all| either)?|"
    rf"(?:{_THAT} |you got (?:it|me) )?(?:the |a |still |also |completely |totally )?"
    r"(?:wrong|incorrect|unhelpful|useless|irrelevant|no help|bad answer)(?: answer| one)?|"
    r"(?:(?:that|this|it|you) )?(?:still )?(?:didnt|doesnt|dont|did not|does not|havent|have not) (?:really )?"
    r"(?:help(?: me)?|(?:answer(?:ed)?|solve|address) (?:it|my (?:question|problem)))(?: at all| either)?|"
    r"that (?:didnt|did not) work|you (?:misunderstood|(?:dont|didnt) understand)(?: me| my question)?|"
    r"i didnt (?:ask|mean)(?: for| about)? (?:that|this)|👎|"
    r"(?:no|i (?:asked|meant)(?: for| about)?) something (?:else|different)"
)
_OPENS_WITH_REJECTION = re.compile(rf"(?:(?:no+|nope|sorry) )*(?:{_REJECTION})")
_CLAUSE_END = re.compile(r"[.,;:!?]+ | [-–—] ")
_CORRECTION = re.compile(r"(?:no+|nope)[,.!]* i (?:meant?|was asking(?: about)?|asked(?: about)?)[,:]? ")

_PHRASES = {
    Act.PERSON: rf"(?:{_WISH} )?(?:{_REACH}|(?:(?:get|give|have)(?: me)? )?{_PERSON})|live (?:chat|support)|"
    r"customer (?:service|support|care)|"
    rf"is there {_PERSON}(?: i can (?:talk|speak|chat) (?:to|with))?|"
    r"is there (?:some|any)(?:one|body) i can (?:talk|speak|chat) (?:to|with)",
    Act.ARE_YOU_A_BOT: r"(?:(?:are|r) (?:you|u)|am i (?:talking|speaking|chatting) (?:to|with))"
    rf"(?: really| actually| even)? {_BEING}(?: or (?:{_BEING}|not|what))?|"
    rf"is this {_BOT_OR_HUMAN}(?: or (?:{_BEING}|not|what))?|"
    r"(?:who|what) (?:are|r) (?:you|u)|who am i (?:talking|speaking|chatting) (?:to|with)|"
    r"(?:bist du|sind sie) ein (?:bot|roboter|mensch)|(?:es ?tu|[êe]tes ?vous) un (?:robot|humain)|"
    r"eres (?:un (?:bot|robot|humano)|una persona)",
    Act.REJECTION: _REJECTION,
    Act.NONE_OF_THESE: r"(?:none|neither|nothing(?= of))(?: one)?(?: of (?:these|those|them|the above|that))?"
    r"(?: (?:options|fits?|helps?|match(?:es)?|appl(?:y|ies)|(?:is|are) (?:right|it)|answers? my question))?|"
    r"not (?:any of )?(?:these|those)|something else|other|"
    r"keine?s?(?: davon)?|aucune?|ningun[oa]|nessun[oa]",
    Act.GOODBYE: r"(?:good ?|buh ?)?bye+|bye ?bye|see (?:you|ya|u)(?: later| soon)?|cya|good ?night|take care|"
    r"have a (?:good|nice|great|lovely) (?:one|(?:rest of (?:your|the) )?(?:day|evening|night|weekend))|"
    r"ttyl|talk (?:to you )?(?:later|soon)|cheerio|"
    r"that(?:s| is| was| will be|ll be) (?:all|everything)(?: i (?:need|needed|wanted)(?: to know)?| for today)?|"
    r"tschüss|auf wiedersehen|au revoir|adi[oó]s|hasta luego|arrivederci|"
    r"tchau|doei|tot ziens|пока|до свидания|再见|さようなら",
    Act.NO_THANKS: r"no (?:thanks?(?: you)?|worries|problem)|never ?mind|nothing(?: else)?|im (?:good|fine|done)",
    Act.THANKS: r"(?:many |big )?(?:thank(?:s+| ?you| u)?|thx|thnx|thanx|tnx|ty|tysm|cheers)"
    r"(?: (?:so|very) much| sm| a (?:lot|million|bunch|ton))?(?: anyway)?"
    r"(?: for (?:all )?(?:(?:the|your) )?(?:quick )?"
    r"(?:help(?:ing(?: me)?)?|answer|reply|response|info(?:rmation)?|time|support|assistance|that|everything))?|"
    r"(?:much |i (?:really )?)?appreciated?(?: it| that| your help)?|"
    r"(?:that|this|it) (?:really )?(?:helped|helps|worked|works)(?: a lot)?|"
    r"(?:that|this) (?:solved|fixed|answers|answered) (?:it|my (?:question|problem))|that was (?:quick|fast|easy)|"
    r"(?:that(?:s| is| was) |youve been )?(?:very |really )?helpful|ta|🙏|"
    r"that(?:s| is) (?:just |exactly )?what i (?:needed|wanted)|danke(?: ?schön| sehr)?|vielen dank|"
    r"merci(?: beaucoup)?|(?:muchas )?gracias|grazie(?: mille)?|obrigad[oa]|bedankt|dank (?:je|u)(?: wel)?|dziękuję|"
    r"teşekkürler|спасибо|شكرا|谢谢|ありがとう(?:ございます)?",
    Act.HELP: r"(?:i need (?:some )?|(?:can|could) you )?help(?: me)?|i have a question|what can you do",
    Act.NO: r"no+|nope|nah|not really|nein|non|nee|não|nie|hayır|нет|不是|いいえ",
    Act.YES: r"yes+|yeah?|yep|yup|y|sure|correct|exactly|right|indeed|i (?:do|did)|(?:that|this) one|"
    r"that(?:s| is) (?:it|right|correct|the one)|ja|oui|s[ií]|sim|evet|да|是的?|はい",
    Act.HOW_ARE_YOU: r"how (?:are|r) (?:you|u)(?: doing)?(?: today)?|hows it going|whats up|hope you(?:re| are) well",
    Act.GREETING: r"hi+|hey+a?|hiya|hello+|helo|howdy|yo|greetings|nice to meet you|"
    r"(?:(?:good )?(?:morning|afternoon|evening)|good day)(?: to you)?|"
    r"(?:is )?any(?:one|body)(?: there| here| around)?|(?:are )?you (?:still )?there|still there|👋|"
    r"hallo|guten (?:tag|morgen|abend)|bonjour|bonsoir|salut|"
    r"hola|buen[oa]s (?:d[ií]as|tardes|noches)|ciao|buongiorno|ol[aá]|bom dia|hoi|hej|cześć|merhaba|namaste|"
    r"привет|здравствуйте|مرحبا|你好|您好|こんにちは",
    Act.OK: r"ok(?:ay|ey|ie)?|k+|al(?:l )?right|got it|i see|(?:i )?understand|understood|noted|will do|makes sense|"
    r"fair enough|np|ill wait|"
    r"(?:that(?:s| is) |sounds )?(?:very )?(?:great|good|fine|cool|nice|perfect|awesome|brilliant|"
    r"excellent|lovely|wonderful)|👍|👌|vale|daccord|alles klar|хорошо|好的",
    None: r"please|pls|plz|oh+|ah+|hm+|um+|well|so|and|but|then|now|for now|again|there|all|everyone|guys|team|folks|"
    r"bot|mate|friend|sir|madam|dear|sorry|you too",
}
"""What each act is said with, in bare form. The words under None may go with any of them."""
_PATTERNS = {act: re.compile(rf"(?:{phrases})(?: |$)") for act, phrases in _PHRASES.items()}
_DESCRIBED = re.compile(r"(?:i meant? )?the (?:one (?:about|on|for|with) (.+?)|(.+) one)(?: please)?")
_DETAIL = re.compile(r"\S{0,64}[@\d]\S{0,64}|\bit(?:'?s| is)\b")
_COMMAND = re.compile(r"/(start|help)(?:@\w+)?(?: \S+)?")
_MEANINGFUL_EMOJI = re.compile("[👍👌👎👋🙏]")
_DECORATION = re.compile(r"(?<!\S)[:;<=][^\s]{1,2}(?!\S)|[^\w\s$%&+=@€£👍👌👎👋🙏]")


def _plain(form: str) -> str:
    """Return the bare form, without the emoji and emoticons that only decorate it."""
    return " ".join(_MEANINGFUL_EMOJI.sub(r" \g<0> ", _DECORATION.sub(" ", bare(form))).split())


def dialogue_act(form: str) -> Act | None:
    """Return what a normalised text does, if it asks nothing. A request for a person may be part of a longer text."""
    if command := _COMMAND.fullmatch(form):
        return Act.GREETING if command[1] == "start" else Act.HELP
    return whole_act(form) or (Act.PERSON if _may_ask_for_person(form) else None)


@lru_cache(maxsize=64)  # A reply asks twice: for the message alone, and for its conversation.
def whole_act(form: str) -> Act | None:
    """Return the act of a normalised text that says nothing else."""
    if len(form) > _LONGEST_CHARS:
        return None
    text, start, acts = _plain(form), 0, set()
    if _CHOICE.fullmatch(text):
        return Act.CHOICE
    while start < len(text):
        ends = {act: found.end() for act, pattern in _PATTERNS.items() if (found := pattern.match(text, start))}
        if not ends:
            return None
        act = max(ends, key=ends.__getitem__)
        start = ends[act]
        acts.add(act)
    if Act.THANKS in acts and acts & {Act.YES, Act.HELP}:  # as in "yes, thanks" and "please help 🙏"
        acts.remove(Act.THANKS)
    return next((act for act in Act if act in acts), None)


def is_acknowledgement(message: str) -> bool:
    """Return whether a message asks nothing by itself, as "ok thanks" or a bare order number does."""
    if len(message) > _LONGEST_CHARS:
        return False
    form = normalise(message)
    rest = _DETAIL.sub(" ", form) if re.search(r"[@\d]", form) else form
    return not re.search(r"\w", rest) or whole_act(rest) is not None


def _may_ask_for_person(form: str) -> bool:
    clauses = map(bare, _CLAUSE_END.split(form)) if _NAMES_A_PERSON.search(form) else ()
    return any(_ASKS_FOR_PERSON.search(clause) and not _NOT_ASKING.search(clause) for clause in clauses)


def typed_position(form: str, titles: Sequence[str]) -> int | None:
    """Return the position, from 0, of the choice that a text names. A number may lie past the last choice.

    A choice is named by its number, by its normalised title, or by words of that title alone: "the refund one".
    """
    text = bare(form)
    for position, title in enumerate(map(bare, titles)):
        if text in (title, f"{position + 1} {title}"):
            return position
    if len(form) > _LONGEST_CHARS:
        return None
    if choice := _CHOICE.fullmatch(_plain(form)):
        number = choice["number"]
        return int(number) - 1 if number.isdecimal() else _POSITIONS.get(number, len(titles) - 1)
    if described := _DESCRIBED.fullmatch(text):
        words = set((described[1] or described[2]).split())
        fitting = [position for position, title in enumerate(titles) if words <= set(bare(title).split())]
        return fitting[0] if len(fitting) == 1 else None
    return None


def after_rejection(form: str) -> str | None:
    """Return the rest of a normalised text that first rejects an answer: "no, that's not it. where is my order?"."""
    if correction := _CORRECTION.match(form):
        return form[correction.end() :]
    for end in _CLAUSE_END.finditer(form, 0, _LONGEST_CHARS):
        if _OPENS_WITH_REJECTION.fullmatch(bare(form[: end.start()])):
            return form[end.end() :]
    return None
