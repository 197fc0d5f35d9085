"""The phrases that the chat knows, as regular expressions over plain spelling with digits."""

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_NTH = "(?:st|nd|rd|th)"
DATES = (
    rf"(?:the )?\d\d?{_NTH}?(?: of)? {_MONTH}(?! (?:i|we|be)\b)|{_MONTH} (?:the )?\d\d?{_NTH}?(?!:)"
    rf"|(?:(?<=on )|(?<=from )|(?<=until ))the \d\d?{_NTH}(?! one)|the (?:[6-9]|\d\d){_NTH}"
)

_DEAR = "(?:expensive|pricey|pricy|dear|costly|fancy|posh)"

# For each slot, the ways to say its values, besides the database's own spelling. Values that are
# joined by a comma are all acceptable.
VALUES = {
    "price range": {
        "cheap,moderate": (
            rf"(?:not|nothing|nowhere|isnt|without being)(?: \w+){{0,3}} {_DEAR}|affordabl[ey]"
            r"|(?:dont|not)(?: \w+){0,2} (?:spend|pay|cost)\w* (?:too |very |so )?(?:much|a lot"
            r"|a fortune)|(?:wont|doesnt|not|without) break\w* the bank"
            r"|not (?:cost )?(?:too )?much money|cheap to moderate\w*"
        ),
        "moderate": (
            r"moderate\w*|mid ?(?:range|price\w*|level|tier|dle price)|medium"
            r"|reasonabl[ey] ?pric\w+|(?:average|normal|middle|reasonable) (?:price\w*|range|cost"
            r"|budget)|middle of the road|middling|mid(?=\W*$|,)|in the middle(?! of)|in between"
        ),
        "cheap": (
            r"cheap(?:est|ly|ish|o)?|inexpensive|(?:on a|low|tight|small|student) budget"
            r"|budget is (?:tight|low|small|limited)|economic\w*|budget(?! (?:is|isnt|doesnt|of))"
            r"|low (?:cost|price\w*)|(?:little|no) money|skint|broke"
        ),
        "expensive": (
            rf"(?<!too )(?<!less )(?<!bit )(?<!quite )(?<!so )(?<!thats )(?<!sounds ){_DEAR}"
            r"(?<!dear)(?<!i fancy)(?<!we fancy)(?<!really fancy)(?! (?:a|an|some)\b)"
            r"|up ?(?:scale|market)|high (?:end|class|price)|luxur\w+|fine dining|splash\w* out"
            r"|fanciest|poshest|splurge|top end|swanky|classy|moneys? (?:is )?no object"
        ),
    },
    "area": {
        "centre": r"(?:city |town )?centre|(?:middle|heart) of (?:the )?(?:town|city|cambridge)",
        **{
            side: rf"{side}(?:ern|side)?(?! (?:american|indian|african|asian|european))"
            for side in ("north", "south", "east", "west")
        },
    },
    "food": {
        "italian": "pizzas?|pasta|pizzeria|(?<!from )italy",
        "indian": "curry|curries|tandoori|(?<!from )india",
        "chinese": "dim sum|cantonese|(?<!from )china",
        "japanese": "sushi|ramen",
        "spanish": "tapas|(?<!from )spain",
        "french": "(?<!from )france",
        "thai": "(?<!from )thailand",
        "mexican": "tacos?|burritos?",
        "seafood": "fish(?! and chips)|sea food",
        "british": (
            "(?<!my )(?<!speak )(?<!bad )(?<!poor )(?<! in )english(?! is| not)|fish and chips"
            "|(?<=food of )england|(?:traditional|local) (?:food|dishes|cuisine)"
            "|roast"
        ),
        "gastropub": "(?:gastro )?pubs?|gastropubs",
        "north american": "american|burgers?",
        "asian oriental": "asian|oriental|noodles?",
        "european,modern european": "european",
        "turkish": "kebabs?",
        "indian,thai,mexican": "(?<!not )(?<!too )(?<!nothing )spicy",
        "lebanese,turkish": "middle eastern",
    },
    "attraction type": {
        "museum": "museums|(?:art )?galler(?:y|ies)|exhibitions?|art",
        "college": "colleges",
        "architecture": "architectural|church(?:es)?|(?:old|historic\\w*) buildings?",
        "boat": "boats|boating|punt(?:s|ing)?|river (?:trip|tour|cruise)",
        "cinema": "cinemas|(?:movies?|films?)(?: theat(?:re|er))?",
        "concerthall": "concerts?(?: halls?)?|(?:live|classical) music|gigs?",
        "entertainment": "bowling",
        "multiple sports": "sports?",
        "nightclub": "night ?clubs?|clubs?|clubbing|dancing|night ?life|disco",
        "park": "parks|gardens?|green spaces?|(?<=for a )(?:\\w+ )?walk|stroll|picnic",
        "swimmingpool": "(?:swimming )?pools?|swim(?:ming)?",
        "theatre": "theat(?:re|er)s?|(?:see|watch|catch) a (?:play|show)",
    },
    "hotel type": {
        "guesthouse": "guesthouse|b and bs?|bed and breakfasts?",
        "hotel": (
            r"(?:proper|real|actual|regular|normal|full) hotel|(?<!the )(?<!what )hotel type"
            r"|(?<=be a )hotel|(?<=prefer a )hotel"
        ),
    },
    "parking": {
        "yes": (
            r"parking|car park|(?:to|can|could) (?:i |we )?park|park (?:the|my|our) car|garage"
            r"|(?:park|place|space) for (?:the |my |our |a )?car"
            r"|(?:bringing|have|got|with) (?:my|our|a|the) car|by car|(?:im|were|be) driving"
        )
    },
    "internet": {"yes": "wifi"},
    "entrance fee": {
        "free": (
            r"(?<!feel )(?<!im )(?<!am )(?<!were )(?<!we are )free|no (?:entrance |entry )?fee"
            r"|(?:dont|doesnt|wont|not|no|without) (?:have to |want to )?(?:charge|cost|pay)\w*"
            r"|costs? nothing"
        )
    },
    "department": {"emergency department": "a and e|emergency(?: room)?|casualty"},
}
# Cuisines that people ask for, and Cambridge lacks.
ABSENT_FOODS = (
    "greek|german|polish|russian|swedish|danish|swiss|belgian|irish|scottish|welsh|moroccan"
    "|persian|ethiopian|caribbean|jamaican|cuban|brazilian|peruvian|australian|malaysian"
    "|indonesian|singaporean|barbe[cq]ue|bbq|steak(?:house)?"
)
# What people ask of a place, and the database doesn't record.
UNKNOWNS = {
    "menus or diets": (
        r"(?:vegan|vegetarian|veggie|halal|kosher|gluten|dairy|allerg\w+)(?: free)?(?: options)?"
        r"|menus?|(?<!and )breakfast(?= inclu|\?)"
    ),
    "pets": "(?:dog|pet)s?(?: friendly)?",
    "what suits children": "(?:child|kid|family) friendly|high ?chairs?|cots?",
    "accessibility": r"wheelchairs?|step free|disabled access|accessible|ground floor",
    "those facilities": (
        r"gym|air con\w*|dress code|(?:outdoor|outside) seating|beer garden|en ?suite|first class"
        r"|window (?:tickets|table)|direct|platform(?! \d)|check (?:in|out) time"
    ),
    "discounts": "railcards?|discounts?",
    "websites or email": "website|email",
    "what is on": r"whats (?:on|showing|playing)(?=\W*$| to\w+)",
    "distances": r"how far|(?<=it )far",
}
# People ask for an attraction by its subject, which only its name gives.
SUBJECTS = "science|technology|archaeology|anthropology|antiques|portraits|folk|contemporary"
STATIONS = {
    "london kings cross": "(?:london )?kings? ?(?:cross|x)|kgx",
    "london liverpool street": "(?:london )?liverpool street|london liverpool",
    "london kings cross,london liverpool street": "london|ldn",
    "birmingham new street": "birmingham(?: new street)?|brum|bham",
    "stansted airport": "stansted(?: airport)?|(?:the )?airport",
    "bishops stortford": "(?:bishops? )?stortford",
    "kings lynn": "kings? lynn?",
    "peterborough": "peterboro|pboro",
}
ABSENT_STATIONS = (
    "oxford|manchester|liverpool|edinburgh|glasgow|leeds|york|bristol|brighton|ipswich|newcastle"
    "|nottingham|sheffield|cardiff|paris|heathrow|gatwick|luton"
)
ADDRESSES = (
    r"(?:\d+ )?(?!the|which|what|that|of|a )[a-z]+ (?:road|rd|street|lane|avenue|ave|square"
    r"|crescent)|(?:cambridge )?(?:(?:train|railway|rail|bus|coach) )?station"
)

