// Ragged batches through the public API, against references that work on one element at a time.
// Samples lie anywhere in memory, with any strides, and many end at a guard page.
#include <algorithm>
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using weft::Batch;
using Samples = std::vector<Data>;
using BatchOp = std::function<Batch(const Batch&, const weft::Context&)>;

const std::vector<std::string> kLayouts = {"FDHWC", "FHWC", "DHWC", "HWC",
                                           "FCDHW", "FCHW", "CDHW", "CHW"};

std::vector<size_t> spatial_axes(const std::string& layout) {
  std::vector<size_t> axes;
  for (const char letter : {'D', 'H', 'W'}) {
    if (layout.find(letter) != std::string::npos) axes.push_back(layout.find(letter));
  }
  return axes;
}

Samples random_samples(Random& random, weft_dtype dtype, const std::string& layout,
                       int64_t min_extent) {
  Samples samples;
  for (int i = 0; i < 5; ++i) {
    Shape shape = random.shape(std::ssize(layout), 1, 3);
    shape[layout.find('H')] = random.integer(min_extent, 4);
    shape[layout.find('W')] = random.integer(min_extent, 19);
    samples.push_back(random.values(dtype, shape, 0, 200));
  }
  return samples;
}

Batch upload_batch(const weft::Context& context, const Samples& samples, const char* layout) {
  std::vector<weft::Tensor> tensors;
  for (const Data& sample : samples) {
    const size_t i = tensors.size();
    tensors.push_back(upload(context, sample, static_cast<Placement>((i + 2) % 4), i));
  }
  return {context, tensors, layout};
}

void check_batch_op(const Samples& samples, const std::string& layout, const BatchOp& op,
                    const Samples& want, Tolerance tolerance = kSameBits) {
  for (const Backend& backend : backends()) {
    const Batch got = op(upload_batch(backend.context, samples, layout.c_str()), backend.context);
    REQUIRE_EQ(got.size(), want.size());
    CHECK_EQ(got.layout(), layout);
    for (size_t i = 0; i < want.size(); ++i) {
      INFO(backend.name, ", ", layout, ", sample ", i, " of shape ", text_of(samples[i].shape));
      REQUIRE_EQ(mismatch(download(got.sample(i).get()), want[i], tolerance), "");
    }
  }
}

// Each element of the result comes from the place in x that `move` turns its index into, or is
// `fill` if `move` returns false.
Data remapped(const Data& x, const Shape& shape, const std::function<bool(Index&)>& move,
              double fill = 0) {
  Data y(x.dtype, shape);
  for (int64_t i = 0; i < y.count(); ++i) {
    Index at = index_at(shape, i);
    if (move(at)) {
      y.set_bits(i, x.bits(position_of(x.shape, at)));
    } else {
      y.set(i, fill);
    }
  }
  return y;
}

Data flipped(const Data& x, const std::string& layout, const std::string& letters) {
  return remapped(x, x.shape, [&](Index& at) {
    for (const char letter : letters) {
      const size_t axis = layout.find(letter);
      if (axis != std::string::npos) at[axis] = x.shape[axis] - 1 - at[axis];
    }
    return true;
  });
}

using Flags = std::vector<int32_t>;

Batch flip(const Batch& batch, const Flags& horizontal, const Flags& vertical = {},
           const Flags& depthwise = {}) {
  return batch.call(weft_batch_flip, horizontal.data(), horizontal.size(), vertical.data(),
                    vertical.size(), depthwise.data(), depthwise.size());
}

void check_flip(const Samples& samples, const std::string& layout, const Flags& horizontal,
                const Flags& vertical, const Flags& depthwise) {
  Samples want;
  for (const Data& sample : samples) {
    const auto is_set = [&](const Flags& flags, bool by_default) {
      return flags.empty() ? by_default : flags[want.size() % flags.size()] != 0;
    };
    const std::string letters = {is_set(horizontal, true) ? 'W' : '-',
                                 is_set(vertical, false) ? 'H' : '-',
                                 is_set(depthwise, false) ? 'D' : '-'};
    want.push_back(flipped(sample, layout, letters));
  }
  check_batch_op(
      samples, layout,
      [&](const Batch& batch, auto&) { return flip(batch, horizontal, vertical, depthwise); },
      want);
}

