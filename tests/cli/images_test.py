"""Decoding images, and turning them into a model's input.

The files in data/ are QUADRANTS at 16 x 16 pixels, saved by Pillow with quality 98.
"""

import unittest
from pathlib import Path

from formats import exif, jpeg_with_exif, png, pnm
from harness import CommandTest

DATA = Path(__file__).with_name("data")
QUADRANTS = [(200, 30, 30), (30, 200, 30), (30, 30, 200), (120, 120, 120)]
COLOUR = [[(x * 20, y * 25, x + y) for x in range(11)] for y in range(9)]
GREY = [[(x * 20 + y,) for x in range(11)] for y in range(9)]
ANY_SIZE = ["height", "width", 3]


def each_pixel(rows, change):
    return [[change(pixel) for pixel in row] for row in rows]


def samples(rows):
    return [sample for row in rows for pixel in row for sample in pixel]


class ImageTest(CommandTest):
    def assert_close(self, actual, expected, tolerance=1e-4):
        self.assertEqual(len(actual), len(expected))
        errors = [abs(a - b) for a, b in zip(actual, expected, strict=True)]
        self.assertTrue(all(error <= tolerance for error in errors), (actual, expected))

    def assert_pixels(self, data, rows, *options, tolerance=1e-4):
        shape = ["height", "width", len(rows[0][0])]
        _, size, values = self.read_back(data, "--scale", 1, *options, shape=shape)
        self.assertEqual(size[:2], [len(rows), len(rows[0])])
        self.assert_close(values, samples(rows), tolerance)


