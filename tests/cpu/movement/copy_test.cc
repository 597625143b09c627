// The Copy kernel against a copy made element by element.
#include <doctest/doctest.h>

#include <cstring>
#include <vector>

#include "src/core/error.h"
#include "src/plan/lower_copy.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

constexpr DType kOneOfEachSize[] = {DType::kU8, DType::kF16, DType::kF32, DType::kI64};

Tensor random_bits(Random& random, const TensorDesc& desc) {
  Tensor tensor = guarded_tensor(desc);
  std::byte* bytes = tensor.buffer->host();
  uint64_t state = random.next();
  for (int64_t i = tensor.buffer->bytes() - 1; i >= 0; --i) {
    state = state * 6364136223846793005U + 1;
    bytes[i] = static_cast<std::byte>(state >> 56);
  }
  return tensor;
}

void copy_plainly(const CopyLoop* loops, size_t depth, const std::byte* from, std::byte* to,
                  int64_t size) {
  if (depth == 0) {
    std::memcpy(to, from, size);
    return;
  }
  for (int64_t i = 0; i < loops->count; ++i) {
    copy_plainly(loops + 1, depth - 1, from + i * loops->source_stride * size,
                 to + i * loops->target_stride * size, size);
  }
}

// Compares whole buffers, so a byte written between or beside the regions is noticed too.
void check_copy(const Copy& copy, const std::vector<Tensor>& inputs, const TensorDesc& output) {
  const int64_t size = size_of(output.dtype);
  const Tensor want = guarded_tensor(output);
  for (const CopyRegion& region : copy.regions) {
    copy_plainly(region.loops.data(), region.loops.size(),
                 inputs[region.input].data() + region.source_offset * size,
                 want.data() + region.target_offset * size, size);
  }
  for (const Backend& backend : backends()) {
    INFO(cat(backend.name, ": ", inputs[0].desc, " with strides ", inputs[0].desc.strides, " to ",
             output, " with strides ", output.strides));
    const Tensor got = run_kernel(*backend.device, copy, inputs, {output}).outputs[0];
    REQUIRE_EQ(std::memcmp(got.buffer->host(), want.buffer->host(), want.buffer->bytes()), 0);
  }
}

void check_relayout(Random& random, const TensorDesc& source, const TensorDesc& target) {
  check_copy(relayout_copy(source, target), {random_bits(random, source)}, target);
}

void check_lowered(Random& random, const Primitive& op, std::vector<TensorDesc> descs,
                   const Dims& dims) {
  const TensorDesc output = TensorDesc::row_major(descs[0].dtype, dims);
  std::vector<Tensor> inputs;
  for (const TensorDesc& desc : descs) inputs.push_back(random_bits(random, desc));
  check_copy(lower_to_copy(op, descs, output), inputs, output);
}

// Any order of axes, and now and then gaps between the steps of one.
TensorDesc random_layout(Random& random, DType dtype, const Dims& dims) {
  TensorDesc desc{dtype, dims, dims};
  const Dims order = random.coin() ? random.permutation(dims.size()) : Dims::iota(dims.size());
  int64_t stride = 1;
  for (int position = dims.size() - 1; position >= 0; --position) {
    if (random.integer(0, 4) == 0) stride += random.coin() ? stride : random.integer(1, 5);
    desc.strides[order[position]] = stride;
    stride *= dims[order[position]];
  }
  return desc;
}

void check_random_strides(uint64_t seed, int rounds, int64_t max_count) {
  Random random(seed);
  for (int round = 0; round < scaled_rounds(rounds); ++round) {
    Dims dims;
    for (int64_t rank = random.integer(0, 6); rank > 0; --rank) {
      const int64_t room = max_count / dims.product();
      const int64_t longest = random.coin() ? 4 : (random.coin() ? 40 : 1500);
      const int64_t extent = random.integer(1, std::min(longest, room));
      dims.insert(static_cast<int>(random.integer(0, dims.size())), extent);
    }
    const DType dtype = kOneOfEachSize[round % 4];
    TensorDesc source = random_layout(random, dtype, dims);
    for (int64_t& stride : source.strides) {
      if (random.integer(0, 3) == 0) stride *= random.integer(0, 2) == 0 ? 0 : -1;
    }
    check_relayout(random, source, random_layout(random, dtype, dims));
  }
}

