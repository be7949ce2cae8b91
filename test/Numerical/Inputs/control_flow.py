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
    "append": """(float[?, ?, 13] p, float[?, ?] q, int64 count, float[?, ?] r) {
        empty = SequenceEmpty()
        all, last, unused = Loop(k, yes, empty, x, empty) <body = b
            (int64 i, bool c, s, float[?, 13] u, t) => (bool d, longer, float[?, 13] a, same) {
                d = Identity(c) a = Sin(u) longer = SequenceInsert(s, a) same = Identity(t)
            }>
        p = ConcatFromSequence<axis = 1, new_axis = 1>(all)
        q = ConcatFromSequence<axis = -1>(all)
        count = SequenceLength(all)
        one = SequenceInsert(unused, last) r = ConcatFromSequence<axis = 0>(one)
    }""",
    "append-sometimes": """(float[?, 13] p) {
        empty = SequenceEmpty()
        two = Constant<value_int = 2>()
        zero = Constant<value_int = 0>()
        all = Loop(k, yes, empty) <body = outer (int64 i, bool c, s) => (bool d, t) {
            d = Identity(c) more = Add(i, two)
            t = Loop(more, yes, s) <body = inner (int64 j, bool e, u) => (bool f, v) {
                f = Identity(e) rest = Mod(j, two) even = Equal(rest, zero)
                v = If(even) <
                    then_branch = a () => (w) {
                        size = SequenceLength(u) scale = Cast<to = 1>(size)
                        item = Add(x, scale) w = SequenceInsert(u, item, zero)
                    },
                    else_branch = b () => (w) { w = Identity(u) }>
            }>
        }>
        p = ConcatFromSequence<axis = 0>(all)
    }""",
    "queue-until": """(float[?, ?, 13] p) {
        other = Neg(x)
        first = SequenceConstruct(x, other)
        limit = Constant<value_int = 9>()
        all = Loop(limit, yes, first) <body = b (int64 i, bool c, s) => (bool d, t) {
            zero = Constant<value_int = 0>() end = Constant<value_int = -1>()
            u = SequenceAt(s, zero) v = SequenceAt(s, end) w = Sub(u, v)
            longer = SequenceInsert(s, w) t = SequenceErase(longer, zero) d = Less(i, k)
        }>
        p = ConcatFromSequence<axis = 0, new_axis = 1>(all)
    }""",
    "split-open": """(float[?, 13] last, float[?, 13] joined, float[13, ?] p, float[?, ?] q) {
        end = Constant<value_int = -1>()
        chunks = SplitToSequence(x, k)
        last = SequenceAt(chunks, end) joined = ConcatFromSequence<axis = 0>(chunks)
        columns = SplitToSequence<axis = 1>(x, k) q = SequenceAt(columns, end)
        rows = SplitToSequence<keepdims = 0>(x)
        mapped = SequenceMap(rows) <body = b (float[13] u) => (float[13] v) { v = Softmax(u) }>
        p = ConcatFromSequence<axis = 1, new_axis = 1>(mapped)
    }""",
    "open-lists": """(float[?, ?] p, float[?, ?] q, float[?, ?] r, float[?, ?] s, float[?, ?] t) {
        table = Constant<value_ints = [1, 0, 2, 1, 3, 2, 1, 4, 2, 3, 1, 2]>()
        one = Constant<value_ints = [1]>() three = Constant<value_ints = [3]>()
        at = Reshape(k, one) at1 = Add(at, one) at2 = Add(at1, one) at4 = Add(at1, three)
        single = Slice(table, at, at1) pair = Slice(table, at, at2) four = Slice(table, at, at4)
        far = Add(single, three) ends = Add(pair, three) sizes = Add(pair, one)
        p = Slice(x, single, far) q = Slice(x, pair, ends, "", sizes)
        tiled = Tile(x, sizes) r = Pad(tiled, four)
        s = Slice(x, single, far, one)
        thirteen = Constant<value_ints = [13]>() rest = Sub(thirteen, single)
        parts = Concat<axis = 0>(single, rest) t, v = Split<axis = 1>(x, parts)
    }""",
    "dequantise-in-branches": """(float[?, ?] y) {
        two = Constant<value_int = 2>() large = Greater(k, two)
        fine = Constant<value_float = 0.03>() coarse = Constant<value_float = 0.5>()
        bytes = QuantizeLinear(x, fine)
        u = If(large) <
            then_branch = a () => (float[?, 13] r) { r = DequantizeLinear(bytes, fine) },
            else_branch = b () => (float[?, 13] r) { r = DequantizeLinear(bytes, coarse) }>
        w = Constant<value = int8[13, 1] {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}>()
        v = DequantizeLinear(w, fine) y = MatMul(u, v)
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
