"""The everyday English around a value that says how it is meant. It knows of no world.

The patterns read text in lower case, in which each spotted span is a run of one capital: `N` for
a name, `V` for a value, `L` for a slot's label and `D` for a domain's noun.
"""

import re

NAME, VALUE, LABEL, NOUN = "NVLD"
_REACH = 40


def _any(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?:\b(?:{'|'.join(phrases.strip().split(', '))})(?!\w))")


def precedes(cue: re.Pattern[str], text: str, at: int) -> bool:
    """Return whether a cue that was made by `_before` ends at a place."""
    return bool(cue.search(text, max(at - _REACH, 0), at))


def _before(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})\Z")


SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bno)(?<!\bapprox)[.!?]+[\"')]*(?=\s|$)|\n|(?<=\bno)\.(?! ?V)"
)
TURN = re.compile(r"[;|]|\b(?:but|however|although|though|whereas)\b(?<!thing but)")
CLAUSE_END = re.compile(r"[,()\u2014]| -+ |\b(?:and|so|which|while|because|since|as it)\b")
IDIOM = _any(
    "no (?:problems?|worries|trouble|doubt|need), not (?:only|to worry|a problem|far), why not"
    ", (?:do not|don't|never) (?:hesitate|worry|forget|lose|mind), feel free"
    ", you might (?:want|like)"
    ", (?:can't|won't) (?:go wrong|beat|miss|be disappointed|regret), you bet"
    ", (?:any|what|anything) other, all (?:three|four|five)(?=:), (?<=\\d)/(?:5|10)"
    ", without (?:a|any) (?:hitch|problem|trouble)s?, (?:quarter of|half) an hour"
    ", (?:first|top|best|great) choice"
    ", (?:won't|don't|no need to) pay (?:\\w+ ){0,2}for"
    ", (?:at )?no (?:extra|additional) (?:charge|cost)"
    ", (?:sounds?|looks?|all) good, good (?:news|choice|option|fit|match|one|day|time|luck|morning)"
    ", (?:your|within|in|on|under) budget, free to, free(?= to| cancel), if (?:so|not), or not"
    ", no(?= (?:later|earlier|more|less) than), no\\.(?= ?\\d), no(?=\\.?:), would(?:n't)? you mind"
)

