"""Model-written wordings for the acts that the mined templates say seldom or never.

In a wording, `#` stands for the value, `{slot}` for a name of the slot, and `{domain}` for a
name of the domain. `(a|b)` is either `a` or `b`.
"""

DOMAIN_WORDS = {
    "attraction": ("attraction", "attraction", "place to visit"),
    "hospital": ("hospital",),
    "hotel": ("hotel", "hotel", "lodging", "accommodation"),
    "police": ("police", "police station"),
    "restaurant": ("restaurant", "restaurant", "place to eat"),
    "taxi": ("taxi", "taxi", "cab"),
    "train": ("train", "train", "train ride"),
}

# Besides each slot's own name.
SLOT_WORDS = {
    "address": ("street address",),
    "area": ("area", "location", "part of town"),
    "arrive by": ("arrival time", "arrival time", "time of arrival"),
    "departure": ("departure", "departure point", "starting point"),
    "duration": ("travel time", "journey time"),
    "entrance fee": ("entry fee", "admission"),
    "food": ("food", "cuisine", "type of food"),
    "internet": ("wifi",),
    "leave at": ("departure time", "departure time", "leaving time"),
    "people": ("number of people", "party size"),
    "phone": ("phone number", "contact number"),
    "postcode": ("post code", "postal code"),
    "price": ("ticket price", "fare"),
    "ref": ("reference number", "reference number", "booking reference"),
    "stars": ("star rating", "number of stars"),
    "stay": ("length of the stay", "number of nights"),
    "train id": ("train number", "id"),
}

# Other ways to write a value that the model classifies and does not copy.
VALUE_WORDS = {
    "centre": ("center", "city centre", "town centre"),
    "cheap": ("inexpensive", "cheaper", "budget"),
    "concerthall": ("concert hall",),
    "expensive": ("upscale", "high end"),
    "moderate": ("moderately", "moderately", "moderately priced", "mid range"),
    "multiple sports": ("mutliple sports", "sports"),
    "nightclub": ("night club", "nightclubs"),
    "swimmingpool": ("swimming pool", "pool"),
    "theatre": ("theater", "theatres"),
    "museum": ("museums",),
    "college": ("colleges",),
}

# The value of a reference to an earlier one, where a template has a placeholder.
SAME_WORDS = {
    "area": ("same area", "same area as the {domain}", "same part of town as my {domain}"),
    "day": ("the same day", "the same day as the {domain}", "that same day"),
    "people": ("the same", "the same number of", "the same group of"),
    "price range": ("same", "same price range", "in the same price range as the {domain}"),
}

BARE_ANSWER = "(||||um , |just |maybe |make it )#(|||| please| , thanks| I think| is fine)"
BARE_INDIFFERENCE = "(any|whatever|either|anything|not fussed|don't mind|doesn't matter)(| really)"

ANY_SLOT = "*"
_NO_PREFERENCE = (
    "(I really|Honestly I|No , I|We) (don't|do not) (care|mind) about (the|its) {slot} .",
    "(I|We) (don't|do not) (much |really |)care (what|about) the {domain}'s {slot} .",
    "(I|We) (have|'ve got) no preference (for|on|about) the {slot}( of the {domain}|) .",
    "The {slot} (of the {domain} |)(doesn't matter|is not important|makes no difference) .",
    "(Any|Whatever) {slot} (is fine|will do|works)( for the {domain}|) .",
    "(We|I really) don't care about the {slot} (of|for) (that|my|the) {domain} .",
)
_STATEMENT = (
    "(Its|Their|That one's|The {domain}'s) {slot} (is|would be|is listed as) # .",
    "The {slot} (of|for) (this|that|the) {domain} (is|will be) # .",
)
_AMENITY = "(free |){slot}"

