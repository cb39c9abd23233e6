"""What the two heads predict. The weights depend on the order of each list."""

from itertools import accumulate

from memveil._understanding.protocols import KINDS, TAGS

GRADES = ("nothing", "not meant", "note", "fact")
TOPICS = (
    *("food", "health", "sport", "home", "work", "study", "money", "vehicle", "travel", "family", "friends", "pets"),
    *("tech", "media", "hobby", "shopping", "schedule", "identity", "beliefs", "style", "none", "overview", "reply"),
)
FLAGS = (*TAGS, "safety", "change", "ends", "past", "temporary", "leans", "name", "contact", "idol", "other")
MESSAGE_FLAGS = (*TAGS, "change")
RELATIONS = ("same", "replaces", "ends", "updates", "unrelated")

# The reader gives each token a row of scores. These are its columns. All but the first two are averaged over a span,
# or over the message.
_WIDTHS = (len(GRADES), 1, len(KINDS) - 1, len(TOPICS), len(FLAGS), len(TOPICS), len(MESSAGE_FLAGS))
GRADE, BEGINS, KIND, TOPIC, FLAG, MESSAGE_TOPIC, MESSAGE_FLAG = (
    slice(end - width, end) for width, end in zip(_WIDTHS, accumulate(_WIDTHS), strict=True)
)
