#!/usr/bin/env python3
"""Writes lowpass.onnx, a filter that takes audio by the frame and carries its history as state."""

from pathlib import Path

import numpy as np
import onnx

MODEL = """
<ir_version: 9, opset_import: ["" : 18]>
lowpass (float[1, 1, 160] frame, float[1, 1, 62] history)
     => (float[1, 1, 160] filtered, float[1, 1, 62] next_history)
<int64[1] start = {160}, int64[1] end = {222}, int64[1] time = {2}>
{
  samples = Concat <axis = 2> (history, frame)
  filtered = Conv (samples, taps)
  next_history = Slice (samples, start, end, time)
}
"""
# 1 kHz at 16,000 samples a second.
CUTOFF = 1 / 16

taps = np.sinc(2 * CUTOFF * np.arange(-31, 32)) * np.hamming(63)
weights = (taps / taps.sum()).astype(np.float32).reshape(1, 1, -1)
model = onnx.parser.parse_model(MODEL)
model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "taps"))
onnx.save(model, Path(__file__).with_name("lowpass.onnx"))