TEST_CASE("batch flip: every layout, with flags for the batch or for each sample") {
  Random random(1);
  for (const std::string& layout : kLayouts) {
    const Samples samples = random_samples(
        random, random.pick<weft_dtype>({WEFT_U8, WEFT_F16, WEFT_F32, WEFT_I64}), layout, 0);
    check_flip(samples, layout, {}, {}, {});
    check_flip(samples, layout, {}, {-1}, {7});
    check_flip(samples, layout, {0, 1, 0, 1, 0}, {0, 0, 1, 1, 0}, {0, 1, 0, 0, 1});
  }
}

TEST_CASE("batch flip: one large sample among many small ones") {
  Random random(2);
  Samples samples;
  for (int i = 0; i < 300; ++i) {
    samples.push_back(random.bits(WEFT_F64, i == 77 ? Shape{120, 131, 3} : random.shape(3, 1, 3)));
  }
  check_flip(samples, "HWC", {1}, {1}, {});
}

TEST_CASE("batch crop: a window for each sample") {
  Random random(3);
  for (const std::string& layout : kLayouts) {
    const Samples samples = random_samples(random, WEFT_U8, layout, 0);
    std::vector<int64_t> windows;
    Samples want;
    for (const Data& sample : samples) {
      Index starts(layout.size(), 0);
      Shape shape = sample.shape;
      for (const size_t axis : spatial_axes(layout)) {
        starts[axis] = random.integer(0, shape[axis] / 2);
        shape[axis] -= starts[axis] + random.integer(0, shape[axis] / 2);
        windows.insert(windows.end(), {starts[axis], shape[axis]});
      }
      want.push_back(remapped(sample, shape, [&](Index& at) {
        for (size_t axis = 0; axis < at.size(); ++axis) at[axis] += starts[axis];
        return true;
      }));
    }
    const auto crop = [&](const Batch& batch, auto&) {
      return batch.call(weft_batch_crop, windows.data(), samples.size());
    };
    check_batch_op(samples, layout, crop, want);
  }
}

// Where position j of an axis of extent n comes from, or -1 for the constant.
int64_t pad_source(weft_pad_mode mode, int64_t j, int64_t n) {
  if (j >= 0 && j < n) return j;
  switch (mode) {
    case WEFT_PAD_REFLECT: return j < 0 ? -j : 2 * n - 2 - j;
    case WEFT_PAD_SYMMETRIC: return j < 0 ? -1 - j : 2 * n - 1 - j;
    case WEFT_PAD_EDGE: return j < 0 ? 0 : n - 1;
    case WEFT_PAD_WRAP: return (j + n) % n;
    default: return -1;
  }
}

TEST_CASE("batch pad: every mode, with amounts for each sample") {
  Random random(4);
  for (int round = 0; round < 16; ++round) {
    const std::string& layout = kLayouts[round % 8];
    const weft_pad_mode mode = round % 5;
    const bool has_fill = round % 2 == 0;
    const Samples samples = random_samples(random, WEFT_F32, layout, mode != WEFT_PAD_CONSTANT);
    std::vector<int64_t> paddings;
    Samples want;
    for (const Data& sample : samples) {
      Index before(layout.size(), 0);
      Shape shape = sample.shape;
      for (const size_t axis : spatial_axes(layout)) {
        const int64_t limit = mode == WEFT_PAD_CONSTANT ? 2 : std::min<int64_t>(shape[axis] - 1, 2);
        before[axis] = random.integer(0, limit);
        paddings.insert(paddings.end(), {before[axis], random.integer(0, limit)});
        shape[axis] += before[axis] + paddings.back();
      }
      const auto move = [&](Index& at) {
        for (size_t axis = 0; axis < at.size(); ++axis) {
          at[axis] = pad_source(mode, at[axis] - before[axis], sample.shape[axis]);
        }
        return std::ranges::count(at, -1) == 0;
      };
      want.push_back(remapped(sample, shape, move, has_fill ? -7 : 0));
    }
    const auto pad = [&](const Batch& batch, const weft::Context& context) {
      const weft::Tensor fill = has_fill ? upload(context, f32({}, {-7})) : weft::Tensor();
      return batch.call(weft_batch_pad, paddings.data(), samples.size(), mode, fill);
    };
    check_batch_op(samples, layout, pad, want);
  }
}

