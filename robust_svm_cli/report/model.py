"""The report on a fitted model, shared by fit, tune and inspect."""

from typing import Any

from robust_svm_cli.io.issues import counted, some_of
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.wording import metric_title, number, percent, rows_of

_MEASURE_IT = "`robust-svm breakdown` measures what bad rows do to it."
_SETTING_KEYS = ["task", "loss", "kernel", "scale", "class_weight", "landmarks", "contamination"]
_MODEL_KEYS = ["rows", "nu", "mu", "C", "gamma", "objective", "iterations", "converged", "admissible"]
_MODEL_KEYS += ["certified_rows", "guaranteed_rows", "validation", "balanced", "threshold", "shards", "rough"]


def model_json(model: Model) -> dict[str, Any]:
    settings, kernel = model.settings, model.expansion.kernel
    content = {
        **{key: getattr(settings, key) for key in _SETTING_KEYS},
        **{key: getattr(model, key) for key in _MODEL_KEYS},
        **{key: getattr(kernel, key) if kernel.name == "poly" else None for key in ("degree", "coef0")},
        "features": model.schema.width,
        "label": model.schema.label,
        "classes": dict(zip(model.classes, model.class_counts, strict=True)),
        "positive": model.classes[model.positive] if len(model.classes) == 2 else settings.positive,
        "proba": model.has_probabilities,
        "support_vectors": len(model.support),
        "dropped": model.dropped_numbers,
        "dropped_by_class": dict(zip(model.classes, model.dropped_counts, strict=True)),
        "guarantee": guarantee(model),
    }
    if len(model.machines) == 1:
        return content | {key: model.machines.record(0)[key] for key in ("margin", "history")}
    pairs = enumerate(pair_labels(model))
    return content | {"pairs": [{"classes": labels, **model.machines.record(at)} for at, labels in pairs]}


def pair_labels(model: Model) -> list[tuple[str, str]]:
    return [(model.classes[a], model.classes[b]) for a, b in class_pairs(len(model.classes))]


def model_facts(model: Model) -> dict[str, str]:
    schema, features = model.schema, counted(model.schema.width, "feature")
    facts = {"Model": _kind(model), "Data": f"{counted(model.rows, 'row')}, {features}"}
    if schema.columns:
        facts["Columns"] = some_of([column.name for column in schema.columns], 8)
    if schema.label is not None and model.settings.kind.target != "none":
        facts["Label"] = schema.label
    if model.classes:
        facts["Classes"] = _per_class(model, model.class_counts)
    facts |= {
        "Weights": _weights(model),
        "Parameters": _parameters(model),
        "Predicts": _decision_rule(model),
        "Validation": validation(model),
        "Set aside": set_aside(model),
        "Dropped": _dropped(model),
        "Guarantee": guarantee(model),
    }
    return {title: text for title, text in facts.items() if text}


def _kind(model: Model) -> str:
    settings, kernel = model.settings, model.expansion.kernel
    robust = model.machines.mu is not None and model.machines.mu.any()
    name = settings.kind.title
    if settings.kind.trims:
        name = f"{'robust' if robust else 'plain'} {name}"
    shape = f" of degree {kernel.degree} with coef0 {kernel.coef0:g}" if kernel.name == "poly" else ""
    extras = {
        f"{settings.landmarks} landmarks": settings.landmarks,
        f"{len(model.machines):,} pairs of classes": len(model.machines) > 1,
        "unscaled features": not settings.scale,
        f"the mean of {model.shards} shards of the rows": model.shards > 1,
        "approximate (--exact gives the exact fit)": model.rough,
        "weighted columns": bool(model.scaling.weights or model.scaling.pieces),
        "with probabilities": model.has_probabilities,
    }
    return ", ".join([name, f"{kernel.name} kernel{shape}", *(text for text in extras if extras[text])])


def _per_class(model: Model, counts: list[int]) -> str:
    return some_of(
        [f"{label}: {count:,}" for label, count in zip(model.classes, counts, strict=True) if count]
    )


