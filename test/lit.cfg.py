# ruff: noqa: F821 (lit defines `config`)
import os
import sys

import lit.formats

config.name = "nnc"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["ORT_DISABLE_TELEMETRY"] = "1"
config.substitutions.append(("%python", sys.executable))
config.substitutions.append(("%root", config.source_dir))

if models := os.environ.get("NNC_TEST_MODELS"):
    config.available_features.add("models")
    config.substitutions.append(("%models", os.path.abspath(models)))