# How a value is meant.
NEGATION = re.compile(
    r"n't\b|\b(?:no|not|never|none|nothing|neither|nor|without|lacks?|lacking|cannot|unable|non"
    r"|(?:is|does|do|was|ai|ca)nt|(?:rather|other) than|instead of|anything but|except|excluding"
    r"|hardly"
    r"|unlike|far from|as opposed to|nowhere|avoid|deny|false that|untrue that)\b|!=|[≠✗✘❌🚫]"
)
DENIED_AFTER = re.compile(
    r"[\WL]{0,30}?(?:(?:that|this|which|it) )?(?:(?:is|are|was)(?: \w+ly)?(?: not|n't| no longer)"
    r"|(?:is |are |was )?(?:an? |the )?(?:wrong|incorrect|false|fake|lie|invalid|outdated|old"
    r"|obsolete|disconnected|made.up|unavailable|not)\b(?! V)|(?:does|will|wo)(?: not|n't) (?:work"
    r"|exist)"
    r"|belongs to)"
)
NO_AFTER = re.compile(
    r"(?: \w+)?[ :=?\"'(-]*(?:(?:is|are)(?: not|n't)|(?:is |are )?(?:unavailable|lacking|absent)"
    r"|(?:no|none|false|not \w+|0)\b(?! ?[VL])|[✗✘❌✕\u00d7]|(?<=: )[-\u2014] ?(?:\||$))"
)
HEDGE = _any(
    "maybe, perhaps, probably, possibly, possible(?= L), presumably, likely, unlikely, allegedly"
    ", supposedly, reportedly, hypothetically, apparently"
    ", i (?:think|believe|doubt|assume|heard|bet)"
    ", guess\\w*, suppose, imagine, pretend, assuming, let's say"
    ", (?:might|may|could) (?:\\w+ )?(?:be|have)"
    ", (?:not|n't) (?:\\w+ )?(?:sure|certain|confirm|guarantee|promise|verify), unsure, unconfirmed"
    ", unverified, used to, formerly, former, once was, last (?:year|week|month), something like"
    ", rumou?r\\w*, (?:some|people|they) say, would have been, in theory, placeholder, fictional"
)
CONDITION = _any(
    "if, unless, whether, were it, in case, you(?:'re| are|'d| would| had)? "
    "(?:asked|wanted|needed|said|requested|mentioned|looking|specified)"
    "(?!(?: for| about)?(?::| is| are))"
)
PAST = _before(
    r"\b(?:was|were|old [L ]+(?:is|:)?|previous [L ]+(?:is|:)?) ?(?:once |in |the |at )*"
)
RETRACTION = _any(
    "ignore, disregard, forget (?:that|it|what|the|all), scratch that"
    ", (?:just|only|i'm|i am|was) (?:kidding|joking|guessing)"
    ", i lied, take (?:that|it|this) back, retract, withdraw, made (?:\\w+ ){1,2}up, never mind"
    ", (?:is|was|are|were|be|'s) (?:\\w+ )?(?:wrong|incorrect|false|untrue|a lie|lies|fake"
    "|a mistake|a guess|made up|outdated|out of date|invented)"
    ", (?:not|n't|none of \\w+ is) (?:\\w+ )?(?:true|correct|right|accurate|real)"
    ", (?:not|n't) (?:trust|rely|believe|use (?:that|it|this)|quote me)"
    ", (?:has|have) (?:since )?changed"
)
EVERYTHING = _any("following, below, above, everything, all, none, anything")
CORRECTION = _any(
    "i meant?, correction, actually, rather(?! than), make that, correct(?:ed)?, sorry, apolog\\w+"
    ", oops, my (?:mistake|bad), wait, should (?:be|have said), is now, in fact, updated?"
)
UNKNOWN = re.compile(
    r"\b(?:unknown|unlisted|unspecified|unsure|n/a|no idea)\b|(?:not|n't|unable to) (?:\w+ ){0,3}"
    r"(?:know|known|sure|list|listed|available|provided?|show|shown|specif|given|posted|see\b"
    r"|record)"
    r"|(?:\bno|not|n't)\b.*\b(?:info|information|data|details|listed|on file|records?|database"
    r"|system)\b"
    r"|\b(?:i|we) (?:\w+ )?(?:do not|don't) have|: ?[-?\u2014] ?$|\bunavailable"
)

