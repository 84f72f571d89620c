# The public names. `__init__.py` reads this file to find them.

from .classifier.loading import load as load
from .classifier.tables.classifier import TableClassifier as TableClassifier
from .classifier.tables.estimators import AODE as AODE
from .classifier.tables.estimators import TAN as TAN
from .classifier.tables.estimators import CategoricalNB as CategoricalNB
from .classifier.tables.estimators import GaussianNB as GaussianNB
from .classifier.tables.estimators import MixedNB as MixedNB
from .classifier.text import Classifier as Classifier
from .errors import TextnbError as TextnbError
from .evaluation.audit import audit as audit
from .evaluation.comparison import compare as compare
from .evaluation.metrics import evaluate as evaluate
from .files.corpus import Corpus as Corpus
from .files.corpus import read as read
from .labelling.batch import label as label
from .labelling.cluster import fit_on_cluster as fit_on_cluster
from .labelling.cluster import label_on_cluster as label_on_cluster
from .labelling.precision import threshold_for as threshold_for
from .models.events.bernoulli import BernoulliNB as BernoulliNB
from .models.events.binarized import BinarizedNB as BinarizedNB
from .models.events.complement import ComplementNB as ComplementNB
from .models.events.multinomial import MultinomialNB as MultinomialNB
from .text.tokenizer import tokenize as tokenize
from .text.vectorizer import Vectorizer as Vectorizer
from .training.unlabelled import fit_with_unlabelled as fit_with_unlabelled

__version__: str