// Linear interpolation between half-pixel centres, along one axis.
Data resized(const Data& x, size_t axis, int64_t extent) {
  Shape shape = x.shape;
  shape[axis] = extent;
  Data y(WEFT_F64, shape);
  const auto inputs = static_cast<double>(x.shape[axis]);
  for (int64_t i = 0; i < y.count(); ++i) {
    Index at = index_at(shape, i);
    const double place = std::clamp((at[axis] + 0.5) * inputs / extent - 0.5, 0.0, inputs - 1);
    at[axis] = static_cast<int64_t>(std::floor(place));
    const double low = x.at(position_of(x.shape, at));
    at[axis] = static_cast<int64_t>(std::ceil(place));
    const double high = x.at(position_of(x.shape, at));
    y.set(i, low + (high - low) * (place - std::floor(place)));
  }
  return y;
}

TEST_CASE("batch resize: a size for each sample") {
  Random random(5);
  for (const std::string& layout : kLayouts) {
    const Samples samples = random_samples(random, WEFT_F32, layout, 1);
    std::vector<int64_t> sizes;
    Samples want;
    for (Data sample : samples) {
      for (const size_t axis : spatial_axes(layout)) {
        sizes.push_back(random.integer(want.empty() ? 0 : 1, 6));
        sample = resized(sample, axis, sizes.back());
      }
      want.push_back(f32(sample.shape, sample.values()));
    }
    const auto resize = [&](const Batch& batch, auto&) {
      return batch.call(weft_batch_resize, sizes.data(), samples.size(), nullptr);
    };
    check_batch_op(samples, layout, resize, want, kSumTolerance);
  }
}

TEST_CASE("batch resize: integers, where samples need different numbers of steps") {
  const Samples samples = {Data(WEFT_U8, {1, 2, 1}, {0, 13}), Data(WEFT_U8, {1, 1, 1}, {9}),
                           Data(WEFT_U8, {1, 4, 1}, {1, 2, 3, 4})};
  const Samples want = {Data(WEFT_U8, {1, 4, 1}, {0, 3, 10, 13}),
                        Data(WEFT_U8, {1, 4, 1}, {9, 9, 9, 9}), samples[2]};
  const Shape size = {1, 4};
  check_batch_op(
      samples, "HWC",
      [&](const Batch& batch, auto&) {
        return batch.call(weft_batch_resize, size.data(), 1, nullptr);
      },
      want);
}