DOMAINS = {
    "taxi": (
        r"taxis?|cabs?|uber|minicab|(?:a|the) (?:lift|ride|driver)|pick (?:me|us) up|pick ?up"
        r"|need a car"
    ),
    "train": "trains?|rail(?:way)?",
    "hotel": (
        r"hotel|accom+odations?|lodgings?|(?:place|places|somewhere|where) (?:\w+ )?(?:to"
        r"|for) (?:stay|sleep|crash)|put \w+ up"
        r"|rooms?|a bed|to stay|(?:i|we) (?:can|could) stay"
    ),
    "restaurant": (
        r"restaurant|eat(?:s|ing|ery)?|din(?:e|ing|ner)|lunch|supper|meal|food|hungry|starving"
        r"|table|cuisine|a bite|cafe|grub"
    ),
    "attraction": (
        r"attractions?|sights?|sightseeing|(?:things?|something|anything|stuff|what|places?"
        r"|somewhere)"
        r"(?: \w+){0,2} to (?:do|see|visit)|places? to go|what (?:can|should) (?:i|we) (?:see"
        r"|visit|do)|tourist\w*|(?:something|anything) (?:fun|interesting|cultural)"
        r"|activit(?:y|ies)|worth (?:seeing|visiting|a (?:visit|look))|look around"
        r"|bored|indoors?|(?:kill|spare) (?:an?|some|\d+)|(?:entertain|amuse|occupy) \w+"
    ),
    "police": r"police(?: station)?|robbed|stolen|stole|mugged|theft",
    "hospital": r"hospital|addenbrookes?|doctor|injured",
}

