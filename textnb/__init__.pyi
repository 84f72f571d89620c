# The public names. `__init__.py` reads this file to find them.

from .classifier.base import BaseClassifier as BaseClassifier
from .classifier.explanation import Explanation as Explanation
from .classifier.loading import load as load
from .classifier.loading import merge as merge
from .classifier.loading import updating as updating
from .classifier.predictions import Predictions as Predictions
from .classifier.table import AODE as AODE
from .classifier.table import TAN as TAN
from .classifier.table import CategoricalNB as CategoricalNB
from .classifier.table import GaussianNB as GaussianNB
from .classifier.table import MixedNB as MixedNB
from .classifier.table import TableClassifier as TableClassifier
from .classifier.text import Classifier as Classifier
from .errors import NotFittedError as NotFittedError
from .errors import TextnbError as TextnbError
from .evaluation.audit import Audit as Audit
from .evaluation.audit import audit as audit
from .evaluation.comparison import Comparison as Comparison
from .evaluation.comparison import compare as compare
from .evaluation.evaluate import Evaluation as Evaluation
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.metrics import Measures as Measures
from .evaluation.ranking import Candidate as Candidate
from .evaluation.ranking import Result as Result
from .examples import Examples as Examples
from .examples import Origin as Origin
from .files.corpus import Corpus as Corpus
from .files.corpus import read as read
from .files.mail.fields import read_message as read_message
from .labelling.batch import label as label
from .labelling.cluster import label_on_cluster as label_on_cluster
from .labelling.precision import threshold_for as threshold_for
from .labelling.sheet import sample as sample
from .mail.spam_filter import SpamFilter as SpamFilter
from .mail.verdict import Cutoffs as Cutoffs
from .models.events.bernoulli import BernoulliNB as BernoulliNB
from .models.events.binarized import BinarizedNB as BinarizedNB
from .models.events.complement import ComplementNB as ComplementNB
from .models.events.multinomial import MultinomialNB as MultinomialNB
from .text.tokenizer import tokenize as tokenize
from .text.vectorizer import Vectorizer as Vectorizer
from .training.cluster import fit_on_cluster as fit_on_cluster
from .training.train import train as train
from .training.unlabelled import fit_with_unlabelled as fit_with_unlabelled

__version__: str
