"""Write docs/api.md from the docstrings.

    python scripts/api_reference.py

Signatures are shown without annotations, which would be long and are printed differently by each version of Python.
"""

import inspect
import re
import textwrap
from pathlib import Path

import textnb

PAGE = Path(__file__).parent.parent / "docs/api.md"
WIDTH, CODE_WIDTH = 120, 100
INTRODUCTION = """# API reference

This page describes everything that `import textnb` gives you. `scripts/api_reference.py` makes it from the docstrings,
so `help(textnb.Classifier)` shows the same text. For worked examples, start with
[Classify documents](tutorial.md#the-same-in-python). The examples here assume `from textnb import *`."""

# For each section, its names, and the methods and properties of each that are meant for users.
SECTIONS = {
    "Classifying text": {
        "Classifier": "",
        "BaseClassifier": """fit fit_batches partial_fit learn_batches forget forget_batches merge calibrate
            calibrate_batches predict predict_proba predict_log_proba classify score explain steps telling_words
            summary describe save get_params set_params classes_ class_count_ class_log_prior_ multi_label cut_offs_
            hints""",
        "Predictions": "predicted classes",
        "Explanation": "to_json",
    },
    "Training from files, and model files": {
        "train": "",
        "load": "",
        "updating": "",
        "merge": "",
        "fit_with_unlabelled": "",
        "fit_on_cluster": "",
    },
    "Reading data": {
        "read": "",
        "Corpus": "learning_batches columns is_table is_multi_label",
        "Examples": "",
        "Origin": "",
    },
    "Comparing and measuring": {
        "compare": "",
        "Comparison": "classifier show records report to_json",
        "Result": "worse to_json",
        "Candidate": "",
        "evaluate": "",
        "Evaluation": "report to_json",
        "Measures": "labels confusion mistakes reliability",
    },
    "Labelling a corpus": {
        "sample": "",
        "label": "",
        "label_on_cluster": "",
        "threshold_for": "",
        "audit": "",
        "Audit": "place to_json",
    },
    "Mail": {
        "read_message": "",
        "SpamFilter": "learn forget check evidence expire backup",
        "Cutoffs": "",
        "Sorter": "sort watch undo",
        "Sorting": "",
        "Maildir": "",
        "ImapMailbox": "close",
    },
    "Classifying tables": {
        "TableClassifier": "predict_joint_log_proba types_",
        "MixedNB": "",
        "CategoricalNB": "",
        "GaussianNB": "theta_ var_",
        "AODE": "",
        "TAN": "",
    },
    "Tokens and matrices": {
        "tokenize": "",
        "Vectorizer": "fit fit_transform partial_fit transform get_feature_names_out set_output vocabulary_",
        "MultinomialNB": """fit partial_fit forget merge predict predict_proba predict_log_proba predict_joint_log_proba
            score classes_ class_count_ class_log_prior_ feature_count_ feature_log_prob_""",
        "BinarizedNB": "",
        "BernoulliNB": "",
        "ComplementNB": "",
    },
    "Errors": {"TextnbError": "", "NotFittedError": ""},
}
# Users are handed these, and never make one, so no signature is shown.
RESULTS = {
    *("BaseClassifier", "Predictions", "Explanation", "Origin", "Comparison", "Result", "Evaluation", "Measures"),
    *("Audit", "Sorting", "TextnbError", "NotFittedError"),
}


def page():
    contents = [wrapped(f"- {title}: {', '.join(map(link, names))}") for title, names in SECTIONS.items()]
    blocks = [INTRODUCTION, "\n".join(contents)]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name, members in names.items():
            blocks += entry(name)
            for member in members.split():
                blocks += member_entry(name, member)
    return "\n\n".join(blocks) + "\n"


def entry(name):
    thing = getattr(textnb, name)
    blocks = [f"### {name}"]
    if name not in RESULTS:
        blocks.append(signature(f"textnb.{name}", thing))
    blocks += description(name, thing)
    bases = [base.__name__ for base in getattr(thing, "__mro__", ())[1:] if base.__name__ in textnb.__all__]
    if bases:
        blocks.append(f"It is a subclass of {link(bases[0])}.")
    return blocks


def member_entry(owner, name):
    member = getattr(getattr(textnb, owner), name)
    is_method = inspect.isfunction(member)
    blocks = [f"#### `{owner}.{name}{'()' if is_method else ''}`"]
    if is_method and list(inspect.signature(member).parameters) != ["self"]:
        blocks.append(signature(name, member))
    return blocks + description(f"{owner}.{name}", member)


def signature(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    mentioned = re.findall(r"\w+", inspect.getdoc(function) or "")
    if missing := [parameter.name for parameter in parameters if parameter.name not in mentioned]:
        raise ValueError(f"the docstring of {name} leaves out {', '.join(missing)}")
    call = re.sub(r"<([\w.]+): \d+>", r"\1", f"{name}{inspect.Signature(parameters)}")  # an enum's member by its name
    return f"```text\n{textwrap.fill(call, CODE_WIDTH, subsequent_indent='    ')}\n```"


def description(name, thing):
    """The docstring as Markdown. Its sections have underlined titles, as in NumPy's."""
    docstring = inspect.getdoc(thing)
    if not docstring:
        raise ValueError(f"{name} has no docstring")
    prose, *sections = re.split(r"^(\w+)\n-{3,}\n", docstring, flags=re.MULTILINE)
    blocks = [prose.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Returns":
            blocks.append(wrapped(f"**Returns:** {body}"))
        else:
            blocks += [f"**{title}**", "\n".join(map(bullet, re.split(r"\n(?! )", body.strip())))]
    return blocks


def bullet(item):
    """An item is `name : meaning`, or several names with commas between."""
    names, meaning = item.split(" : ", 1)
    return wrapped(f"- {', '.join(f'`{name}`' for name in names.split(', '))}: {meaning}")


def link(name):
    """Anchors ignore letter case, so GitHub numbers the second of `audit` and `Audit`."""
    alike = [other for names in SECTIONS.values() for other in names if other.lower() == name.lower()]
    suffix = f"-{alike.index(name)}" if name != alike[0] else ""
    return f"[`{name}`](#{name.lower()}{suffix})"


def wrapped(text):
    indent = "  " if text.startswith("- ") else ""
    return textwrap.fill(" ".join(text.split()), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
