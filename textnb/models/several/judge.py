"""The few numbers that turn a shortlist into each label's calibrated log odds. All labels share most of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from textnb.labels import Labels
from textnb.models.several.members import LEAST_PLACES, MEMBERS, Shortlists
from textnb.support.arrays import Array, Floats

_WIDTH = len(MEMBERS)
_FORMS = 5  # of each member's sum
_SVM_FORMS = 3
_CONTEXTS = 8
_LENIENCE = 0.4  # the power of a label's size by which its cut-off falls


def signals(lists: Shortlists, floors: Array) -> Array:
    """Signals by places by documents: forms of the sums, forms of any SVM's margin, and then the context.

    A form is 0 where its sum is, so what it adds can be shared among the features of that sum.
    """
    sums, margins, priors = lists.sums, lists.margins, lists.log_priors
    floors = floors.astype(np.float32)[:, None, None]
    found = np.empty((signal_count(len(margins)), *priors.shape), np.float32)
    logs, roots, ratios, squares, by_prior = found[: _FORMS * _WIDTH].reshape(_FORMS, *sums.shape)
    np.log(sums / floors + 1, out=logs)
    np.sqrt(sums, out=roots)
    np.divide(sums, sums.max(axis=1, keepdims=True) + floors, out=ratios)
    np.square(ratios, out=squares)
    np.multiply(ratios, priors, out=by_prior)
    rest = [
        form for margin in margins for form in (margin, np.clip(margin, -1, 1), margin * priors, margin.max(axis=0))
    ]
    places, crowding = np.arange(len(priors))[:, None], sum(ratios[0]) + np.float32(0.1)
    strongest = logs[0, 0]  # where it is weak, even the first label may be false
    rest += [strongest, squares[0] * strongest]
    rest += [priors, priors**2, np.log1p(lists.lengths), np.log1p(places), np.log(crowding), np.ones(1)]
    for signal, values in zip(found[_FORMS * _WIDTH :], rest, strict=True):
        signal[:] = values
    return found


def signal_count(svms: int) -> int:
    return _FORMS * _WIDTH + (_SVM_FORMS + 1) * svms + _CONTEXTS


class Judge(NamedTuple):
    floors: Floats  # for each member, a sum that is too small to tell from none
    shares: Floats  # for each signal
    biases: Mapping[str, float]  # 0 for a label that is rare, or came later
    off_list: float  # how much less often than its prior says a label is true where it is not shortlisted
    cut_off: float
    places: int = LEAST_PLACES  # on a shortlist

    @classmethod
    def plain(cls, svms: int) -> "Judge":
        """What stands in when the documents are too few to choose: the labels nearly as strong as the strongest."""
        shares = np.zeros(signal_count(svms))
        shares[[3 * _WIDTH, -1]] = 5, -3
        return cls(np.full(_WIDTH, 0.01), shares, {}, 0.1, 0.5)

    def label_biases(self, labels: Labels) -> Floats:
        return np.array([self.biases.get(name, 0.0) for name in labels.names])

    def cut_offs(self, sizes: Floats) -> Floats:
        """Lower for a label that is smaller than the mean, which would otherwise hardly ever be given."""
        cut_offs: Floats = self.cut_off * np.minimum(sizes / sizes.mean(), 1) ** _LENIENCE
        return cut_offs

    def parts(self, lists: Shortlists) -> Array:
        """What each signal adds to the log odds, which lack only the label's bias."""
        parts = signals(lists, self.floors)
        parts *= self.shares.astype(np.float32)[:, None, None]
        return parts

    def by_member(self, parts: Array) -> Array:
        """The parts that are due to each member's sum, and then to any SVM's margin."""
        members = parts[: _FORMS * _WIDTH].reshape(_FORMS, _WIDTH, *parts.shape[1:]).sum(axis=0)
        svm = parts[_FORMS * _WIDTH : -_CONTEXTS][:_SVM_FORMS]
        return np.concatenate([members, svm.sum(axis=0, keepdims=True)]) if len(svm) else members

    def spread_out(self, lists: Shortlists, listed: Floats, log_priors: Floats) -> Floats:
        """Documents by labels, from the log odds of the `listed` ones. No other is likelier than they, or is given."""
        priors = np.exp(log_priors)
        unlisted = _log_odds(np.minimum(priors * self.off_list, self.cut_offs(priors) / 2))
        scores: Floats = np.minimum(unlisted, listed.min(axis=0)[:, None])
        scores[np.arange(len(scores)), lists.codes] = listed
        scores[lists.lengths == 0] = _log_odds(priors)
        return scores

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"floors": self.floors.tolist(), "shares": self.shares.tolist()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], svms: int) -> "Judge":
        floors = np.array(saved["floors"], np.float64).reshape(_WIDTH)
        shares = np.array(saved["shares"], np.float64).reshape(signal_count(svms))
        biases = {name: float(bias) for name, bias in saved["biases"].items()}
        judge = cls(floors, shares, biases, float(saved["off_list"]), float(saved["cut_off"]), int(saved["places"]))
        is_finite = np.abs([*floors, *shares, *biases.values(), judge.off_list]).max() < 1e12
        if not (is_finite and min(floors.min(), judge.off_list) > 0 and 0 < judge.cut_off < 1 and judge.places > 0):
            raise ValueError("its blend is out of range")
        return judge


def _log_odds(probabilities: Floats) -> Floats:
    logs: Floats = np.log(probabilities / (1 - probabilities))
    return logs
