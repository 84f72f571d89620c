"""The event models, by the name that users give."""

from textnb.models.events.bernoulli import BernoulliNB
from textnb.models.events.binarized import BinarizedNB
from textnb.models.events.complement import ComplementNB
from textnb.models.events.event_model import EventModel
from textnb.models.events.multinomial import MultinomialNB

EVENT_MODELS: dict[str, type[EventModel]] = {
    "multinomial": MultinomialNB,
    "binarized": BinarizedNB,
    "bernoulli": BernoulliNB,
    "complement": ComplementNB,
}
