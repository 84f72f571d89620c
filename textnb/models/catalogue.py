"""The models of text, by the names that users give."""

from textnb.errors import TextnbError
from textnb.models.blend.model import BlendModel
from textnb.models.events.bernoulli import BernoulliNB
from textnb.models.events.binarized import BinarizedNB
from textnb.models.events.complement import ComplementNB
from textnb.models.events.estimator import EventModel
from textnb.models.events.model import Events
from textnb.models.events.multinomial import MultinomialNB
from textnb.models.probability import Priors, checked_alpha
from textnb.models.protocol import Model

BLENDS = ("auto", "hybrid")
EVENT_MODELS: dict[str, type[EventModel]] = {
    "multinomial": MultinomialNB,
    "binarized": BinarizedNB,
    "bernoulli": BernoulliNB,
    "complement": ComplementNB,
}


def text_model(name: str, alpha: float | None = None, priors: Priors = None) -> Model:
    """With nothing learnt."""
    if name in BLENDS:
        if alpha is not None:
            raise TextnbError(f"{name} chooses its own smoothing; leave out alpha, or name a model such as multinomial")
        return BlendModel(name=name, priors=priors)
    if name not in EVENT_MODELS:
        raise TextnbError(f"there is no text model {name!r}; choose from {', '.join([*BLENDS, *EVENT_MODELS])}")
    return Events.of(name, EVENT_MODELS[name](checked_alpha(1.0 if alpha is None else alpha), priors=priors))