TEST_CASE("copy: any strides") { check_random_strides(1, 500, 12'000); }

TEST_CASE("copy: any strides, at length" * doctest::test_suite("slow")) {
  check_random_strides(2, 8000, 100'000);
}

TEST_CASE("copy: runs and fills of every length") {
  Random random(3);
  for (int64_t length = 1; length < 200; ++length) {
    const DType dtype = length < 70 && length % 2 == 0 ? DType::kF32 : DType::kU8;
    const TensorDesc target{dtype, {5, length}, {length + 3, 1}};
    check_relayout(random, target.dense(), target);
    check_relayout(random, {dtype, {5, length}, {1, 0}}, target);
  }
  for (const DType dtype : kOneOfEachSize) {
    const TensorDesc target{dtype, {2, 70'001}, {70'004, 1}};
    check_relayout(random, target.dense(), target);
    check_relayout(random, {dtype, target.dims, {0, 0}}, target);
  }
}

TEST_CASE("copy: mirrored, planar and interleaved pixels") {
  Random random(4);
  for (const DType dtype : kOneOfEachSize) {
    for (const int64_t channels : {1, 2, 3, 4, 5, 7, 17}) {
      for (const int64_t width : {6, 31, 64, 1100}) {
        const int64_t height = width > 100 ? 3 : 33;
        const TensorDesc image = TensorDesc::row_major(dtype, {height, width, channels});
        TensorDesc mirrored = image;
        mirrored.strides[1] *= -1;
        check_relayout(random, mirrored, image);
        check_relayout(random, image, image.dense({2, 0, 1}));
        check_relayout(random, image.dense({2, 0, 1}), image);
      }
    }
  }
}

TEST_CASE("copy: every tail of rows that are reversed, split and interleaved") {
  Random random(7);
  for (const int64_t unit : {1, 2, 3, 4, 5, 6, 8, 12}) {
    for (int64_t width = 1; width * unit < 240; width += unit < 3 ? 5 : 1) {
      const int64_t phases = random.integer(2, 4);
      const Dims dims = {2400 / (width * unit * phases) + 2, width, phases, unit};
      const TensorDesc woven = TensorDesc::row_major(DType::kU8, dims);
      TensorDesc apart = woven.dense({2, 0, 1, 3});
      apart.strides[0] += 1;
      apart.strides[2] += dims[0];
      check_relayout(random, woven, apart);
      check_relayout(random, apart, woven);
      TensorDesc mirrored = apart;
      mirrored.strides[1] *= -1;
      check_relayout(random, mirrored, apart);
    }
  }
}

TEST_CASE("copy: transpositions of several tiles") {
  Random random(5);
  for (const DType dtype : kOneOfEachSize) {
    const TensorDesc matrix = TensorDesc::row_major(dtype, {257, 530});
    check_relayout(random, matrix.dense({1, 0}), matrix);
  }
}

TEST_CASE("copy: the regions of pads, block ops and concatenations") {
  Random random(6);
  for (int round = 0; round < scaled_rounds(40); ++round) {
    const DType dtype = kOneOfEachSize[round % 4];
    const int64_t block = random.integer(2, 4);
    const Dims dims = {2, random.integer(12, 40), random.integer(24, 90), random.integer(1, 5)};
    const TensorDesc x = TensorDesc::row_major(dtype, dims);
    const TensorDesc fill = TensorDesc::row_major(dtype, {});

    const Pad pad{static_cast<PadMode>(round % 5),
                  {0, random.integer(0, 3), random.integer(0, 23), 0},
                  {0, random.integer(0, 11), random.integer(0, 3), 0}};
    Dims padded = dims;
    for (const int axis : {1, 2}) padded[axis] += pad.before[axis] + pad.after[axis];
    check_lowered(random, pad, {x, fill}, padded);

    const Dims rows = {2 * block * block, dims[1] / block + 2, dims[2] / block + 2, dims[3]};
    BlockShuffle shuffle{true, {block, block}, {1, random.integer(0, block)}, {}};
    shuffle.after = {rows[1] * block - dims[1] - 1, rows[2] * block - dims[2] - shuffle.before[1]};
    check_lowered(random, shuffle, {x, fill}, rows);
    shuffle.to_batch = false;
    check_lowered(random, shuffle, {TensorDesc::row_major(dtype, rows)}, dims);

    const TensorDesc mask = TensorDesc::row_major(dtype, {2, dims[1], dims[2], 1});
    check_lowered(random, Concat{3}, {x, mask, x.dense({0, 3, 1, 2})},
                  {2, dims[1], dims[2], 2 * dims[3] + 1});
  }
  const std::vector<TensorDesc> columns(100, TensorDesc::row_major(DType::kF32, {700, 1}));
  check_lowered(random, Concat{1}, columns, {700, 100});
}

}  // namespace
}  // namespace weft::test