# (speaker, intent, slot, value) to wordings. An empty value is any that has no entry.
PHRASES: dict[tuple[str, str, str, str], tuple[str, ...]] = {
    ("user", "inform", ANY_SLOT, "dontcare"): _NO_PREFERENCE,
    ("user", "inform", ANY_SLOT, "yes"): (
        f"(I need|I want|We will need|It has to have|It should include) {_AMENITY}( too|) .",
        f"(Make sure|It's important that) (it has|they offer|there is) {_AMENITY} .",
        "(We|I) (would rather not|don't like to|won't|do not wish to) pay (extra |)for {slot} .",
    ),
    ("user", "inform", ANY_SLOT, "no"): (
        f"(We|I really|I) (won't|will not|don't|do not) (need|require|want) (any |){_AMENITY} .",
        f"(The place|The hotel|It) (doesn't|does not) (need|have) to (offer|include) {_AMENITY} .",
        f"(The place|The hotel|That) doesn't need to have {_AMENITY} .",
        f"(No|Without) {_AMENITY}( is fine| please|) .",
    ),
    ("user", "inform", ANY_SLOT, ""): ("(The|My) {slot} (should be|has to be|will be) # .",),
    ("user", "inform", "destination", ""): (
        "(We are|We're|I'll be) (leaving|departing|heading|bound|setting off) for # .",
        "(When|What time) (does|would) (it|one) (get to|arrive in|reach) # ?",
        "(My|The) destination (is|will be) # .",
    ),
    ("user", "inform", "type", ""): (
        "(Make it|I'm after|We would like|Find me) (a|the) # (type|style|kind of) {domain} .",
        "(The|Its) type (should be|has to be|will be) # .",
    ),
    ("user", "inform", "choice", "any"): (
        "(You can|Go ahead and|Could you just) (pick|choose|select) (one|any of them)( for me|) .",
        "(Any of those|Whichever one|Any one of them) (is|will be|would be) (fine|okay|good) .",
    ),
    ("user", "inform", "NotBook", ""): (
        "(No , |)(I don't|We do not|I won't) (want|need) (to reserve|a booking|to book it) .",
        "(I am|We're) not (ready|planning|looking) to (book|make a reservation)( right now|) .",
    ),
    ("user", "request", ANY_SLOT, ""): (
        "(What's|Tell me|I'd like|Do you know|May I get) (its|the {domain}'s) {slot} ?",
    ),
    ("system", "inform", ANY_SLOT, "dontcare"): _NO_PREFERENCE,
    ("system", "inform", ANY_SLOT, "yes"): (
        f"(Yes , |)(it|the hotel|that place) (has|does have|provides|comes with) {_AMENITY} .",
        "(Free |){slot} is (available|included|provided)( there|) .",
    ),
    ("system", "inform", ANY_SLOT, "no"): (
        f"(No , |)(it|the hotel|that place) (doesn't|does not) (have|offer|include) {_AMENITY} .",
        f"(The place|The hotel|That) doesn't need to (have|offer) {_AMENITY} .",
        f"(You|We) (don't|won't) (get|need) {_AMENITY}( there|) .",
    ),
    ("system", "inform", ANY_SLOT, "not available"): (
        "(I'm afraid|Unfortunately ,|I'm sorry ,) I (don't|do not) (have|know) "
        "(its {slot}|the {slot} for that {domain}) .",
    ),
    ("system", "inform", ANY_SLOT, ""): _STATEMENT,
    ("system", "request", ANY_SLOT, ""): (
        "(What|Which) {slot} (do you have in mind|are you after)( for the {domain}|) ?",
        "(Could you tell me|May I ask) the {slot} you (want|need) ?",
    ),
    ("system", "select", ANY_SLOT, ""): (
        "(Would you rather have|Would you prefer|Do you want|Are you after) #( {slot}|) ?",
        "(Would you rather have|Would you prefer|Do you want) #( or #| , # or #)( {slot}|) ?",
    ),
    ("system", "nooffer", ANY_SLOT, ""): (
        "(I'm afraid|Sorry ,) (I found no|there isn't any) {domain} (with|for) #( {slot}|) .",
        "(I can't find|We don't have) (anything|any) (for|that is|with) #( {slot}|) .",
        "(Sorry ,|Unfortunately) I (can't|don't) (see|show|have) a # {domain} (there|like that) .",
    ),
    ("system", "nooffer", ANY_SLOT, "yes"): (
        f"(Sorry , |)(none of them|no hotel like that) (has|offers) {_AMENITY} .",
        f"(I can't find|We don't have) (anything|a hotel) with {_AMENITY} .",
    ),
    ("system", "nobook", ANY_SLOT, ""): (
        "(I'm afraid|Sorry ,) (they are fully booked|the booking failed|there's no table) "
        "(at|for) # .",
    ),
    ("system", "offerbook", ANY_SLOT, ""): (
        "(Shall|Should|May) I (book|reserve) the one whose {slot} is # ?",
    ),
}
