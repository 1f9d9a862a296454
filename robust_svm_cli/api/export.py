"""How can the model predict outside Python?"""

from typing import Any

from robust_svm_cli.api.shared.inputs import is_path, model_of
from robust_svm_cli.api.shared.messages import in_python_terms
from robust_svm_cli.io.output import FilePath, atomic_output, check_kind
from robust_svm_cli.io.output_kinds import ONNX


def write_onnx(model: Any, path: FilePath) -> dict[str, dict[str, str]]:
    """Write a Model, and give the type and shape of each of the graph's inputs and outputs."""
    from robust_svm_cli.model.onnx.graph import described
    from robust_svm_cli.model.onnx.prediction import to_onnx

    check_kind(path, ONNX)
    exported = to_onnx(model)
    with atomic_output(path) as file:
        file.write(exported.SerializeToString())
    return {"inputs": described(exported.graph.input), "outputs": described(exported.graph.output)}


def export(model: Any, path: FilePath) -> dict[str, dict[str, str]]:
    """Write a fitted estimator, or the model file at this path, as ONNX. Needs the extra `onnx`.

    Returns the type and shape of each of the graph's `inputs` and `outputs`, by name.
    """
    with in_python_terms(()):
        if not is_path(model):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(model)
            if not hasattr(model, "model_"):
                raise TypeError(
                    f"export takes an estimator of robust-svm or a path, not a {type(model).__name__}."
                )
        return write_onnx(model_of(model), path)