# What people call each slot, when they ask about it or say that it doesn't matter.
SLOTS = {
    "ref": r"(?:reference|ref|confirmation|booking) (?:number|code)|reference|ref",
    "train id": (
        r"train (?:id|number|code)|number of (?:the )?train(?! tickets)|(?:the|its) id"
        r"|id(?= and| of| for| please|\W*$)|which train"
    ),
    "postcode": "postcode",
    "book people": r"(?:number|amount) of (?:people|tickets)|party size",
    "book stay": r"number of nights|length of (?:the )?stay",
    "phone": (
        r"(?:phone|contact)(?: number| details)?|(?:their|the|its|a|drivers) number"
        r"|number(?=\W*$)|(?:call|ring) them"
    ),
    "address": (
        r"address|where(?: exactly)?(?: is| are|s)(?! (?:a|good|the best|there)\b)"
        r"|where (?:it|that|they) (?:is|are)|directions?|(?:how (?:do|can) (?:i|we)"
        r"|how to) (?:get there|find it)|^where(?=\W*$)"
    ),
    "open hours": (
        r"(?<!am )(?<!im )(?<!were )open(?:ing|s)?(?: hours| times)?(?! to)|clos(?:es|ing)|shuts?"
        r"|it close(?! to| by)"
    ),
    "duration": (
        r"how long|(?:travel|journey|trip) (?:time|length)|duration|how many (?:minutes|hours)"
    ),
    "arrive by": (
        r"arrival(?: time)?|(?:when|what time)(?: \w+){0,4} (?:arrives?|gets? (?:in|there|to))"
    ),
    "leave at": r"departure(?: time)?|(?:when|what time)(?: \w+){0,4} (?:leaves?|departs?|go)",
    "price": (
        r"how (?:much|expensive|pricey)|prices?(?: ranges?)?|pricing|moneys?|costs?|fares?|budget"
        r"|rates?|(?:entrance|entry|admission)(?: fee| price| charge)?|fees?|charge|have to pay"
    ),
    "area": r"(?:part|side) of (?:the )?(?:town|city)|areas?|zone|location|whereabouts|located",
    "food": (
        r"(?:kind|type|sort)s? of (?:food|cuisine)s?|cuisines|food type"
        r"|what (?:food|cuisine|do they serve)|any (?:food|cuisine)"
        r"|(?:food|cuisine)(?= doesnt| is not| isnt)"
    ),
    "stars": r"(?:star )?rating|stars?",
    "car": r"(?:kind|type|sort|make) of (?:car|vehicle)|car type|(?:what|which) car",
    "type": (
        r"what (?:kind|type|sort)s?(?! of (?:price|cost|time|money))(?: of (?:place"
        r"|attraction)s?)?|type"
    ),
    "name": (
        r"(?:it|that|place|they|one|restaurant|hotel) called(?! (?!again|please|then)\w)"
        r"|name(?! is)|which (?:one|place) is"
    ),
    "time": r"time",
    "day": r"day|date",
}
SAME = {
    "day": (
        r"(?:the )?same (?:day|date|night|evening)|that (?:same )?(?:day|night|evening|morning"
        r"|afternoon)|the (?:day|night|evening) (?:that )?(?:i|we) (?:arrive|get \w+|check in)"
        r"|(?:my|our|the) first (?:night|evening)|beforehand|afterwards"
        r"|(?<!one )(?<!train )(?<!day )(?<!night )(?:before|after) that(?=\W*$|,)"
    ),
    "people": (
        r"(?:the )?same (?:number of people|(?:group|party)(?: of people)?|people|number|amount)"
    ),
    "area": (
        r"(?:the )?same (?:area|zone|part of town|side|location|neighbou?rhood)|near ?by|close by"
        r"|a?round (?:there|here)|in (?:the|that) area"
    ),
    "price range": r"(?:the )?(?:same|similar) (?:price(?: range)?|budget)",
    "book time": r"(?:the )?same time",
}
NEAR = r"(?:near|nearer|close|closer|next|walking distance)(?: to| of| from| by)?"
NEGATION = (
    r"(?:not|isnt|dont|doesnt|wont|never|nothing|no more|except|any\w+ but|than"
    r"|instead of|hates?|dislikes?|sick of|tired of|avoid|forget|without|apart from|besides"
    r"|cant (?:do|eat|make|stand)|(?<=\w )no|(?<=, )no)"
    r"(?: (?:a|an|the|in|on|at|for|too|any|want|wanna|like|need|really|to|be|have|about|keen|fan"
    r"|of|into|much|very|so|another|fancy|eat|go|more|free|big|interested|said|say|mean|just"
    r"|include|offer|require))*"
)
INDIFFERENCE = (
    r"(?:dont|doesnt|not|wont) (?:really |much |particularly )?(?:care|mind|matter)"
    r"|no (?:real |particular )?pref\w*|(?:not|isnt|arent) (?:too |that |really |very )?(?:fussed"
    r"|fussy|bothered|picky|important|an issue|a concern|needed|necessary|essential)|whatever"
    r"|whichever|wherever|any ?(?:wheres?|time)|either|no matter|idc|idk|dunno|dont know|not sure"
    r"|flexible|no object|any(?= (?:area|price|part|food|cuisine|type|kind|star|time|is|will|one"
    r"|of))|(?:any|anything)(?=\W*$| (?:is|will|goes|really|works|fine|ok))|up to you"
    r"|you (?:pick|choose|decide)|surprise me|no need|dont have an?y?(?= (?:price|area|pref|part"
    r"|spec))|dont need|im easy|open to"
)

