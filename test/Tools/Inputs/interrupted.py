"""Kills a compile at its writes, and gives it small disks. Needs a mount namespace of its own."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import onnx

import nnc

EARLIER = sys.argv.pop()
onnx.save(
    onnx.helper.make_model(
        onnx.helper.make_graph(
            [onnx.helper.make_node("Add", ["x", "w"], ["y"])],
            "later",
            [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [8192])],
            [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [8192])],
            [onnx.numpy_helper.from_array(np.arange(8192, dtype=np.float32), "w")],
        ),
        opset_imports=[onnx.helper.make_opsetid("", 18)],
    ),
    LATER := "later.onnx",
)


def read(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@contextlib.contextmanager
def disk(name, kilobytes):
    os.makedirs(name, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "none", name], check=True)
    try:
        yield Path(name).absolute()
    finally:
        subprocess.run(["umount", name], check=True)


def compile_into(folder, model=LATER, scratch=".", prefix=(), suffix="so"):
    command = [*prefix, "nnc", "compile", model, "-o", f"{folder}/model.{suffix}"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def killed_at(call, count, signal):
    return ["strace", "-qq", "-otrace", f"-einject={call}:signal={signal}:when={count}"]


for name, model in {"earlier": EARLIER, "later": LATER}.items():
    os.mkdir(name)
    compile_into(name, model).check_returncode()
BEFORE, AFTER = read("earlier"), read("later")


class InterruptedTest(unittest.TestCase):
    def setUp(self):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("earlier", "out")

    def test_kill_leaves_whole_files(self):
        # Another file system makes the compiler copy its results.
        with disk("scratch", 65536) as scratch:
            for count in itertools.count(1, 3):
                prefix = killed_at("write", count, "KILL")
                result = compile_into("out", scratch=scratch, prefix=prefix)
                for name, contents in read("out").items():
                    self.assertTrue(contents in [*BEFORE.values(), *AFTER.values()], name)
                if result.returncode == 0:
                    break
        self.assertGreater(count, 1)

    def test_interrupt_leaves_nothing(self):
        for count in (1, 4, 8):
            with disk("scratch", 65536) as scratch:
                prefix = killed_at("write", count, "INT")
                self.assertNotEqual(compile_into("out", LATER, scratch, prefix).returncode, 0)
                self.assertTrue(read("out") == BEFORE)
                self.assertEqual([path for path in scratch.rglob("*") if path.is_file()], [])

    def check_full_scratch_disk(self, suffix):
        for kilobytes in (round(4 * 1.25**n) for n in range(40)):
            with disk("scratch", kilobytes) as scratch:
                result = compile_into("out", scratch=scratch, suffix=suffix)
                self.assertIn(result.returncode, (0, 1), result.stderr)
                self.assertEqual(os.listdir(scratch), [])
            if result.returncode == 0:
                break
            self.assertIn("No space left", result.stderr)
            self.assertTrue(read("out") == BEFORE)
        self.assertGreater(kilobytes, 4)

    def test_full_scratch_disk_with_shared_library(self):
        self.check_full_scratch_disk("so")
        self.assertTrue(read("out") == AFTER)

    def test_full_scratch_disk_with_static_library(self):
        self.check_full_scratch_disk("a")

    def test_full_output_disk(self):
        with disk("small", sum(map(len, BEFORE.values())) // 1024 + 32) as folder:
            shutil.copytree("earlier", folder, dirs_exist_ok=True)
            result = compile_into(folder)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, "cannot write '.*model.so': No space left")
            self.assertTrue(read(folder) == BEFORE)

    def test_full_cache(self):
        with disk("small", 16) as cache, mock.patch.dict(os.environ, NNC_CACHE_DIR=str(cache)):
            self.assertRaisesRegex(nnc.CompileError, "No space", nnc.InferenceSession, LATER)
            self.assertEqual(os.listdir(cache), [])

    def test_killed_process_leaves_no_entry(self):
        code = f"import nnc; nnc.InferenceSession({LATER!r})"
        with mock.patch.dict(os.environ, NNC_CACHE_DIR="cache"):
            prefix = killed_at("/^rename", 1, "KILL")
            self.assertNotEqual(subprocess.call([*prefix, sys.executable, "-Bc", code]), 0)
            (draft,) = Path("cache").iterdir()
            self.assertRegex(draft.name, "^draft-")
            os.utime(draft, (0, 0))
            (y,) = nnc.InferenceSession(LATER).run(None, {"x": np.ones(8192, np.float32)})
            np.testing.assert_array_equal(y, np.arange(8192) + 1)
            self.assertFalse(draft.exists())


unittest.main()