class Decoding(ImageTest):
    def test_every_kind_of_colour_png(self):
        palette = [pixel for row in COLOUR for pixel in row]
        indices = each_pixel(COLOUR, lambda pixel: (palette.index(pixel),))
        for interlaced in (False, True):
            for data in [
                png(COLOUR, interlaced=interlaced),
                png(each_pixel(COLOUR, lambda pixel: (*pixel, 7)), interlaced=interlaced),
                png(each_pixel(COLOUR, lambda p: [257 * s for s in p]), 16, interlaced=interlaced),
                png(indices, palette=palette, interlaced=interlaced),
                png(indices, palette=palette, interlaced=interlaced, chunks=[(b"tRNS", b"\0\1")]),
            ]:
                self.assert_pixels(data, COLOUR)

    def test_grey_png_of_every_depth(self):
        for bits in (1, 2, 4, 8, 16):
            white = 2**bits - 1
            data = png([[(0,), (1,), (white,)]], bits)
            self.assert_pixels(data, [[(0,), (255 / white,), (255,)]])
        self.assert_pixels(png(each_pixel(GREY, lambda pixel: (*pixel, 0))), GREY)

    def test_ppm_and_pgm(self):
        self.assert_pixels(pnm(COLOUR), COLOUR)
        self.assert_pixels(pnm(each_pixel(GREY, lambda pixel: (pixel[0] * 257,)), 16), GREY)
        self.assert_pixels(b"P2 # a comment\n# another\n2 1 15\n3 15", [[(51,), (255,)]])
        self.assert_pixels(b"P3\r\n1 1\r\n255\r\n1 2 3\r\n", [[(1, 2, 3)]])
        self.assert_pixels(b"P5\r\n2 1\r\n255\r\n\n ", [[(10,), (32,)]])
        self.assert_pixels(b"P5\r2 1\r255\r\n ", [[(10,), (32,)]])

    def test_every_kind_of_jpeg(self):
        rows = [[QUADRANTS[y // 8 * 2 + x // 8] for x in range(16)] for y in range(16)]
        for name in ("baseline", "progressive", "cmyk"):
            self.assert_pixels((DATA / f"{name}.jpg").read_bytes(), rows, tolerance=2)
        luma = each_pixel(rows, lambda p: (0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2],))
        self.assert_pixels((DATA / "grey.jpg").read_bytes(), luma, tolerance=2)

    def test_every_exif_orientation(self):
        jpeg = (DATA / "baseline.jpg").read_bytes()
        corners = ["0123", "1032", "3210", "2301", "0213", "2031", "3120", "1302"]
        for orientation, (a, b, c, d) in enumerate(corners, 1):
            data = jpeg_with_exif(jpeg, exif(orientation, "<>"[orientation % 2]))
            rows = [[QUADRANTS[int(k)] for k in pair] for pair in (a + b, c + d)]
            self.assert_pixels(data, rows, "--crop", 2, tolerance=2)

    def test_a_turn_swaps_the_sides_and_a_damaged_exif_block_is_ignored(self):
        rows = [[(1,), (2,), (3,)], [(4,), (5,), (6,)]]
        turned = [[(4,), (1,)], [(5,), (2,)], [(6,), (3,)]]
        self.assert_pixels(png(rows, chunks=[(b"eXIf", exif(6))]), turned)
        for tiff in (exif(9), exif(6)[:25], b"MM\0*\xff\xff\xff\xff"):
            self.assert_pixels(png(rows, chunks=[(b"eXIf", tiff)]), rows)

    def test_a_cut_image_is_refused_and_never_filled_in(self):
        jpegs = [(DATA / f"{name}.jpg").read_bytes() for name in ("baseline", "progressive")]
        for name, data in [
            ("PNG", png(COLOUR)),
            ("PPM", pnm(COLOUR)),
            *(("JPEG", j) for j in jpegs),
        ]:
            for length in (8, 30, len(data) // 2, len(data) - 6):
                self.assert_refuses(data[:length], name, shape=ANY_SIZE)

    def test_impossible_headers_are_refused(self):
        for data, words in [
            (b"P6 0 1 255 ", "0x1"),
            (b"P6 2000000000 2000000000 255 x", "cut short"),
            (b"P5 1 1 0 x", "largest value"),
            (b"P5 1 1 15 x", "largest value"),
            (b"P5 one 1 255 x", "'one'"),
            (b"P4 1 1 x", "PBM"),
        ]:
            self.assert_refuses(data, words, shape=ANY_SIZE)


class Preparing(ImageTest):
    PAIR = pnm([[(10, 20, 30), (40, 50, 60)]])
    RAMP = pnm([[(x * 10,) for x in range(8)]] * 4)

    def test_the_layout_comes_from_the_models_shape(self):
        planes, pixels = [10, 40, 20, 50, 30, 60], [10, 20, 30, 40, 50, 60]
        for declared, shape, values in [
            (["n", 3, "h", "w"], [1, 3, 1, 2], planes),
            ([1, "h", "w", 3], [1, 1, 2, 3], pixels),
            ([3, "h", "w"], [3, 1, 2], planes),
            (["h", "w", 4], [1, 2, 4], [10, 20, 30, 255, 40, 50, 60, 255]),
            (["h", "w"], [1, 2], [18, 48]),
        ]:
            self.assertEqual(
                self.read_back(self.PAIR, dtype="u8", shape=declared), ("u8", shape, values)
            )
        self.assertEqual(self.read_back(self.RAMP, shape=["batch", 5, 6])[1], [1, 5, 6])

    def test_an_ambiguous_layout_is_asked_for(self):
        for shape in ([1, 3, 3, 3], ["n", "a", "b", "c"], None):
            self.assert_refuses(self.PAIR, "--layout", shape=shape)
        self.assertEqual(self.read_back(self.PAIR, "--layout", "NHWC")[1], [1, 1, 2, 3])

    def test_an_input_that_is_no_image_is_named(self):
        for shape in ([10], [8, 3, 16, 16], [1, 16, 16, 16]):
            self.assert_refuses(self.PAIR, "'x'", "one image", shape=shape)

    def test_grey_fills_three_channels(self):
        self.assert_pixels(pnm(GREY), each_pixel(GREY, lambda pixel: pixel * 3))

    def test_floats_run_from_0_to_1_by_default(self):
        for dtype in ("f16", "f32", "f64"):
            result = self.read_back(pnm([[(0,), (255,)]]), dtype=dtype, shape=["h", "w"])
            self.assertEqual(result, (dtype, [1, 2], [0, 1]))

    def test_scale_mean_and_std_apply_in_the_models_channel_order(self):
        options = ["--bgr", "--scale", "1/10", "--mean", "-1,0,1", "--std", "2"]
        self.assert_close(
            self.read_back(self.PAIR, *options, shape=ANY_SIZE)[2], [2, 1, 0, 3.5, 2.5, 1.5]
        )

    def test_options_that_cannot_be_meant_are_refused(self):
        for options, dtype, words in [
            (["--mean", "104,117,123"], "f32", "--scale 1"),
            (["--mean", "0,0"], "f32", "3 channels"),
            (["--mean", "128"], "u8", "does not fit"),
            (["--crop", "2"], "f32", "2x1"),
        ]:
            self.assert_refuses(self.PAIR, words, options=options, dtype=dtype, shape=ANY_SIZE)

    def test_an_image_is_stretched_to_a_fixed_size(self):
        for options, expected in [
            (["--no-antialias"], [5, 25, 45, 65]),
            (["--interpolation", "nearest"], [10, 30, 50, 70]),
            ([], [50 / 7, 25, 45, 440 / 7]),
        ]:
            result = self.read_back(self.RAMP, "--scale", 1, *options, shape=[2, 4])
            self.assert_close(result[2], expected * 2)

    def test_resize_keeps_proportions_and_crop_takes_the_centre(self):
        self.assertEqual(self.read_back(self.RAMP, "--resize", 6, shape=["h", "w"])[1], [6, 12])
        self.assertEqual(self.read_back(self.RAMP, "--resize", "5x7", shape=["h", "w"])[1], [7, 5])
        self.assert_pixels(self.RAMP, [[(25,), (45,)]], "--resize", 2, "--crop", "2x1")
        self.assert_refuses(self.RAMP, "4x2", "2x2", options=["--resize", "2"], shape=[2, 2])

    def test_the_imagenet_preset(self):
        data = pnm([[(255, 0, 255)] * 5] * 3)
        _, shape, values = self.read_back(data, "--imagenet", shape=ANY_SIZE)
        self.assertEqual(shape, [224, 224, 3])
        self.assert_close(values[:3], [0.515 / 0.229, -0.456 / 0.224, 0.594 / 0.225])


if __name__ == "__main__":
    unittest.main()