# What a clause wants done.
SIGNALS = {
    "cancel": (
        r"(?<!dont )(?<!not )(?<!to )cancel(?! later)|(?<=need to )cancel|(?<=like to )cancel"
        r"|(?<=want to )cancel|(?<=have to )cancel|call (?:it|that) off|unbook"
        r"|(?:(?:cant|wont) (?:make it|come|go)|dont (?:need|want) (?:it|that|them|the \w+))"
        r" (?:any ?more|after all)|no longer (?:need|want|com|go)\w*"
        r"|(?:delete|remove|undo) (?:the|that|my|it)"
    ),
    "drop": (
        r"never ?mind|nvm|forget (?:about )?(?:it|that|the)"
        r"|(?:scrap|scratch|drop|skip) (?:it|that|the)|(?:dont|no longer|wont) (?:need|want) (?:a"
        r"|an|the|that|it|one)(?: (?:hotel|taxi|cab|train|restaurant|table|room))?"
        r"(?: any ?more| after all| now)?$|no (?:taxi|train|hotel|restaurant)|leave it"
    ),
    "decline": (
        r"(?:dont|not|no need|dont have an?y?(?= (?:price|area|pref|part|spec))|wont|without"
        r"|never|didnt)(?: \w+){0,4} (?:book\w*|reserv\w+|tickets)"
        r"|no (?:booking|reservation|tickets|book)|not (?:yet|now|right now|just yet|today"
        r"|for now|at the moment)|(?:just|only) (?:looking|browsing|checking|asking|curious"
        r"|(?:\w+ ){0,2}info\w*)(?! for)|(?:book|buy)(?: \w+){0,2} (?:later|myself|ourselves)"
        r"|hold off|maybe later|think about it"
    ),
    "book": (
        r"book|reserve|(?:a|the) (?:booking|reservation)(?! (?:is|was|at))"
        r"|(?:a|need|get) (?:table|room)|table for|(?:ill|well|i will|we will|i|lets) (?:take"
        r"|go with|go for) (?:it|that|this|the)(?! address| phone| number| post)|buy|put (?:me"
        r"|us) down"
        r"|(?:need|get|want|like) tickets"
    ),
    "amend": (
        r"chang(?:e|ing)(?! of| trains| my mind)|amend|modify|reschedul\w+|rebook|mistake|wrong"
    ),
    "change": (
        r"chang\w+|instead|actually|make (?:it|that)|move|switch|swap|rather|replace|amend|modify"
        r"|update|push|reschedul\w+|rebook|meant|mistake|wrong|sorry|oops|wait|should be"
    ),
    "additional": r"also|as well|too(?=\W*$)|another|(?:a )second|additional|1 more|one more|and a",
    "return": (
        r"return\w*(?! tickets)"
        r"|(?<!push it )(?<!move it )(?<!pushed )(?<!be )back(?! to (?:the (?:first"
        r"|\w+ one)|you))|home again|other way"
    ),
    "keep": r"keep (?:both|the|my|it|that)|both|in addition",
    "all": r"everything|both|all(?: of)? (?:them|my|the|bookings)|(?:them|it) all|all$",
    "list": (
        r"difference|compare|of all the|how often|timetable|train times|times? do (?:the )?trains"
        r"|which (?:ones|of th\w+)|the only one"
        r"|what(?: \w+){1,3} (?:do you have|are there|are available"
        r"|have you got)|what (?:are|r) (?:they|those|the(?:ir)? (?:others?|names|options"
        r"|choices))|options|choices|list|what else|what other"
        r"|(?<!\d )others|name (?:a few|some|them)|names|alternatives"
        r"|show (?:me )?(?:them|more|all|some|the)|(?:a few|some|any) more|^more$"
        r"|what (?:kinds|types|sorts|cuisines|areas)"
        r"|what (?:have you got|do you have|is there|there is)|whats (?:there|available)"
        r"|(?:what|which) (?:restaurant|hotel|museums|colleges|trains|places|times) (?:are|do|have)"
    ),
    "count": r"how many(?! stars| minutes| hours| people| nights| tickets)",
    "other": (
        r"another|(?:something|somewhere|anything|anywhere|someplace) (?:else|different)"
        r"|different(?! day| time| date)|(?:any|some|an|the) other|other one|^other|next one"
        r"|^next$|(?:none|neither) of|not (?:that|this)(?: one| place)?$|dont (?:like|want"
        r"|fancy) (?:that|this|it)"
        r"|(?:already )?been there"
    ),
    "recommend": (
        r"recommend\w*|suggest\w*|(?:pick|choose) (?:one|for|any)|best|whats good|favou?rite"
    ),
    "describe": (
        r"tell me (?:more|about)|more (?:info\w*|details|about)|details|what is it like"
        r"|whats it like"
    ),
    "cheaper": (
        r"cheaper|steep|more (?:reasonable|affordable|favou?rable|economical)|(?:cant"
        r"|cannot) afford"
        rf"|(?<!not )(?<!nothing )(?:less|too|bit|quite|so|thats|sounds) {_DEAR}|costs? less"
        r"|(?:over|out of|beyond) (?:my|our) (?:budget|price)"
        r"|^(?:thats )?too much"
    ),
    "cheapest": (
        r"cheapest|lowest (?:price|rate|fare)|cheap as possible|least expensive"
        r"|(?:under|below|(?:less|more) than|max\w*|up to) (?:\u00a3\d+|\d+ (?:pounds|quid))"
    ),
    "fastest": r"fastest|quickest|faster|quicker|shortest",
    "better": (
        r"(?:anything|something|somewhere|one|bit|any) (?:better|nicer|fancier|posher)|more stars"
        r"|(?:most|highest|top) (?:stars|rated)|(?:higher|better) (?:rat\w+|stars?)"
    ),
    "earlier": r"earlier|sooner|too late|(?:one|train) before(?! \d)|previous",
    "later": r"later(?! than)|too early|next train|(?:one|train) after(?! \d)",
    "earliest": r"earliest|first train|as early as|first thing",
    "latest": r"(?<!at the )latest|last train|as late as",
    "summary": (
        r"recap|summar\w+|itinerary|what (?:have|did|do) (?:i|we|you) (?:got |have )?book\w*"
        r"|what (?:have|do) (?:i|we) (?:got|have)(?! to)"
        r"|(?:my|our) (?:bookings|reservations)|(?:is|was|are) (?:it|that|everything|we|i"
        r"|(?:my|the|our) \w+) (?:all |still |now )?(?:booked|confirmed|reserved|cancell?ed)"
        r"|(?:did|have) you (?:book|cancel)\w*|if (?:its|thats|it is|that is) (?:been )?booked"
        r"|(?:is|been|was) cancell?ed|whats (?:been )?booked|(?:i|we) have booked$"
    ),
}
ORDINALS = {
    0: "first|1st|former",
    1: "second|2nd",
    2: "third|3rd",
    3: "fourth|4th",
    4: "fifth|5th",
    -1: "last|latter",
}

