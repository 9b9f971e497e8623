"""Recognising messages that steer the conversation rather than ask something: "thanks", "the second one", "not that".

A message counts as one of these only if nothing else is left of it, so "hi, where is my order?" stays a question.
Greetings and one-word answers are known in several languages, and whole sentences in English.
"""

import re
from collections.abc import Sequence
from enum import StrEnum

from faqcluster.text.normalising import bare


class Act(StrEnum):
    """A dialogue act. Of several in one message, as in "ok thanks, bye", the one that is listed first here counts."""

    TRIGGER = "trigger"
    """The message has one of the owner's phrases that always hand over. `dialogue_act` never returns this."""
    PERSON = "person"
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
_ORDINALS = [
    *("one first 1st", "two second 2nd", "three third 3rd", "four fourth 4th", "five fifth 5th"),
    *("six sixth 6th", "seven seventh 7th", "eight eighth 8th", "nine ninth 9th", "ten tenth 10th"),
]
_POSITIONS = {word: position for position, names in enumerate(_ORDINALS) for word in names.split()} | {
    "top": 0,
    "middle": 1,
}
_NUMBER = rf"(?P<number>\d\d?|{'|'.join(_POSITIONS)}|last)"
_CHOICE = re.compile(
    r"(?:(?:yes|yeah|ok|okay|i (?:mean|meant|want|choose|pick|think)|(?:ill|id) (?:take|like|go with)|its|please) )*"
    rf"(?:the )?(?:(?:option|number|choice|question|answer|no|nr) )?{_NUMBER}(?: one| option| choice| question)?"
    r"(?: please| pls| thanks| thank you)*"
)

_PERSON = (
    r"(?:(?:a|an|the|your|some|any|one of your) )?(?:(?:real|live|actual|human|customer|service|support|care) )*"
    r"(?:human(?: being)?s?|person|real people|agents?|operator|representatives?|rep|advis[eo]r|staff|employee|"
    r"member of (?:staff|your team)|team member|manager|supervisor)"
)
_SOMEONE = rf"(?:{_PERSON}|some(?:one|body)(?: real)?|any(?:one|body)|(?:customer )?(?:support|service|care))"
_REACH = (
    rf"(?:(?:talk|speak|chat) (?:to|with)|(?:connect(?: me)?|(?:transfer|pass|put|get|hand) me|escalate(?: this)?)"
    rf"(?: through| over| on| in touch)? (?:to|with)) {_SOMEONE}"
)
_WISH = (
    r"(?:(?:i )?(?:just |really )?(?:want|wanna|need|demand|wish|prefer)|i(?:d| would) (?:like|rather|prefer)|"
    r"(?:how )?(?:can|could|may|do) (?:i|you|u)|is (?:it possible|there a way)|let me)(?: please| just)*(?: to)?"
)
_ASKS_FOR_PERSON = re.compile(
    rf"(?:^|\b{_WISH} |\bplease |\bjust )(?<!dont want to )(?<!not want to )(?<!(?:nt|ot) need to )(?<!do i need to )"
    rf"{_REACH}\b|\b(?:i (?:want|need)|(?:get|give) me) (?:a|an) (?:human|(?:real|live) (?:person|human|agent))\b"
    r"(?! resource)"
)