TEST_CASE("batch normalize: statistics for the batch or each sample, for all channels or each") {
  Random random(6);
  for (int round = 0; round < 16; ++round) {
    const std::string& layout = kLayouts[round % 8];
    const size_t axis = layout.find('C');
    const weft_dtype dtype = random.pick<weft_dtype>({WEFT_U8, WEFT_F16, WEFT_F32, WEFT_I32});
    Samples samples = random_samples(random, dtype, layout, 0);
    const size_t channels = round % 3 == 0 ? 1 : 3;
    const size_t entries = round < 8 ? 1 : samples.size();
    std::vector<float> mean(entries * channels);
    std::vector<float> stddev(entries * channels);
    for (float& value : mean) value = static_cast<float>(random.real(0, 200));
    for (float& value : stddev) value = static_cast<float>(random.real(1, 60));
    Samples want;
    for (Data& sample : samples) {
      if (channels > 1) sample.shape[axis] = 3;
      sample = random.values(dtype, sample.shape, 0, 200);
      Data y(WEFT_F32, sample.shape);
      for (int64_t i = 0; i < y.count(); ++i) {
        const size_t at = want.size() % entries * channels + index_at(y.shape, i)[axis] % channels;
        y.set(i, (sample.at(i) - mean[at]) / stddev[at]);
      }
      want.push_back(y);
    }
    const auto normalize = [&](const Batch& batch, auto&) {
      return batch.call(weft_batch_normalize, mean.data(), stddev.data(), channels, entries);
    };
    check_batch_op(samples, layout, normalize, want, {0, 5e-7});
  }
}

TEST_CASE("batch stack: any order of the axes") {
  Random random(7);
  for (const std::string& layout : kLayouts) {
    Shape shape = random.shape(std::ssize(layout), layout == "FCHW" ? 0 : 1, 3);
    shape[layout.find('W')] = 23;
    const bool reorders = layout != "DHWC";
    const Layout permutation = reorders ? random.permutation(layout.size()) : Layout{0, 1, 2, 3};
    std::string order;
    for (const int32_t axis : permutation) order += layout[axis];
    Samples samples;
    Data want(WEFT_U8, {0});
    for (int i = 0; i < 5; ++i) {
      const Data slice = transposed(samples.emplace_back(random.bits(WEFT_U8, shape)), permutation);
      want.bytes.insert(want.bytes.end(), slice.bytes.begin(), slice.bytes.end());
      want.shape = slice.shape;
    }
    want.shape.insert(want.shape.begin(), 5);
    for (const Backend& backend : backends()) {
      INFO(backend.name, ": ", layout, " as ", order);
      const Batch batch = upload_batch(backend.context, samples, layout.c_str());
      const weft::Tensor got = batch.stack(reorders ? order.c_str() : nullptr);
      CHECK_EQ(mismatch(download(got), want, kSameBits), "");
    }
  }
}

TEST_CASE("batch: it reads its samples afresh, and its results never change") {
  for (const Backend& backend : backends()) {
    weft::Tensor sample = upload(backend.context, f32({1, 2, 1}, {1, 2}));
    const Batch batch(backend.context, {sample});
    const Batch unflipped = flip(batch, {0});
    const float changed[] = {3, 4};
    sample.write(changed, sizeof changed);
    CHECK(unflipped.sample(0).to_vector<float>() == std::vector<float>{1, 2});
    CHECK(flip(batch, {1}).sample(0).to_vector<float>() == std::vector<float>{4, 3});
    check_throws([&] { unflipped.sample(0).write(changed, sizeof changed); }, {"read-only"});
  }
}

TEST_CASE("batch: default layouts, and empty batches") {
  const weft::Context& context = backends()[0].context;
  for (const std::string layout : {"HWC", "FHWC", "FDHWC"}) {
    const Data sample(WEFT_U8, Shape(layout.size(), 1));
    CHECK_EQ(upload_batch(context, {sample}, nullptr).layout(), layout);
  }
  const Batch empty(context, {}, "CHW");
  const int64_t numbers[] = {0, 1, 0, 1};
  const float one = 1;
  CHECK_EQ(flip(empty, {}).size(), 0);
  CHECK_EQ(empty.call(weft_batch_crop, numbers, 1).size(), 0);
  CHECK_EQ(empty.call(weft_batch_pad, nullptr, 0, WEFT_PAD_EDGE, nullptr).size(), 0);
  CHECK_EQ(empty.call(weft_batch_resize, numbers, 1, nullptr).size(), 0);
  CHECK_EQ(empty.call(weft_batch_normalize, &one, &one, 1, 1).size(), 0);
  CHECK(weft_batch_sample(empty, 0) == nullptr);
  check_throws([&] { empty.stack(); }, {"batch_stack", "empty"});
}

