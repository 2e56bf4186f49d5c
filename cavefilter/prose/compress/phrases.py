"""The offline engine's English. No entry may add, drop or move a number or a negation."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Dropped where they open a sentence.
OPENERS = (
    r"(?:please )?(?:note|keep in mind|bear in mind|be aware|remember) that",
    r"it(?: is|['’]s) (?:important|worth|useful|good) (?:to note|noting|mentioning) that",
    r"it should be noted that",
    r"(?:please )?(?:make sure|be sure|remember) to",
    r"(?:please )?go ahead and",
    r"(?:i|we) would like you to",
    r"as you can see,",
    r"as a matter of fact,",
    r"at the end of the day,(?= (?:it|this|what) )",
    r"(?:basically|essentially|obviously|actually|honestly|of course|in fact|in essence),",
)

# Whole sentences that say nothing. Dropped unless they are all that their line holds.
PLEASANTRIES = (
    r"thanks?(?: you)?(?: so much| very much| a lot)?(?: in advance| for reading| for your help)?",
    r"(?:i )?hope (?:this|that) helps",
    r"happy (?:coding|hacking)",
    r"good luck",
)

# Dropped anywhere, except after a negation: "not really safe" is milder than "not safe".
FILLER = (
    "please",
    "kindly",
    "basically",
    "really",
    "actually",
    "simply",
    # Elsewhere "just" means "only" or "a moment ago".
    r"just(?= (?:use|call|open|follow|ask|make|remember|run the) )",
)
# After these the word carries meaning: "as you please", "more simply", "I have just run".
FILLER_NOT_AFTER = _words("to you as it more most almost quite so very have has had i've we've")
# These say how a thing is done ("explain things simply"), unless they come before the verb.
MANNER = _words("simply kindly")
BEFORE_A_VERB = _words("can could may should will would is are then we please")

# Replaced anywhere.
WORDY = {
    "in order to": "to",
    "so as to": "to",
    "due to the fact that": "because",
    "owing to the fact that": "because",
    "for the reason that": "because",
    "in spite of the fact that": "although",
    "despite the fact that": "although",
    "in spite of": "despite",
    "in the event that": "if",
    "on the condition that": "if",
    "at this point in time": "now",
    "at the present time": "now",
    "for the time being": "for now",
    "until such time as": "until",
    "in the near future": "soon",
    "prior to": "before",
    "subsequent to": "after",
    "for the purpose of": "for",
    "for the purposes of": "for",
    "with regard to": "regarding",
    "with regards to": "regarding",
    "in regard to": "regarding",
    "by means of": "via",
    "in conjunction with": "with",
    "in close proximity to": "near",
    "during the course of": "during",
    "on a regular basis": "regularly",
    "on a daily basis": "daily",
    "on a weekly basis": "weekly",
    "a large number of": "many",
    "a wide variety of": "many",
    "each and every": "every",
    "first and foremost": "first",
    "all of the": "all",
    "both of the": "both",
    "has the ability to": "can",
    "have the ability to": "can",
    "is able to": "can",
    "are able to": "can",
    "make use of": "use",
    "makes use of": "uses",
    "take a look at": "see",
    "take into account": "consider",
    "take into consideration": "consider",
    "make sure that": "ensure",
    "make sure": "ensure",
    "ensure that": "ensure",
    "utilize": "use",
    "utilizes": "uses",
    "utilizing": "using",
    "feel free to": "you may",
    "it is recommended that you": "you should",
    "it is a good idea to": "you should",
    "it is important that you": "you must",
    "you will need to": "you must",
    "you'll need to": "you must",
}
# Replaced only where they open a sentence: "users should feel free to".
WORDY_OPENERS = ("feel free to", "it is ")
# A wordy phrase means something else beside these: "make sure to", "a prior to".
WORDY_NOT_BEFORE = {
    "in order to": _words("the a an each every all its their"),
    "make sure": _words("to never of you're"),
    "make sure that": _words("is was"),
    "ensure that": _words("is was"),
    "all of the": _words("above below"),
}
WORDY_NOT_AFTER = {"prior to": _words("a the")}
# After these verbs, "in order" may be the instruction: "run the migrations in order to be safe".
ORDERING = (
    r"\b(?:r[au]n|execut|appl[iy]|keep|kept|put|list|sort|process|sen[dt]|writ|read|call|follow"
    r"|load|complet|perform|merg|step|them)[^.!?]*$"
)
# Text about words must keep the words that it is about: "replace utilize with use".
ABOUT_WORDS = (
    r"\b(?:say(?:s|ing)?|word(?:s|ing)?|phras(?:es?|ing)|filler|hedging|pleasantries|articles"
    r"|replace|prefer|instead of|rather than)\b"
)

NEGATIONS = _words("not no never nor cannot without")

# An article stays before these: "a few" is not "few", and the "a" of "a is null" is a name.
ARTICLE_NOT_BEFORE = _words(
    """few little lot bit while couple number half quarter third dozen hundred thousand million
    second minute hour day week month year time single most least more less fewer sooner one ones
    other others former latter rest above below way is was are has and or nor to in into of on by
    as if for from with then than when must should can will equals becomes the a an no not only"""
)
# "a" means "one" before these: "keep it to a sentence".
UNITS = _words(
    """word sentence line paragraph page screen screenful byte kilobyte megabyte gigabyte
    millisecond sec night"""
)
# "a" and "an" stay after these, where they are labels or measures: "option a", "such a".
INDEFINITE_NOT_AFTER = _words(
    """option plan step case variable parameter argument flag key letter column item part section
    appendix point version choice tag element press such what quite rather many half once twice
    times under within than least most let"""
)

# Given a capital when they come to open a sentence. Any other word might be a name, such as npm.
COMMON_WORDS = _words(
    """add all always ask avoid call check commit copy create do don't each edit ensure every follow
    if install it keep never only open put read remove review run see set start test tests there
    these they this type update use we when write you your"""
)