_THAT = r"(?:(?:that|this|it)(?: answer| one)?(?:s| is| was)?|your answer is|youre|you are)"
_WANTED = (
    r"(?:it|that|this|right|correct|helpful|helping|useful|relevant|the (?:right |correct )?(?:one|answer|question)|"
    r"my (?:question|problem|issue)|what (?:i|im|i am|i was) "
    r"(?:asked(?: for)?|asking(?: for| about)?|meant?|wanted|want|needed|need|said|looking for|after))"
)
_REJECTION = (
    rf"(?:{_THAT} )?(?:still |really )?(?:not|isnt|wasnt) (?:really |quite |exactly |very )?{_WANTED}(?: at all)?|"
    rf"(?:{_THAT} )?(?:the |a )?(?:wrong|incorrect|unhelpful|useless|irrelevant|no help)(?: answer| one)?|"
    r"(?:(?:that|this|it|you) )?(?:still )?(?:didnt|doesnt|did not|does not|havent|have not) (?:really )?"
    r"(?:help(?: me)?(?: at all)?|(?:answer(?:ed)?|solve|understand) my (?:question|problem))|"
    r"you misunderstood(?: me)?|i didnt (?:ask|mean)(?: for)? (?:that|this)|👎"
)
_OPENS_WITH_REJECTION = re.compile(rf"(?:(?:no+|nope|sorry) )*(?:{_REJECTION})")
_CLAUSE_END = re.compile(r"[.,;:!?]+ | [-–—] ")
_CORRECTION = re.compile(r"(?:no+|nope)[,.!]* i (?:meant?|was asking(?: about)?|asked(?: about)?)[,:]? ")

_PHRASES = {
    Act.PERSON: rf"(?:{_WISH} )?(?:{_REACH}|(?:(?:get|give|have)(?: me)? )?{_PERSON})|live (?:chat|support)|"
    r"customer (?:service|support|care)|"
    rf"is there {_PERSON}(?: i can (?:talk|speak|chat) (?:to|with))?|"
    r"is there (?:some|any)(?:one|body) i can (?:talk|speak|chat) (?:to|with)",
    Act.REJECTION: _REJECTION,
    Act.NONE_OF_THESE: r"(?:none|neither)(?: one)?(?: of (?:these|those|them|the above|that))?"
    r"(?: (?:options|fits?|helps?|is right|are right))?|not (?:any of )?(?:these|those)|something else|other|"
    r"keine?s?(?: davon)?|aucune?|ningun[oa]|nessun[oa]",
    Act.GOODBYE: r"(?:good ?|buh ?)?bye+|bye ?bye|see (?:you|ya|u)(?: later| soon)?|cya|good ?night|take care|"
    r"have a (?:good|nice|great|lovely) (?:one|day|evening|night|weekend)|talk (?:to you )?(?:later|soon)|cheerio|"
    r"that(?:s| is| was| will be|ll be) all|tschüss|auf wiedersehen|au revoir|adi[oó]s|hasta luego|arrivederci|"
    r"tchau|doei|tot ziens|пока|до свидания|再见|さようなら",
    Act.NO_THANKS: r"no (?:thanks?(?: you)?|worries|problem)|never ?mind|nothing(?: else)?|im (?:good|fine|done)",
    Act.THANKS: r"(?:many |big )?(?:thank(?:s+| ?you| u)?|thx|thnx|thanx|tnx|ty|tysm|cheers)"
    r"(?: (?:so|very) much| a (?:lot|million|bunch|ton))?(?: anyway)?"
    r"(?: for (?:all )?(?:(?:the|your) )?(?:quick )?"
    r"(?:help(?:ing(?: me)?)?|answer|reply|response|info(?:rmation)?|time|support|assistance|that|everything))?|"
    r"(?:much |i (?:really )?)?appreciated?(?: it| that| your help)?|"
    r"(?:that|this|it) (?:really )?(?:helped|helps|worked)|"
    r"(?:that(?:s| is| was) |youve been )?(?:very |really )?helpful|ta|🙏|"
    r"that(?:s| is) (?:just |exactly )?what i (?:needed|wanted)|danke(?: ?schön| sehr)?|vielen dank|"
    r"merci(?: beaucoup)?|(?:muchas )?gracias|grazie(?: mille)?|obrigad[oa]|bedankt|dank (?:je|u)(?: wel)?|dziękuję|"
    r"teşekkürler|спасибо|شكرا|谢谢|ありがとう(?:ございます)?",
    Act.HELP: r"(?:i need (?:some )?|(?:can|could) you )?help(?: me)?|i have a question|what can you do",
    Act.NO: r"no+|nope|nah|not really|nein|non|nee|não|nie|hayır|нет|不是|いいえ",
    Act.YES: r"yes+|yeah?|yep|yup|y|sure|correct|exactly|right|indeed|i (?:do|did)|(?:that|this) one|"
    r"that(?:s| is) (?:it|right|correct|the one)|ja|oui|s[ií]|sim|evet|да|是的?|はい",
    Act.HOW_ARE_YOU: r"how (?:are|r) (?:you|u)(?: doing)?(?: today)?|hows it going|whats up|hope you(?:re| are) well",
    Act.GREETING: r"hi+|hey+a?|hiya|hello+|helo|howdy|yo|greetings|(?:good )?(?:morning|afternoon|evening)|good day|"
    r"(?:is )?any(?:one|body) (?:there|here)|are you there|👋|hallo|guten (?:tag|morgen|abend)|bonjour|bonsoir|salut|"
    r"hola|buen[oa]s (?:d[ií]as|tardes|noches)|ciao|buongiorno|ol[aá]|bom dia|hoi|hej|cześć|merhaba|namaste|"
    r"привет|здравствуйте|مرحبا|你好|您好|こんにちは",
    Act.OK: r"ok(?:ay|ey)?|k+|al(?:l )?right|got it|i see|(?:i )?understand|understood|noted|will do|makes sense|"
    r"fair enough|sounds good|(?:that(?:s| is) )?(?:very )?(?:great|good|fine|cool|nice|perfect|awesome|brilliant|"
    r"excellent|lovely|wonderful)|👍|👌|vale|daccord|alles klar|хорошо|好的",
    None: r"please|pls|plz|oh+|ah+|hm+|um+|well|so|and|but|then|now|for now|again|there|all|everyone|guys|team|folks|"
    r"bot|mate|friend|sir|madam|dear|sorry|you too",
}
"""What each act is said with, in bare form. The words under None may go with any of them."""
_PATTERNS = {act: re.compile(rf"(?:{phrases})(?: |$)") for act, phrases in _PHRASES.items()}
_COMMAND = re.compile(r"/(start|help)(?:@\w+)?(?: \S+)?")
_MEANINGFUL_EMOJI = re.compile("[👍👌👎👋🙏]")
_DECORATION = re.compile(r"(?<!\S)[:;<=][^\s]{1,2}(?!\S)|[^\w\s$%&+=@€£👍👌👎👋🙏]")


