"""Reading .npy and ONNX tensor files, and writing .npy."""

import unittest

from formats import DTYPES, npy, npy_with_header, pack, tensor_proto
from harness import CommandTest

SIX = [0, 1, 2, 3, 4, 5]


class TensorFiles(CommandTest):
    def test_every_dtype_comes_back_as_itself(self):
        for dtype in DTYPES:
            values = [1, 0, 1] if dtype == "bool" else [0, 100, 127]
            files = [npy(dtype, [3], values, order) for order in "<>"]
            for data in [*files, tensor_proto(dtype, [3], values)]:
                self.assertEqual(self.read_back(data, dtype=dtype), (dtype, [3], values))

    def test_every_version(self):
        for version in (1, 2, 3):
            self.assertEqual(self.read_back(npy("f32", [6], SIX, version=version))[2], SIX)
        self.assert_refuses(npy("f32", [6], SIX, version=4), "version 4")

    def test_fortran_order(self):
        stored = [i * 12 + j * 4 + k for k in range(4) for j in range(3) for i in range(2)]
        data = npy("f32", [2, 3, 4], stored, order=">", fortran=True)
        self.assertEqual(self.read_back(data), ("f32", [2, 3, 4], list(range(24))))

    def test_rank_0_and_empty_arrays(self):
        self.assertEqual(self.read_back(npy("f32", [], [7])), ("f32", [], [7]))
        self.assertEqual(self.read_back(npy("f32", [2, 0], [])), ("f32", [2, 0], []))

    def test_headers_of_other_writers(self):
        header = '{"shape":(2L,3L),"fortran_order":False,"descr":"=f4"}   '
        data = npy_with_header(header, pack("f32", SIX))
        self.assertEqual(self.read_back(data), ("f32", [2, 3], SIX))

    def test_numpys_default_dtypes_are_narrowed(self):
        self.assertEqual(self.read_back(npy("f64", [2], [0.5, -3])), ("f32", [2], [0.5, -3]))
        extremes = [-(2**31), 2**31 - 1]
        data = npy("i64", [2], extremes)
        self.assertEqual(self.read_back(data, dtype="i32"), ("i32", [2], extremes))

    def test_numpys_default_dtypes_become_any_other_that_holds_their_values(self):
        for source, target in [("i64", "f32"), ("f64", "i64"), ("f64", "bool"), ("i64", "bool")]:
            data = npy(source, [3], [1, 0, 1])
            self.assertEqual(self.read_back(data, dtype=target), (target, [3], [1, 0, 1]))

    def test_a_value_that_does_not_fit_is_named(self):
        for source, number, target in [
            ("i64", 2**31, "i32"),
            ("i64", 2**62 + 1, "i32"),
            ("i64", -1, "u64"),
            ("u64", 2**63, "i64"),
            ("f32", 70000, "f16"),
            ("i64", 2**24 + 1, "f32"),
            ("i64", 2**53 + 1, "f64"),
            ("i64", 2, "bool"),
            ("f64", 0.5, "i64"),
            ("f64", float("nan"), "i32"),
            ("f64", 256, "u8"),
        ]:
            data = npy(source, [1, 2], [0, number])
            self.assert_refuses(data, str(number), "[0,1]", target, dtype=target)

    def test_other_floats_and_integers_do_not_stand_for_each_other(self):
        self.assert_refuses(npy("u8", [1], [1]), "dtype", "u8", "f32")
        self.assert_refuses(npy("f32", [1], [1]), "dtype", "f32", "i64", dtype="i64")

    def test_a_file_cut_at_any_byte_is_refused(self):
        data = npy("f32", [2], [1, 2])
        self.assert_refuses(b"", "empty")
        for length in range(6, len(data), 5):
            self.assert_refuses(data[:length], "cut short")
        self.assert_refuses(data + data, "too long")
        self.assert_refuses(tensor_proto("f32", [6], SIX)[:-1], "ONNX tensor")

    def test_a_header_that_cannot_be_used_is_named(self):
        for descr, shape, words in [
            ("'<c8'", "(1,)", "<c8"),
            ("'|O'", "(1,)", "|O"),
            ("[('a', '<f4')]", "(1,)", "records"),
            ("'<f4'", "(-1,)", "damaged"),
            ("'<f4'", "(4294967296, 4294967296)", "too large"),
            ("'<f4'", "(1,1,1,1,1,1,1,1,1)", "rank 9"),
            ("'<f4", "(1,)", "damaged"),
        ]:
            header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"
            self.assert_refuses(npy_with_header(header, bytes(4)), words)

    def test_other_formats_are_named(self):
        for data, words in [
            (b"PK\3\4" + bytes(30), ".npz"),
            (b"GIF89a" + bytes(30), "GIF"),
            (b"BMF" + bytes(30), "BMP"),
            (b"II*\0\x08" + bytes(30), "TIFF"),
            (b"RIFF\x24\0\0\0WEBPVP8 " + bytes(30), "WebP"),
            (b"\0\0\0\x18ftypheic" + bytes(30), "HEIC"),
            (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
            (b"<!DOCTYPE html>\n<title>403</title>", "web page"),
            (b"1, 2, 3\n", "'1, 2, 3'"),
        ]:
            self.assert_refuses(data, words, ".npy, ONNX .pb, PNG")


if __name__ == "__main__":
    unittest.main()
