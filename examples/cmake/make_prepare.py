#!/usr/bin/env python3
"""Writes prepare.onnx, which turns RGB rows of any size into the input of shapes.onnx."""

from pathlib import Path

import onnx

MODEL = """
<ir_version: 9, opset_import: ["" : 18]>
prepare (uint8[1, height, width, 3] pixels) => (float[1, 3, 64, 64] picture)
<int64[4] sizes = {1, 3, 64, 64}, float white = {255}>
{
  planes = Transpose <perm = [0, 3, 1, 2]> (pixels)
  levels = Cast <to = 1> (planes)
  resized = Resize <mode = "linear"> (levels, "", "", sizes)
  picture = Div (resized, white)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), Path(__file__).with_name("prepare.onnx"))
