"""Writes cases with branches, loops, sequences and optionals: control_flow.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
from cases import write_case
from onnx import parser

# Each takes a matrix `x` of n rows and a number `k`.
MODELS = {
    "branch": """(float[?, ?] y) {
        two = Constant<value_int = 2>()
        large = Greater(k, two)
        y = If(large) <
            then_branch = a () => (float[?, ?] r) { r = Concat<axis = 0>(x, x) },
            else_branch = b () => (float[?, ?] r) { t = Transpose(x) r = MatMul(t, x) }>
    }""",
    "swap": """(float[?, 13] p, float[?, 13] q, float[?, ?, 13] all) {
        other = Tanh(x)
        p, q, all = Loop(k, yes, x, other) <body = b
            (int64 i, bool c, float[?, 13] u, float[?, 13] v)
            => (bool d, float[?, 13] a, float[?, 13] b, float[?, 13] s) {
                d = Identity(c) a = Identity(v) b = Identity(u) s = Add(u, x)
            }>
    }""",
    "feed-each-other": """(float[?, 13] p, float[?, 13] q) {
        p, q = Loop(k, yes, x, x) <body = b
            (int64 i, bool c, float[?, 13] u, float[?, 13] v)
            => (bool d, float[?, 13] a, float[?, 13] b) {
                d = Identity(c) a = Add(u, v) b = Sub(u, x)
            }>
    }""",
    "read-while-writing": """(float[13, 13] p) {
        t = Transpose(x)
        square = MatMul(t, x)
        p = Loop(k, yes, square) <body = b (int64 i, bool c, float[13, 13] u)
            => (bool d, float[13, 13] a) {
                d = Identity(c) m = MatMul(u, square) w = Transpose(m) a = Softsign(w)
            }>
    }""",
    "grow": """(float[?, 13] p, float[?, 1, 13] sums) {
        p, sums = Loop(k, yes, x) <body = b (int64 i, bool c, float[?, 13] u)
            => (bool d, float[?, 13] a, float[1, 13] s) {
                d = Identity(c) s = ReduceMax<axes = [0]>(u) h = Add(s, s)
                a = Concat<axis = 0>(h, u)
            }>
    }""",
    "stop-early": """(float[?, 13] p, float[?, ?, 13] all) {
        limit = Constant<value_int = 50>()
        p, all = Loop(limit, yes, x) <body = b (int64 i, bool c, float[?, 13] u)
            => (bool d, float[?, 13] a, float[?, 13] s) {
                a = Add(u, u) s = Neg(u) top = ReduceMax<keepdims = 0>(a)
                bound = Constant<value_float = 100.0>() d = Less(top, bound)
            }>
    }""",
    "nested": """(float[?, 13] p) {
        p = Loop(k, yes, x) <body = outer (int64 i, bool c, float[?, 13] u)
            => (bool d, float[?, 13] a) {
                d = Identity(c)
                a = Loop(i, yes, u) <body = inner (int64 j, bool e, float[?, 13] v)
                    => (bool f, float[?, 13] b) {
                        f = Identity(e) one = Constant<value_int = 1>() late = Greater(j, one)
                        b = If(late) <
                            then_branch = g () => (float[?, 13] r) { r = Add(v, u) },
                            else_branch = h () => (float[?, 13] r) { r = Sub(x, v) }>
                    }>
            }>
    }""",
    "scan": """(float[13] last, float[?, 13] all) {
        first = ReduceMin<axes = [0], keepdims = 0>(x)
        last, all = Scan(first, x) <num_scan_inputs = 1, scan_output_directions = [1],
            body = b (float[13] u, float[13] row) => (float[13] a, float[13] s) {
                m = Mul(u, row) a = Cos(m) s = Add(a, u)
            }>
    }""",
    "sequence-map": """(float[?, 13] p, float[?, 13] q) {
        t = Tanh(x) longer = Concat<axis = 0>(x, t)
        us = SequenceConstruct(x, longer, t) vs = SequenceConstruct(t, longer, x)
        row = ReduceMax<axes = [0]>(x)
        sums, tops = SequenceMap(us, vs, row) <body = b
            (float[?, 13] u, float[?, 13] v, float[1, 13] w) => (float[?, 13] s, float[1, 13] m) {
                e = Mul(u, w) s = Sub(e, v) m = ReduceMin<axes = [0]>(s)
            }>
        p = ConcatFromSequence<axis = 0>(sums)
        three = Constant<value_int = 3>() at = Mod(k, three) q = SequenceAt(tops, at)
    }""",
    "optional": """(float[?, 13] p, bool full, bool empty) {
        some = Optional(x)
        none = Optional<type = float[13]>()
        full = OptionalHasElement(some) empty = OptionalHasElement(none)
        p = If(empty) <
            then_branch = a () => (float[?, 13] r) { u = OptionalGetElement(none) r = Add(x, u) },
            else_branch = b () => (float[?, 13] r) { u = OptionalGetElement(some) r = Neg(u) }>
    }""",
}

random = np.random.default_rng(0)
for name, text in MODELS.items():
    results, body = text.split("{", 1)
    model = parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 17]> main (float[n, 13] x, int64 k) => '
        f"{results} <bool yes = {{1}}> {{ {body}"
    )
    runs = [
        {"x": random.standard_normal((rows, 13), np.float32), "k": np.array(count)}
        for rows, count in [(5, 3), (5, 1), (1, 6), (20, 2)]
    ]
    write_case(Path(sys.argv[1], name), model, runs)
