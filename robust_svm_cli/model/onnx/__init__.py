"""A model as an ONNX graph, from the user's columns to the prediction. It mirrors the code that predicts."""

from robust_svm_cli.errors import InputError

try:
    import onnx  # noqa: F401
except ImportError as error:
    raise InputError("Exporting needs ONNX. Install it with: pip install 'robust-svm[onnx]'") from error
