"""Tests of the Python package, run in a folder that samples.py has filled."""

import os
import pickle
import shutil
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from signal import alarm
from unittest import mock

import numpy as np
import onnx
from numpy.testing import assert_array_equal

import nnc
import nnc.backend

SIGNAL = np.load("signal.npy")


def run_one(session, **feed):
    (output,) = session.run(None, feed)
    return output


class SessionTest(unittest.TestCase):
    def test_describes_tensors(self):
        session = nnc.InferenceSession("scale.onnx", dim={"batch": 2})
        signal, gain = session.get_inputs()
        self.assertEqual((signal.name, signal.shape), ("signal", [2, "length"]))
        self.assertEqual((gain.shape, gain.type), ([], "tensor(float)"))
        self.assertEqual([output.name for output in session.get_outputs()], ["scaled"])

    def test_takes_any_layout_and_float_type(self):
        session = nnc.InferenceSession(Path("double.onnx").read_bytes())
        for signal in (SIGNAL, np.asfortranarray(SIGNAL), SIGNAL.astype(">f8"), SIGNAL.tolist()):
            assert_array_equal(session.run(["twice"], {"signal": signal})[0], 2 * SIGNAL)

    def test_outputs_outlive_later_runs(self):
        session = nnc.InferenceSession("scale.onnx")
        signals = [np.ones((1, length), np.float32) for length in (3, 500, 0, 2)]
        outputs = [run_one(session, signal=signal, gain=signal.size) for signal in signals]
        for signal, output in zip(signals, outputs, strict=True):
            assert_array_equal(output, signal * np.float32(signal.size), strict=True)

    def test_names_bad_input(self):
        session = nnc.InferenceSession("lookup.onnx")
        ids = np.array([2, 0], np.int32)
        for feed, message in [
            ({"idz": ids}, "did you mean 'ids'"),
            ({}, "missing"),
            ({"ids": ids[:1]}, "input 'ids'"),
            ({"ids": ids[0]}, "rank 0"),
            ({"ids": ids + 1}, "index"),
        ]:
            self.assertRaisesRegex(ValueError, message, session.run, None, feed)
        self.assertRaisesRegex(TypeError, "int64", run_one, session, ids=ids.astype(np.int64))
        self.assertRaisesRegex(ValueError, "no output", session.run, ["other"], {"ids": ids})
        assert_array_equal(run_one(session, ids=ids), [30, 10])

    def test_converts_no_list_with_a_loss(self):
        lookup, scale = nnc.InferenceSession("lookup.onnx"), nnc.InferenceSession("scale.onnx")
        self.assertRaisesRegex(TypeError, "input 'ids'", run_one, lookup, ids=[1.9, 0])
        self.assertRaisesRegex(OverflowError, "input 'ids'", run_one, lookup, ids=[2**32, 0])
        self.assertRaisesRegex(ValueError, "input 'ids'", run_one, lookup, ids=[[1], 0])
        self.assertRaisesRegex(TypeError, "input 'gain'", run_one, scale, signal=SIGNAL, gain=None)

    def test_takes_arrays_and_open_extents_as_options(self):
        options = {"image": {"image": "rgb"}, "mean": np.array([0, 0.5, 1])}
        session = nnc.InferenceSession("planar.onnx", shape={"image": (1, 3, None, 1)}, **options)
        planes = run_one(session, image=np.zeros((1, 2, 1, 3), np.uint8))
        np.testing.assert_allclose(planes[0, :, 0, 0], [0, -0.5, -1], atol=1e-6)

    def test_refuses_a_damaged_library(self):
        whole = nnc.compile("double.onnx", "whole.so").read_bytes()
        Path("cut.so").write_bytes(whole[: len(whole) // 4])
        self.assertRaisesRegex(OSError, "cut off", nnc.load, "cut.so")
        self.assertRaisesRegex(OSError, "not a shared library", nnc.load, "double.onnx")

    def test_survives_a_fork(self):
        session = nnc.InferenceSession("scale.onnx", threads=2)
        ones = np.ones((1000, 1000), np.float32)
        run_one(session, signal=ones, gain=2)
        time.sleep(0.1)  # Until the helper sleeps.
        if (child := os.fork()) == 0:
            alarm(60)
            right = (run_one(session, signal=ones, gain=3) == 3).all()
            del session
            os._exit(0 if right else 1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_serves_several_threads(self):
        session = nnc.InferenceSession("scale.onnx", threads=2)

        def work(gain):
            signal = np.ones((gain, 1000), np.float32)
            return (run_one(session, signal=signal, gain=gain) == gain).all()

        with ThreadPoolExecutor(8) as pool:
            self.assertTrue(all(pool.map(work, range(1, 400))))

    def test_loads_the_present_version_of_a_file(self):
        def load(gain):
            return nnc.load(nnc.compile("scale.onnx", "bound.so", bind={"gain": gain}))

        sessions = {gain: load(gain) for gain in (2, 3)}
        os.remove("bound.so")
        for gain, session in sessions.items():
            for copy in (session, pickle.loads(pickle.dumps(session))):
                assert_array_equal(run_one(copy, signal=SIGNAL), gain * SIGNAL)

    def test_backend_binds_structural_inputs(self):
        (total,) = nnc.backend.run_model(onnx.load("sum.onnx"), [SIGNAL, np.array([0])])
        assert_array_equal(total, [3, 5, 7])


class CacheTest(unittest.TestCase):
    def setUp(self):
        self.cache = Path(os.environ["NNC_CACHE_DIR"])
        shutil.rmtree(self.cache, ignore_errors=True)

    def test_compiles_once(self):
        nnc.InferenceSession("double.onnx")
        with mock.patch("subprocess.run", side_effect=AssertionError):
            nnc.InferenceSession("double.onnx")
            self.assertRaises(AssertionError, nnc.InferenceSession, "double.onnx", pack=4)

    def test_sees_changed_external_weights(self):
        for table in (np.float32([1, 2, 3]), np.float32([4, 5, 6])):
            model = onnx.load("lookup.onnx")
            model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(table, "table"))
            Path("my $table").unlink(missing_ok=True)
            onnx.save(
                model,
                "external.onnx",
                save_as_external_data=True,
                location="my $table",
                size_threshold=0,
            )
            rows = run_one(nnc.InferenceSession("external.onnx"), ids=[0, 2])
            assert_array_equal(rows, table[[0, 2]])

    def test_replaces_deleted_files(self):
        for lost in ("model.so", "sources.json"):
            nnc.InferenceSession("double.onnx")
            next(self.cache.glob(f"*/{lost}")).unlink()
        assert_array_equal(run_one(nnc.InferenceSession("double.onnx"), signal=SIGNAL), 2 * SIGNAL)

    def test_failure_leaves_no_entry(self):
        with self.assertRaisesRegex(nnc.CompileError, "did you mean 'length'"):
            nnc.InferenceSession("scale.onnx", dim={"lenght": 1})
        self.assertRaisesRegex(TypeError, "precison", nnc.compile, "a", "b", precison="fp16")
        self.assertEqual(list(self.cache.iterdir()), [])

    def test_processes_may_race(self):
        command = [sys.executable, "-c", "import nnc; nnc.InferenceSession('double.onnx')"]
        racers = [subprocess.Popen(command) for _ in range(4)]
        self.assertEqual([racer.wait() for racer in racers], [0] * 4)
        self.assertEqual(len(list(self.cache.glob("*/model.so"))), 1)


unittest.main()
