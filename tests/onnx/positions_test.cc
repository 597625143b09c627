// Where a float decides which element is read, it is rounded as the op's own type is.
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

Data numbered(const Shape& shape, weft_dtype dtype = WEFT_F32) {
  Data data(dtype, shape);
  for (int64_t i = 0; i < data.count(); ++i) data.set(i, static_cast<double>(i));
  return data;
}

void check_picks(const std::string& file, const Data& x, const Data& want) {
  CHECK(mismatch(run_model(load(file), {x})[0], want) == "");
}

TEST_CASE("a resize by an f32 scale finds its sources in f32") {
  const auto resize = [](const char* mode, const char* rounding, double scale) {
    const Attributes attributes = {{"mode", mode},
                                   {"nearest_mode", rounding},
                                   {"coordinate_transformation_mode", "asymmetric"}};
    return one_node(18, "Resize", attributes, {f32({0}, {}), f32({1}, {scale})});
  };
  check_picks(resize("nearest", "floor", 0.2), numbered({15}), f32({3}, {0, 5, 10}));
  check_picks(resize("nearest", "ceil", 0.7), numbered({12}), f32({8}, {0, 2, 3, 5, 6, 8, 9, 10}));
  // A position just short of a pixel would bring in its neighbour.
  Data holed = numbered({15});
  holed.set(4, kNan);
  check_picks(resize("linear", "floor", 0.2), holed, f32({3}, {0, 5, 10}));
}

TEST_CASE("a grid's own type decides which pixel it samples") {
  // 0.2F is a little above 0.2, but in f32 it leads to exactly 2.5, which rounds to 2.
  const Data grid = f32({1, 1, 1, 2}, {0.2, 0});
  for (const weft_dtype dtype : {WEFT_F32, WEFT_F64, WEFT_I32}) {
    check_picks(one_node(20, "GridSample", {{"mode", "nearest"}}, {grid}, dtype),
                numbered({1, 1, 1, 5}, dtype), Data(dtype, {1, 1, 1, 1}, {2}));
  }
  const Data fine(WEFT_F64, {1, 1, 1, 2}, {0.2 + 1e-12, 0});
  check_picks(one_node(20, "GridSample", {{"mode", "nearest"}}, {fine}), numbered({1, 1, 1, 5}),
              f32({1, 1, 1, 1}, {3}));
}

TEST_CASE("RoiAlign decides in f32 whether a sample lies inside the image") {
  // Each region's middle is 4, the last place that counts, or a rounding error past it.
  for (const double half : {0.6, 0.7, 0.8, 0.9, 1.1, 1.3}) {
    const float from = 4 - static_cast<float>(half);
    const float to = 4 + static_cast<float>(half) + 0x1p-21F;
    const bool is_inside = from + 0.5F * (to - from) <= 4;
    check_picks(one_node(10, "RoiAlign", {{"sampling_ratio", 1}},
                         {f32({1, 4}, {from, 0, to, 1}), i64({0})}),
                numbered({1, 1, 1, 4}), f32({1, 1, 1, 1}, {is_inside ? 3.0 : 0.0}));
  }
}

}  // namespace
}  // namespace weft_test