NEGATIVE_WORD = re.compile(rf"{NEGATION.pattern}|^(?:unknown|unavailable|absent|false)$")
EXCUSED = re.compile(rf"{UNKNOWN.pattern}|\b(?:book|reserv|need|requir|i can)")
POINTING = re.compile(
    r"\b(?:that|this|those|these|above|below|following|preceding|digits?|numbers?|codes?|answers?"
    r"|info\w*|details|said|told|wrote|everything|booking|reservation)\b"
    r"|^\W*(?:which|it(?:'s| is| was) \w+\W*$)"
    r"|\w (?:it|them)\b"
)
# The plain words that can make another value of one that was told.
AMENDING = _any(
    "add(?:s|ed|ing)?, plus, extra, less(?! than), fewer, (?:one|V+|an? [\\wL]+) more"
    ", doubled?, half, twice"
    ", (?<!no )(?:long|short|bigg|small|larg|lat|earli|high|low)er, last, following, previous"
    ", next(?! (?:request|question|step|time))"
    ", tomorrow, tonight, week(?:end)?s?, months?, single, alone, some(?:one|body|where) else"
    ", elsewhere, again, full(?! [\\wL]), on hold, closed, ended, dropped, (?:will|'ll) cancel"
    ", only (?:a|on), still (?:have|need) to"
)
REPLACING = _any(
    "chang\\w+, mov(?:e|ed|ing), switch\\w*, extend\\w*, adjust\\w*, modif\\w+, new, another"
    ", different, instead(?! of)"
)
SHIFTED = _any(
    "(?:day|night|LLL) (?:after|before)(?! you)"
    ", (?<!no )(?:one more|extra|additional|fewer) (?:L+|nights?|days?)"
)
IF = _any("if, unless, should you, in case")
OFFER_OF_HELP = _any(
    "if, unless, should you, in case, can, could, you may, happy to, glad to, let me, able to"
    ", you(?:'ll| will)? (?:need|like|want)(?! to), x+"
)
OF_BOOKING = _any("(?:your|the) (?:D+ )?(?:booking|reservation|order|stay), your D+")
COURTESY = re.compile(
    r"\W*(?:and |i |we |my |i'm )?(?:enjoy|have an?|hope|wish\w*|thanks?|happy|safe|see you"
    r"|next\W*$|come back|(?:sorry|apolog\w+) (?:again|for|about))\b"
)
APOLOGY = _any(
    "(?:sorry|apolog\\w+) (?:for|about) (?:the|any|my) [\\w-]+(?=\\W*$), unclear, confus\\w+"
    ", (?:earlier|previous|last) (?:message|reply|answer|response)"
)
UNIT = re.compile(r"[ -](?:min|hour|digit|char|letter|year|L|D)")
NO_CLAIM = _any(
    "(?<!n't )(?<!not )(?:your|can(?!'t)|could), need\\w*, let me, match\\w*, fits?, meets?, same"
    ", if"
)
SAYS_NO_MORE = _before(r"\b(?:that|this|in the|great|excellent|delicious|V+) ")
VALUE_TO_COME = re.compile(r"(?: (?:and L+|[a-z]{1,4})){0,3}(?: L+)?(?: are)? [VN]")
IDENTITY = _before(r"(?:\bis|'s) (?:\w+ly )?an? (?:[\w-]+ )?")
PLACING = _before(r"\b(in|to|from|by|on) (?:the )?")
SERVING = _any(
    "you (?:\\w+ )?(?:like|need\\w*|want|prefer|wish), (?:can|may|shall|should) i, let me know"
    ", else, help, how about, something, any\\w*"
)
RHETORICAL = _any(
    "(?:know|note(?: down)?|mention(?:ed)?|aware|reali[sz]e|remember|told you|mind|ok|okay) that"
    " (?:i|we|it|they|the|your), (?<=,.)\\w+n't (?:it|they)(?=\\?)"
)
NOT_ITS_OWN = _before(
    r"\b(?:my|last|first|earlier|second|friend's|customer's) (?:own )?L[L ]*(?:is|:)? ?"
)