def _plain(form: str) -> str:
    """The bare form, without the emoji and emoticons that only decorate it."""
    return " ".join(_MEANINGFUL_EMOJI.sub(r" \g<0> ", _DECORATION.sub(" ", bare(form))).split())


def dialogue_act(form: str) -> Act | None:
    """What a normalised text does, if it asks nothing. A request for a person may be part of a longer text."""
    if command := _COMMAND.fullmatch(form):
        return Act.GREETING if command[1] == "start" else Act.HELP
    return whole_act(form) or (Act.PERSON if _may_ask_for_person(form) else None)


def whole_act(form: str) -> Act | None:
    """The act of a normalised text that says nothing else."""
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


def _may_ask_for_person(form: str) -> bool:
    return any(_ASKS_FOR_PERSON.search(bare(clause)) for clause in _CLAUSE_END.split(form))


def typed_position(form: str, titles: Sequence[str]) -> int | None:
    """The position, from 0, that a text names by a number or by one of the normalised `titles`.

    A number may lie past the last title.
    """
    text = bare(form)
    for position, title in enumerate(map(bare, titles)):
        if text in (title, f"{position + 1} {title}"):
            return position
    if len(form) > _LONGEST_CHARS or not (choice := _CHOICE.fullmatch(_plain(form))):
        return None
    number = choice["number"]
    return int(number) - 1 if number.isdecimal() else _POSITIONS.get(number, len(titles) - 1)


def after_rejection(form: str) -> str | None:
    """The rest of a normalised text that first rejects an answer: "no, that's not it. where is my order?"."""
    if correction := _CORRECTION.match(form):
        return form[correction.end() :]
    for end in _CLAUSE_END.finditer(form, 0, _LONGEST_CHARS):
        if _OPENS_WITH_REJECTION.fullmatch(bare(form[: end.start()])):
            return form[end.end() :]
    return None