def _weights(model: Model) -> str:
    given = model.settings.class_weight
    classes = (
        "equal for all classes" if given else "equal for all classes while fitting" if model.balanced else ""
    )
    if isinstance(given, tuple):
        classes = some_of(
            [f"{label}: {factor:g}" for label, factor in zip(model.classes, given, strict=True)]
        )
    return "; ".join(filter(None, [model.schema.weight, classes]))


def _decision_rule(model: Model) -> str:
    settings = model.settings
    if model.threshold is not None:
        rule = f"{model.classes[model.positive]} where its probability is above {number(model.threshold)}"
        if (found := model.validation) and found.recall is not None:
            rule += (
                f"; on held-out rows, recall {number(found.recall)} and precision {number(found.precision)}"
            )
        return rule
    if settings.contamination is not None:
        return f"outlier for about {percent(settings.contamination)} of the training rows"
    return ""


def validation(model: Model) -> str:
    if (found := model.validation) is None:
        return ""
    verdict = "guessing gives" if found.beats_guessing else "NO BETTER than guessing, which gives"
    return (
        f"{metric_title(found.metric)} {number(found.score)} on held-out rows ({found.scheme}); "
        f"{verdict} {number(found.baseline)}"
    ) + (
        f". On rows like those in training it is {number(found.familiar_score)}"
        if found.familiar_score
        else ""
    )


def set_aside(model: Model) -> str:
    if (found := model.validation) is None or found.set_aside is None:
        return ""
    if not (found.set_aside and found.set_aside_share is not None):
        return "no targets"
    return (
        f"{counted(found.set_aside, 'held-out target')}, with {percent(found.set_aside_share)} of their "
        f"total, that the other rows cannot explain. With them R^2 is {number(found.score_with_wild)}. "
        "Predictions leave such targets out; to keep them, give --mu 0."
    )


def _parameters(model: Model) -> str:
    values = {name: getattr(model, name) for name in ("nu", "mu", "C", "gamma")}
    values = {name: value for name, value in values.items() if value is not None}
    text = ", ".join(f"{name} {number(value)}" for name, value in values.items())
    remarks = []
    if chosen := [name for name in values if getattr(model.settings, name) is None]:
        remarks.append(("" if len(chosen) == len(values) else f"{' and '.join(chosen)} ") + "chosen for you")
    if any(own is not None and own.min() < own.max() for own in (model.machines.nu, model.machines.mu)):
        remarks.append("nu and mu are medians over the pairs")
    if model.admissible is False:
        remarks.append("outside the admissible region")
    return text + (f" ({'; '.join(remarks)})" if remarks else "")


def _dropped(model: Model) -> str:
    if not len(model.dropped):
        return "no rows"
    text = rows_of(len(model.dropped), model.rows)
    text += " in most of their pairs" if len(model.machines) > 1 else ""
    text += f"; {_per_class(model, model.dropped_counts)}" if model.classes else ""
    return f"{text}. Not all need be wrong: `robust-svm outliers` lists the doubtful ones."


def guarantee(model: Model) -> str:
    """A count and never a percentage, which readers would take for an accuracy."""
    settings, rows = model.settings, model.guaranteed_rows
    if rows is None:
        return f"Nothing is proven for the {settings.kind.title}. {_MEASURE_IT}"
    if settings.kind.target == "none" and settings.bounded:
        return f"With this kernel one-class scores are always bounded, which says nothing. {_MEASURE_IT}"
    if not rows:
        return f"The model is not certified to survive even one bad row. {_MEASURE_IT}"
    can_collapse = settings.kind.target != "number" and (settings.nu, settings.mu) != (None, None)
    return (
        f"Scores stay bounded with up to {counted(rows, 'row')} of the {model.rows:,} replaced by anything. "
        "That limits the damage, and is no promise of accuracy."
    ) + (" With a given nu or mu, fewer can collapse the fit, which is then refused." if can_collapse else "")