# What a value is tied to.
LINK = re.compile(
    r"(?:[\s:=\"'(>→-]|'s|\b(?:is|are|will|would|be|at|on|of|for|in|from|an?|the|it|this|that|you"
    r"|time|number|listed|as|only|just|there|them|not|n't|was|now|\w+ly)\b|[NVD])*"
)
COPULA = re.compile(
    r"(?: (?:of|for) (?:the )?[ND]+)?\"? ?(?::|=|is\b|are\b|at\b)[ :\"]*(?:an? |the )?"
)
PREDICATE = _before(
    r"(?:\b(?:is|are|serves|has|with|offers|includes|located|situated|also)|'s|N,?)"
    r"(?:n't)?(?: (?:\w+ly|not|also|in|on|the|an?|V+,?))* ?\(?|\bin the "
)
HAVING = _before(
    r"\b(?:has|have|with|offers?|includes?|provides?|is|are|no|without|and|or)\b[\w ]{0,12}"
)
ALTERNATIVE = re.compile(r"[ ,(]*(?:/|n?or\b(?: \w+){0,3}) ?")
JOINED = re.compile(r"(?: D+)?(?:,|,? (?:and|or|&)|/) ?(?:the |an? )?(?:D+ )?")
BESIDE = _before(
    r"\b(?:near|nearby|close to|next to|opposite|behind|by|from|to|than|of|at|between|after)"
    r" (?:the |your |an? )?"
)
NEAR = _before(
    r"\b(?:near|close to|next to|opposite|behind|(?:walk|ride|drive|minutes) from|outside)"
    r" (?:the |your )?"
)
ENJOY = _before(r"(?:^ ?|[^\w\s] ?|\b(?:and|so|please|hope you) )enjoy (?:the )?")
BOUND = _before(
    r"(?:\b(?:after|before|by|under|over|below|above|within|than|around|about|roughly|approximately"
    r"|nearest|closest to|every|up to|at least|at most|your|until|till)|[~<>≤≥]) ?(?:the |your )?"
)
AT_MOST = _before(r"\b(?:under|below|(?:less|fewer|cheaper|earlier) than|at most|before) ")
AT_LEAST = _before(r"\b(?:over|above|(?:more|later) than|at least|after) ")
DIRECTION = _before(r"\b(from|to) (?:the )?")
COMPARED = re.compile(
    r" ?(?:or )?(?:more|less|earlier|later|before|after|cheaper|early|late|ahead|away|walk"
    r"|to spare|extra|over|under|past)\b"
)
THERE_BY = _before(r"\byou (?:there|to [\w ]+) by ")
PICKED_UP = _before(r"\b(?:pick\w* you up|collects? you|pick.?up(?: time)?(?: is|:)?)(?: at)? ")
NO = _before(r"\bno ")
THERE_ARE = _before(r"\b(?:there are|(?:i|we) (?:have|found)) ")
YOUR = _before(r"\byour ")
FOR = _before(r"\bfor ")
TOTAL = _any("total\\w*, altogether, in all, for (?:all|both|the group), comes? to, you pay")
EACH = re.compile(r"\W*(?:each|per|apiece|a (?:person|head|L|D))")
IN_GENERAL = _any(
    "there (?:are|were), others?, another, next, some, several, many, few, options, alternatives?"
    ", matches, results, choices, ones, most, rang(?:e|es|ing) from, search\\w*, look(?:ed|ing)"
)
EVERY = _any("all, both, each, they, these, those")
RECOMMENDING = _any(
    "recommend\\w*, suggest\\w*, best, i like, i'd (?:pick|go|choose), my pick, favou?rite"
)

