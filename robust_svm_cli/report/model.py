"""The report on a fitted model, shared by fit, tune and inspect."""

from dataclasses import asdict
from typing import Any

from robust_svm_cli.io.issues import counted, some_of
from robust_svm_cli.model.decision import class_pairs
from robust_svm_cli.model.model import Model
from robust_svm_cli.report.wording import number, rows_of

_MEASURE_IT = "`robust-svm breakdown` measures what bad rows do to it."
_SETTING_KEYS = ["task", "loss", "kernel", "scale", "class_weight", "landmarks"]
_MODEL_KEYS = ["rows", "nu", "mu", "C", "gamma", "objective", "iterations", "converged", "admissible"]
_MODEL_KEYS += ["certified_rows", "guaranteed_rows"]


def model_json(model: Model) -> dict[str, Any]:
    settings, kernel = model.settings, model.expansion.kernel
    content = {
        **{key: getattr(settings, key) for key in _SETTING_KEYS},
        **{key: getattr(model, key) for key in _MODEL_KEYS},
        **{key: getattr(kernel, key) if kernel.name == "poly" else None for key in ("degree", "coef0")},
        "features": model.schema.width,
        "label": model.schema.label,
        "classes": dict(zip(model.classes, model.class_counts, strict=True)),
        "proba": model.sharpness is not None,
        "support_vectors": len(model.support),
        "dropped": model.dropped_numbers,
        "dropped_by_class": dict(zip(model.classes, model.dropped_counts, strict=True)),
        "guarantee": guarantee(model),
    }
    if len(model.machines) == 1:
        return content | {"margin": model.machines[0].margin, "history": model.machines[0].history}
    pairs = zip(pair_labels(model), model.machines, strict=True)
    return content | {"pairs": [{"classes": labels, **asdict(machine)} for labels, machine in pairs]}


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
    if weighting := [*filter(None, [schema.weight, model.settings.class_weight and "balanced classes"])]:
        facts["Weights"] = " and ".join(weighting)
    ending = "converged" if model.converged else "NOT converged"
    return facts | {
        "Parameters": _parameters(model),
        "Fit": f"{ending} after {counted(model.iterations, 'step')}; objective {model.objective:.6g}; "
        + counted(len(model.support), "support vector"),
        "Dropped": _dropped(model),
        "Guarantee": guarantee(model),
    }


def _kind(model: Model) -> str:
    settings, kernel = model.settings, model.expansion.kernel
    robust = any(machine.mu for machine in model.machines)
    name = ("robust " if robust else "plain ") * settings.kind.trims + settings.kind.title
    shape = f" of degree {kernel.degree} with coef0 {kernel.coef0:g}" if kernel.name == "poly" else ""
    extras = {
        f"{settings.landmarks} landmarks": settings.landmarks,
        f"{len(model.machines):,} pairs of classes": len(model.machines) > 1,
        "unscaled features": not settings.scale,
        "with probabilities": model.sharpness is not None,
    }
    return ", ".join([name, f"{kernel.name} kernel{shape}", *(text for text in extras if extras[text])])


def _per_class(model: Model, counts: list[int]) -> str:
    return some_of(
        [f"{label}: {count:,}" for label, count in zip(model.classes, counts, strict=True) if count]
    )


def _parameters(model: Model) -> str:
    values = {name: getattr(model, name) for name in ("nu", "mu", "C", "gamma")}
    values = {name: value for name, value in values.items() if value is not None}
    text = ", ".join(f"{name} {number(value)}" for name, value in values.items())
    remarks = []
    if chosen := [name for name in values if getattr(model.settings, name) is None]:
        remarks.append(("" if len(chosen) == len(values) else f"{' and '.join(chosen)} ") + "chosen for you")
    if len({(machine.nu, machine.mu) for machine in model.machines}) > 1:
        remarks.append("nu and mu are medians over the pairs")
    return text + (f" ({'; '.join(remarks)})" if remarks else "")


def _dropped(model: Model) -> str:
    if not len(model.dropped):
        return "no rows"
    text = rows_of(len(model.dropped), model.rows)
    text += " in most of their pairs" if len(model.machines) > 1 else ""
    text += f"; {_per_class(model, model.dropped_counts)}" if model.classes else ""
    return f"{text}. Not all need be wrong: `robust-svm outliers` lists the doubtful ones."


def guarantee(model: Model) -> str:
    settings, certified, guaranteed = model.settings, model.certified_rows, model.guaranteed_rows
    if certified is None or guaranteed is None:
        return f"Nothing is proven for --loss {settings.loss}. {_MEASURE_IT}"
    if settings.kind.target == "none" and settings.bounded:
        return (
            "A one-class model with the rbf kernel stays bounded whatever the rows are, so the breakdown "
            f"point says nothing about it. {_MEASURE_IT}"
        )
    text = "the model is not certified to survive even one bad row."
    if guaranteed:
        text = f"the model stays bounded with up to {rows_of(guaranteed, model.rows)} replaced by anything."
    if model.admissible:
        text = text.capitalize()
    else:
        text = (
            "This nu and mu lie outside the admissible region, so a breakdown point of mu is not promised. "
            f"{'Still,' if guaranteed else 'Indeed,'} {text}"
        )
    if guaranteed < certified:
        estimated = ["scaling"] * settings.scale + ["gamma"] * (settings.gamma is None and bool(model.gamma))
        text += (
            f" The certificate itself is {counted(certified, 'row')}, but the {' and '.join(estimated)} "
            "estimated from the data could give way sooner."
        )
    return text