TEST_CASE("batch: samples that make no batch") {
  const weft::Context& context = backends()[0].context;
  const Data image(WEFT_U8, {2, 3, 1});
  const auto check_refused = [&](const Samples& samples, const char* layout, const char* words) {
    check_throws([&] { upload_batch(context, samples, layout); }, {"batch_create", words});
  };
  check_refused({image}, "WHC", "WHC");
  check_refused({image}, "DHWC", "needs rank 4");
  check_refused({Data(WEFT_U8, {2, 3})}, nullptr, "u8[2,3]");
  check_refused({image, Data(WEFT_F32, {2, 3, 1})}, nullptr, "sample 1 is f32");
  check_refused({image, Data(WEFT_U8, {1, 2, 3, 1})}, nullptr, "sample 1 is u8[1,2,3,1]");

  weft::Scope scope(context);
  const weft::Tensor good = upload(context, image);
  const auto check_second = [&](const weft::Tensor& bad, const char* words) {
    check_throws([&] { Batch(context, {good, bad}); }, {"sample 1", words});
  };
  check_second({}, "NULL");
  check_second(scope.input("x", WEFT_U8, image.shape), "symbolic");
  check_second(upload(weft::Context::create(), image), "another context");
}

TEST_CASE("batch: errors name the op and the sample") {
  const weft::Context& context = backends()[0].context;
  const Batch batch =
      upload_batch(context, {Data(WEFT_U8, {4, 4, 3}), Data(WEFT_U8, {2, 0, 1})}, "HWC");
  check_throws([&] { flip(batch, {}, {1, 0, 1}); }, {"batch_flip", "vertical has 3", "2 samples"});
  check_throws([&] { batch.call(weft_batch_crop, nullptr, 1); }, {"batch_crop", "NULL"});
  for (const Shape& window : {Shape{1, 2, 0, 0}, Shape{0, 1, 0, 1}}) {
    check_throws([&] { batch.call(weft_batch_crop, window.data(), 1); },
                 {"batch_crop", "sample 1", "[2,0,1]"});
  }
  for (const Shape& window :
       {Shape{-1, 1, 0, 0}, Shape{0, -1, 0, 0}, Shape{INT64_MAX, INT64_MAX, 0, 0}}) {
    check_throws([&] { batch.call(weft_batch_crop, window.data(), 1); }, {"sample 0", "axis H"});
  }
  const int64_t numbers[] = {2, 2, 0, 0};
  check_throws([&] { batch.call(weft_batch_pad, numbers, 1, WEFT_PAD_REFLECT, nullptr); },
               {"batch_pad", "sample 1", "limit of 1"});
  check_throws([&] { batch.call(weft_batch_pad, numbers, 1, 9, nullptr); }, {"batch_pad", "mode"});
  check_throws([&] { batch.call(weft_batch_resize, numbers, 1, nullptr); },
               {"batch_resize", "sample 1", "empty"});
  const float ones[] = {1, 1, 1};
  check_throws([&] { batch.call(weft_batch_normalize, ones, ones, 3, 1); },
               {"batch_normalize", "sample 1", "channels is 3"});
  check_throws([&] { batch.stack(); }, {"batch_stack", "sample 1", "[2,0,1]", "[4,4,3]"});
  for (const char* order : {"HW", "HHC", "NHWC", "HWCHWCHWCHWC"}) {
    check_throws([&] { batch.stack(order); }, {"batch_stack", order});
  }

  weft_batch* result = batch.get();
  check_error(weft_batch_crop(nullptr, numbers, 1, &result), {"batch is NULL"});
  CHECK(result == nullptr);
  check_error(weft_batch_crop(batch, numbers, 1, nullptr), {"result is NULL"});
}

}  // namespace
}  // namespace weft_test
