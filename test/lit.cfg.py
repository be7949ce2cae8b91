# ruff: noqa: F821 (lit defines `config`)
import glob
import os
import subprocess
import sys

import lit.formats

config.name = "nnc"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["ORT_DISABLE_TELEMETRY"] = "1"
config.substitutions.append(("%python", sys.executable))
config.substitutions.append(
    (
        "%cc",
        "gcc -std=c99 -pedantic -Wall -Wextra -Werror $(nnc config --cflags)"
        " -I%root/test/runtime/Inputs",
    )
)
config.substitutions.append(
    ("%numerical-narrow", "nnc-numerical --reference=false --precision=bf16,fp16 --mixes=1")
)
config.substitutions.append(("%libs", "$(nnc config --libs)"))
config.substitutions.append(("%root", config.source_dir))

if "slow" in lit_config.params:
    config.available_features.add("slow")

# Lets a test have a network or mounts of its own.
if subprocess.call("unshare --map-root-user --net --mount true 2>&-", shell=True) == 0:
    config.available_features.add("namespaces")

if ten := lit_config.params.get("ten"):
    config.available_features.add("ten")
    config.substitutions.insert(0, ("%ten", os.path.abspath(ten)))

if torch := lit_config.params.get("torch"):
    config.available_features.add("torch")
    config.substitutions.append(("%torch", torch))

if models := os.environ.get("NNC_TEST_MODELS"):
    config.available_features.add("models")
    config.substitutions.append(("%models", os.path.abspath(models)))

# Vulkan tests run on lavapipe, and any message from the validation layer kills the process.
# `%swiftshader COMMAND` uses that driver instead, with no optional feature.
config.vulkan_support = os.path.join(config.test_exec_root, "Vulkan", "support")
if config.enable_vulkan:
    config.available_features.add("vulkan")
    (lavapipe,) = glob.glob(f"{config.deps_prefix}/share/vulkan/icd.d/lvp_icd.*.json")
    config.environment |= {
        "LD_LIBRARY_PATH": config.vulkan_support,
        "VK_DRIVER_FILES": lavapipe,
        "VK_LAYER_PATH": config.vulkan_support,
        "VK_LOADER_LAYERS_DISABLE": "~implicit~",
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_VALIDATE_SYNC": "1",
        "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
        "VK_LAYER_REPORT_FLAGS": "error,warn",
        "VK_LAYER_DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK",
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    harness = "nnc-numerical --target=vulkan --reference=false --cpu=host --session-threads=1"
    config.substitutions.append(("%numerical-vulkan", f"{harness} --pack=0,1,4,8"))
    swiftshader = "/usr/lib/chromium/vk_swiftshader_icd.json"
    config.substitutions.append(
        ("%swiftshader", f"env NNC_VULKAN_DISABLE=all VK_DRIVER_FILES={swiftshader}")
    )
    if "slow" in lit_config.params and os.path.exists(swiftshader):
        config.available_features.add("swiftshader")
