"""Runs each line of the manual's shell blocks: run_commands.py ROOT BUILD [--slow].

The current folder is a copy of examples/shapes, and gains the other files that the pages name.
A block that is not run here must match a row of ELSEWHERE.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx

ROOT, BUILD = map(Path, sys.argv[1:3])
ELSEWHERE = {
    r"apt-get": "it installs packages as root",
    r"scripts/(demo|test|lint)\b": ".ci/run runs it",
    r"scripts/package|pip install|tar -xf": "scripts/test-packages runs it",
    r"\./export\.py": "Tools/example-huggingface.test runs it, with -Dtorch",
    r"bench/\w+\.py": "Docs/benchmarks.test runs it, with -Dslow",
    r"scripts/(fuzz|conformance)": "it is a long suite of its own",
}
if "--slow" not in sys.argv or not shutil.which("aarch64-linux-gnu-g++"):
    ELSEWHERE["aarch64-linux-gnu-gcc"] = "it needs -Dslow and a cross compiler"


def write_files():
    model = onnx.load("shapes.onnx")
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    convolutions[0].name, convolutions[-1].name = "Conv_7", "/head/Conv"
    model.graph.input[0].name = model.graph.node[0].input[0] = "x"
    onnx.save(model, "model.onnx")
    shutil.copy("star.png", "photo.png")
    Path("app.c").write_text('#include "model.h"\nint main(void) { return !model_model(); }\n')
    Path("build").symlink_to(BUILD)
    shutil.copytree(ROOT / "runtime", "runtime")
    generator = ROOT / "test/Numerical/Inputs/random_graphs.py"
    subprocess.run([sys.executable, generator, "17", "1", "cases"], check=True)


write_files()
skipped = 0
for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "bench/README.md"]:
    for block in re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        commands = re.sub(r"^\$ ", "", block, flags=re.M)
        if reasons := [why for pattern, why in ELSEWHERE.items() if re.search(pattern, commands)]:
            print(f"{page.name}: skipped '{commands.splitlines()[0]}': {reasons[0]}", flush=True)
            skipped += 1
        elif subprocess.call(["bash", "-exc", commands]):
            sys.exit(f"{page.name}: a command failed")
print(f"{skipped} blocks skipped")
