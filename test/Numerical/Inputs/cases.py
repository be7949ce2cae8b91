"""Writes a case for the harness: a model, inputs, and ONNX Runtime's outputs."""

import json
from pathlib import Path

import numpy as np
import onnxruntime as ort

ort.set_default_logger_severity(4)


def open_session(model, optimised=False):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _outputs(session, runs, feedback):
    names = [output.name for output in session.get_outputs()]
    state = {}
    for inputs in runs:
        outputs = session.run(None, state | inputs)
        state = {to: outputs[names.index(source)] for source, to in feedback.items()}
        yield outputs


def _tolerance(plain, optimised):
    """Three times what ONNX Runtime's own optimisations change."""
    plain, optimised = plain.astype(np.float64), optimised.astype(np.float64)
    return float(3 * np.linalg.norm(plain - optimised) / (np.linalg.norm(plain) + 1e-30))


def write_case(folder, model, runs, feedback=None, tolerance=0):
    """`runs` are inputs by name; `feedback` maps outputs to the next run's inputs.

    A `model` given as a path is a trained one, which is deep enough to need a tolerance of
    its own. A made one is held to that of its output type, or to `tolerance`, which for
    integers counts steps.
    """
    folder, feedback = Path(folder), feedback or {}
    folder.mkdir(parents=True, exist_ok=True)
    is_trained = isinstance(model, Path)
    path = model if is_trained else folder / "model.onnx"
    if not is_trained:
        path.write_bytes(model.SerializeToString())

    expected = list(_outputs(open_session(path), runs, feedback))
    if is_trained:
        optimised = _outputs(open_session(path, optimised=True), runs, feedback)
        pairs = zip(expected, optimised, strict=True)
        tolerances = [list(map(_tolerance, *pair)) for pair in pairs]
    else:
        tolerances = [[tolerance or 2e-3 * (y.dtype == np.float16) for y in ys] for ys in expected]
    save_case(folder, path, runs, expected, tolerances, feedback)


def save_case(folder, path, runs, expected, tolerances, feedback):
    files = []

    def save(array):
        files.append(f"{len(files)}.npy")
        np.save(folder / files[-1], array)
        return files[-1]

    entries = [
        {
            "inputs": {name: save(value) for name, value in inputs.items()},
            "outputs": [save(value) for value in outputs],
            "tolerances": tolerance,
        }
        for inputs, outputs, tolerance in zip(runs, expected, tolerances, strict=True)
    ]
    description = {"model": str(path.resolve()), "feedback": feedback, "runs": entries}
    (folder / "case.json").write_text(json.dumps(description))