# These look like content, and are only manners.
COURTESIES = (
    r"(?:i am|im|we are|were) (?:an? )?(?:italian|french|spanish|chinese|indian|japanese|korean"
    r"|turkish|german|polish|american|british|portuguese|mexican)|"
    r"good (?:morning|afternoon|evening|day|night)|^(?:morning|afternoon|evening)(?=[,!.] \w)"
    r"|have a (?:\w+ ){1,2}(?:day|evening|night|weekend|one)"
    r"|if (?:you|it|thats|its|that is|at all|possible)"
    r"(?: (?:dont mind|would|could|can|please|ok|possible|(?:is )?not too much trouble"
    r"|be so kind))*(?=\W*$|[,.!?])|no (?:problem|worries|rush)|cant wait"
    r"|one more (?:thing|question)|(?:one )?last (?:thing|question)"
    r"|(?:for )?(?:the|our|my) first time|first of all|(?<=help )(?:me )?today"
    r"|for (?:today|your time)(?=\W*$)(?<!table for today)|sorry to (?:bother|trouble|be a) \w+"
    r"|on second thoughts?|my name is \w+(?: (?!and|i\b|im\b|id\b)\w+)?"
    r"|(?:it|that) under (?:the name )?[a-z]+|(?:im|i am|this is|mrs?|ms|wife|husband|daughter"
    r"|son|friend) (?:clare|ashley|alexander|carolina|frankie|sidney|hughes|hamilton|tang)"
    r"|a good time|by the way"
)
_FILLER = (
    r"(?:(?:oh+|ah+|um+|hmm+|well|so|and|then|now|just|please|right|ok|thanks|dear|great|fine|good"
    r"|perfect|lovely|cool)\W+)*"
)
YES = (
    rf"{_FILLER}(?:yes|sure|go (?:ahead|on|for it)|please do|do (?:it|that|so)"
    rf"|(?:i )?confirm(?:ed)?"
    r"|i (?:\w+ )?said yes|go$|uh huh|that(?:d| would) be (?:great|lovely|perfect|wonderful|good)"
    r"|correct|absolutely|definitely|certainly|of course|why not|proceed|exactly|indeed"
    r"|(?:thats|that is|all|its|it is) (?:all )?(?:right|correct|(?:it )?exactly)"
    r"|(?:(?:ill|well|lets|(?:i|we)(?: will)?) )?(?:take|have|go with) (?:it|that|them)(?: one)?$"
    r"|lets (?:do|book|go)(?: it| that| ahead| for it)?$|please$|agreed?|deal|lock it in"
    r"|(?:(?:can|could|would|will) you |you (?:can|may) |i (?:want|would like) to "
    r"|id like to )?(?:please )?(?:book|reserve|confirm)"
    r"(?: (?:it|that|this|them|those|please|now|away|the \w+|one|for me|for us|thanks|then|in))*$"
    r"|make the (?:booking|reservation|change))\b"
)
APPROVAL = (
    r"ok|fine|great|perfect|lovely|good|wonderful|excellent|brilliant|splendid|super|cool|awesome"
    r"|nice|grand|marvell?ous|fantastic|ideal|sweet|works|(?:will|thatll|would) do|spot on"
    r"|^that one$|right|suits"
)
NO = (
    rf"{_FILLER}(?:no(?! pref| matter| idea)|not (?:really|quite|that|right|correct)"
    r"|(?:thats|that is) (?:not|wrong)|wrong|incorrect|dont(?! care| mind| know| worry)|stop"
    r"|(?:id )?rather not)\b"
)
# With one of these in its own sentence, or a strong one anywhere, a yes is not yet consent.
HEDGE = (
    r"but|if|unless|provided|as long as|except|though|although|maybe|perhaps|not|no|dont|only"
    r"|before|i (?:know|see|understand)"
)
STRONG_HEDGE = (
    r"wait|(?:hang|hold) on|instead|actually|chang\w+|make (?:it|that)|cancel|wrong"
    r"|(?:but|check|know) first|before (?:you|that|booking)|only if|no$|stop"
)
GREETING = (
    r"hi+|hello|hey|hiya|howdy|yo|greetings|good (?:morning|afternoon|evening|day)|how are you"
)
WAITING = r"let me (?:check|think|ask|see)|(?:hang|hold) on$|(?:one|a) (?:sec|second|moment)$"
WHO_ARE_YOU = r"are you (?:an? )?(?:\w+ )?(?:real|human|people|bot|robot|ai|machine)|who are you"
GOODBYE = (
    r"(?:good ?)?bye+|see (?:you|ya)|cya|farewell|cheerio|ciao|^(?:quit|exit|done|good night)$"
)
FINISHED = (
    r"(?:thats|that is|that will be|thatll be|that was|that would be|that should be) (?:all"
    r"|everything|it)(?! (?:for the|right|correct|good|fine|booked|\?))|nothing (?:else|more)"
    r"|(?:im|were|i am|we are) (?:all )?(?:done|set|sorted)|all (?:set|done|sorted)"
    r"|have a (?:\w+ ){1,2}(?:day|evening)"
)