# What a sentence does.
QUESTION = re.compile(
    r"(?:^|(?<=[,;:\u2014-])|(?<=and)|(?<=so)|(?<=or)) *(?:(?:for|on|at|in|from|to|and|so) )?"
    r"(?:(?P<open>what|which|when|where|how|who)\b"
    r"|(?:would|do|does|did|shall|should|can|could|may|will|is|are|have) "
    r"(?:you|i|we|that|there|this|it|either|any|one|[NV])|want|any\w*\b)"
    r"|\b(?:would|do|can|shall) (?:you|i)\b|\bwill that\b"
)
REQUEST = _any(
    "let me know, (?:please|just) (?:tell|give|provide|specify|confirm|share|choose|pick)"
    ", (?:i|we)(?:'ll|'d| will| would| just| still| also)* need, tell me, say the word"
    ", if you(?:'d| would)? (?:like|want)"
)
WH_KINDS = {
    "time": _any("when, time"),
    "weekday": _any("when"),
    "count": _any("how many"),
    "text": _any("where"),
}
BESIDES = {"time": "what time", "count": "how many"}
WHICH_ONE = _any("which (?:one|of|option|would|do|D+)")
DETAILS = _any("details, information, more about")
RAW_FIELD = re.compile(r'"[^"]*": ?["\d]')
MORE = _any("(?:anything|something) (?:else|more), further, other questions")
ENOUGH = _any("(?:that|this) (?:be |cover )?(?:all|everything)")
BOOKING = _any(
    "book, reserve, go ahead, proceed, buy, purchase, (?<!in )order"
    ", (?:make|confirm|like|need|want|get) (?:\\w+ ){0,2}"
    "(?:booking|reservation|table|room|seats?|tickets?)"
)
BOOKED = _any(
    "(?<!fully )(?<!be )(?<!get it )(?<!like it )(?<!all )(?:booked|reserved)(?! (?:up|out|solid))"
    ", (?:booking|reservation|order) (?:\\w+ ){0,2}(?:successful|confirmed|made|complete"
    "|went through|go through)"
    ", (?:order|purchase|table|room|seats?|spot|tickets?) (?:is|are|has been|have been) (?:now )?"
    "(?:placed|held|secured|confirmed|arranged|yours), (?:placed|secured) (?:your|the|an?|it)"
    ", got you (?:an?|the) (?:spot|table|room|seat|place), (?:are|'re) (?:expecting you|holding)"
    ", put (?:you|your name) down, all set for V+"
    ", (?:booking|reservation)(?: status)?: (?:complete\\w*|confirmed|done|yes|[✅✓✔])"
    ", your (?:table|room|D+) is (?:waiting|ready), (?:is|are|'s) (?:all )?(?:sorted|arranged)"
    ", (?:arranged|organi[sz]ed|ordered)(?= (?:you )?(?:an?|your) D), got you(?= D+ D)"
    ", (?<=D: )confirmed"
)
UNBOOKED = _any(
    "(?<!be )cancell?e?d, voided, revoked, no longer (?:valid|booked|stands), fell through"
    ", you have nothing"
    ", called (?:\\w+ )?off, turned (?:\\w+ )?down"
    ", no (?:\\w+ )?(?:booking|reservation), (?:booking|reservation) (?:\\w+ ){0,2}(?:failed"
    "|unsuccessful|void|gone|lost|removed|deleted|undone|expired)"
    ", (?:not|n't|never|unable to) (?:\\w+ ){0,2}(?:book|reserve)"
    ", (?:undid|deleted|removed|released|dropped) (?:it|that|the booking|your booking)"
)
BOOKED_AT = _before(
    r"\b(?:your (?:booking|reservation|L+|D+)(?: is)?|you(?:'re| are) (?:L+|staying)) at (?:the )?"
)
STANDS = _any("yes, booked, reserved, confirmed, stands, valid, active, in place, it is, all set")
YOURS = _any("you(?!\\W+(?:asked|wanted|said|mentioned))(?:r|'re|'ve)?(?<!thank you)")
NOT_YET = _any(
    "no, not, \\w+n't, unable, cannot, can, could, would, if, once, when, before, need\\w*"
    ", want\\w*, like, let\\w*, try\\w*, look\\w*, (?:happy|glad|able|ready) to"
    ", (?:i|we)(?:'ll| will), be booked, to book, ask, x+, unavailable, fail\\w*, cancel\\w*"
)
REFERENCE = re.compile(
    r"(?i:\b(?:ref(?:erence)?|confirmation)(?: number| code)?(?: is|:)?) #?((?=\w*\d)[A-Z\d]{6,})\b"
)
EARLIER = _any("old, previous\\w*, earlier, other, original, first, wrong, instead")
REGRET = _any("sorry, unfortunately, afraid, apolog\\w+, zero, 0, unavailable, empty")
NOTHING = re.compile(
    r"\b(?:found|find|have|are|is|'s) (?:no|nothing|none|zero)\b|(?:n't|not"
    r"|unable to) (?:\w+ ){0,2}(?:find|locate|any)"
    r"|^\W*(?:no|nothing|none)\b(?!,)|\b(?:no|nothing|none)\b.*\b(?:match|meet|fit|result"
    r"|available)"
)
YES_OR_NO = re.compile(
    r"\W*(?:(?P<yes>yes|yep|yeah|it (?:does|is)\W*$)|no\b(?! \w)|nope|(?:\w+,? ){0,2}(?:it "
    r"|they )?(?:does|do|is)?(?: ?not|n't)\W*$)"
)
WAS = _any("was, were, old, previous")
NOT_IT = re.compile(
    r"\W*(?:(?:the|its|their|it|your|right|correct|true|valid|real|one|in use|number|L+)\W*)*"
)
OPENS = re.compile(r" ?(?::|(?:is|are|at|of|in|on|from|to)\b|V)")
COUNTING = re.compile(
    r" (?!(?:and|or|each|per|for|in|at|on|from|with|but|so|out of|to be|kg)\b)[a-zVD]"
)
BY = _before(r"\b(?:by|about|around|approximately|roughly|nearly|almost) |~ ?")
PHRASE_END = re.compile(
    r" ?(?:[^\w\s'-]|$|(?:and|of town|of the|part|side|with|too|as well|but|or|one|place)\b)"
)
REGARDING = _before(r"\b(?:as for|as to|regarding|about|in terms of) (?:the |its )?")
LATER_DAY = _any(
    "check\\w*.out, until, till, through, ending, ends, leav\\w+, depart\\w+, V+ ?(?:to|-|→)"
)
ONE_OF_A_KIND = _before(r"(?:\ban? (?:[\w-]+,? ){0,4}|[:(|,] ?|\btype (?:\w+ ){0,3}|star |^)")
AFTER_NAME = re.compile(r" ?(?:[^\w\s]|$|(?:is|has|and|or|would|offers|serves|in)\b)")
PLAIN_WORD = re.compile(r"(?:the )?(?:place|one|spot|name|rest|other|first|best|way|time)")
OFFERING = _before(r"\b(?:recommend|suggest|offer|try|called|about|have|is|booked|at) ")
DANGLING = _before(r"(?:\bnot|n't|\bnever)\W*")
OF_THE = _before(r"\b(?:of|to book|at) (?:the |your )?")
MATCHING = _any(
    "match\\w*, meets?, fits?, results?, find, found, locate, criteria, there (?:are|is)(?= no V)"
)
ITS_OWN = re.compile(
    r"(?:\W|but|and|however|though|unfortunately|sorry|no\b|yes\b)*(?:it|its|their|they|this one"
    r"|that one)\b(?! (?:looks like|seems|appears|turns out))"
)
OWNER = re.compile(r"\W*(?:your|the) D+(?:'s| is| has| L+)\b")
RULED_OUT = re.compile(
    r" (?:is|was|has|does)(?:n't| not| no longer)? ?(?:(?<=n't )|(?<=not )"
    r"|(?<=longer ))(?:available|open|exist|match|meet|fit|suit|an option|work)| (?:is|has) closed"
)
ORDINAL = _any("first, second, third, last, latter, former, other")
ASSERTING = re.compile(
    r"(?<!if )(?<!whether )\b(?:it|they|which)(?:'s|'re| is| are| has| have| L+)\b|\bthis V"
)
BOOKED_SUBJECT = _before(r"(?:^ ?|\byour |\bthe |\ban? )(D+)(?: \w+)?(?::| is| are| has been)? ?")
BOOKED_THING = re.compile(r" (?:you )?(?:an? |the |your )?(D)")
TAG = re.compile(r", (?:correct|right|ok|okay|alright)\?\W*$")
WONDERING = re.compile(
    r"\W*(?:is|was|could|might|isn't|does|did|what if)\b(?! (?:you|i|that|this))"
)
HAS_VALUE = re.compile(r"(?::| (?:at|on|of|is|by|after|before|from|in|to)\b)? ?[NV]")
FUTURE = _any("once, when, after, before, until, will, can, could, would, get, to have, want")
SECOND_THOUGHT = _any(
    "(?:not|n't) (?:\\w+ )?(?:sure|certain)(?= ?(?:though|of that|about that)?\\W*$)"
    ", i (?:think|guess)(?=\\W*$), or (?:maybe )?not, (?<![\\w ] )(?:not|maybe|probably)(?=\\W*$)"
)
