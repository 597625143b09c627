// Attention against its formula in f64.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "tests/cpu/rows/check_layer.h"

namespace weft::test {
namespace {

// What becomes of a score, given the masks' elements at its place.
using Adjust = double (*)(double score, const std::vector<double>& masks);

double add_first_mask(double score, const std::vector<double>& masks) { return score + masks[0]; }

// Of q, k, v, any masks and perhaps ranges, with two batch axes.
Tensor reference_attention(const Attention& op, Adjust adjust, const std::vector<Tensor>& in,
                           const TensorDesc& desc) {
  Tensor y = guarded_tensor(desc);
  const int64_t keys = in[1].dims()[3];
  Dims query = {0, 0, 0};
  do {
    const auto at = [&](size_t input, int64_t row, int64_t column) {
      return broadcast_get(in[input], {query[0], query[1], row, column});
    };
    const auto bound = [&](int64_t side) {
      if (!op.has_ranges) return side * keys;
      return std::clamp(static_cast<int64_t>(at(in.size() - 1, query[2], side)), int64_t{0}, keys);
    };
    const int64_t begin = bound(0);
    const int64_t end = bound(1);
    std::vector<double> weights(keys, -INFINITY);
    bool is_blind = true;
    for (int64_t n = begin; n < end; ++n) {
      double score = 0;
      for (int64_t k = 0; k < in[0].dims()[3]; ++k) score += at(0, query[2], k) * at(1, k, n);
      std::vector<double> masks;
      for (size_t i = 3; i < in.size() - (op.has_ranges ? 1 : 0); ++i) {
        masks.push_back(at(i, query[2], n));
      }
      weights[n] = adjust(score * op.scale * op.query_scale * op.key_scale, masks);
      is_blind = is_blind && adjust(0, masks) == -INFINITY;
    }
    const double largest = std::ranges::max(weights);
    double sum = 0;
    for (double& weight : weights) sum += weight = std::exp(weight - largest);
    const bool is_zeroed = (op.guard == Attention::Guard::kNanRows && std::isnan(sum)) ||
                           (op.guard == Attention::Guard::kBlindRows && is_blind);
    for (double& weight : weights) weight = is_zeroed ? 0 : weight / sum;
    for (int64_t d = 0; d < desc.dims[3]; ++d) {
      double value = 0;
      for (int64_t n = begin; n < end; ++n) value += weights[n] * at(2, n, d);
      set(y, {query[0], query[1], query[2], d}, value);
    }
  } while (next_index(query, desc.dims.slice(0, 3)));
  return y;
}

// Random operands of any strides, which may broadcast.
class AttentionCase {
 public:
  AttentionCase(Random& random, int64_t queries, int64_t keys, int64_t depth, int64_t width,
                DType cache = DType::kF32)
      : random_(random),
        dims_{random.integer(1, 2), random.integer(1, 6), queries, width},
        keys_(keys),
        order_(random.permutation(3)) {
    order_.push_back(3);
    const bool is_grouped = random.coin();
    const Dims q = {dims_[0], dims_[1], queries, depth};
    in_.push_back(
        random_tensor(random, TensorDesc::row_major(DType::kF32, q).dense(order_), -2, 2));
    add(cache, depth, keys, is_grouped);
    add(cache, keys, width, is_grouped);
    op_.scale = static_cast<float>(random.real(-1, 1));
    op_.query_scale = random.coin() ? 1 : -0.5;
    op_.key_scale = random.coin() ? 1 : random.coin() ? 0.25 : 1.5;
  }

  // Half of the time, hides one key from a query, and otherwise all.
  void add_bias() {
    const Tensor bias = add(DType::kF32, random_.coin() ? dims_[2] : 1, keys_ % 8 == 0 ? 1 : keys_);
    const int64_t count = bias.dims()[3];
    for (int64_t n = random_.coin() ? count - 1 : 0; n < count; ++n) {
      set(bias, {0, 0, 0, n}, -INFINITY);
    }
    op_.adjust.append({ElementOp::kAdd, DType::kF32, {0, 1}});
    op_.guard = static_cast<Attention::Guard>(random_.integer(0, 2));
    adjust_ = add_first_mask;
  }

  // where(a key's position <= a query's, tanh(score), a fill)
  void select_by_positions() {
    add(DType::kI64, 1, keys_);
    add(DType::kI64, dims_[2], 1);
    set(add(DType::kF32, 1, 1), {0, 0, 0, 0}, -INFINITY);
    op_.adjust.append({ElementOp::kLessEqual, DType::kBool, {1, 2}});
    op_.adjust.append({ElementOp::kTanh, DType::kF32, {0}});
    op_.adjust.append({ElementOp::kSelect, DType::kF32, {4, 5, 3}});
    op_.guard = static_cast<Attention::Guard>(random_.integer(0, 1));
    adjust_ = [](double score, const std::vector<double>& masks) {
      return masks[0] <= masks[1] ? std::tanh(score) : masks[2];
    };
  }

  // Either a sliding window, or any bounds, some of them empty or out of range.
  void add_ranges(bool slides) {
    const Tensor ranges = add(DType::kI32, slides || random_.coin() ? dims_[2] : 1, 2);
    const int64_t window = random_.integer(1, keys_);
    Dims at = {0, 0, 0};
    do {
      const int64_t end = slides ? keys_ - dims_[2] + at[2] + 1 : random_.integer(0, keys_ + 3);
      const int64_t begin = slides ? end - window : random_.integer(-3, keys_ / 2);
      set(ranges, {at[0], at[1], at[2], 0}, static_cast<double>(begin));
      set(ranges, {at[0], at[1], at[2], 1}, static_cast<double>(end));
    } while (next_index(at, ranges.dims().slice(0, 3)));
    op_.has_ranges = true;
  }

  void spoil(size_t input) { set(in_[input], {0, 0, 0, 0}, NAN); }

  void check(bool also_decomposed) const {
    const TensorDesc y = TensorDesc::row_major(DType::kF32, dims_).dense(order_);
    check_layer(op_, in_, reference_attention(op_, adjust_, in_, y), 1e-5, also_decomposed);
  }

 private:
  Tensor add(DType dtype, int64_t rows, int64_t columns, bool is_shared = false) {
    const Dims dims = {random_.coin() ? dims_[0] : 1, is_shared || random_.coin() ? 1 : dims_[1],
                       rows, columns};
    const TensorDesc desc = TensorDesc::row_major(dtype, dims).dense(random_.permutation(4));
    return in_.emplace_back(random_tensor(random_, desc, -2, 2));
  }

  Random& random_;
  Dims dims_;
  int64_t keys_;
  Dims order_;
  Attention op_;
  Adjust adjust_ = [](double score, const std::vector<double>& /*masks*/) { return score; };
  std::vector<Tensor> in_;
};

TEST_CASE("attention matches its formula for any strides, broadcasts, masks and guards") {
  Random random(2);
  for (int64_t keys = 1; keys <= 150; ++keys) {
    const bool is_large = keys == 70;
    const bool decodes = keys > 70 || keys % 7 == 0;
    const int64_t queries = is_large ? 90 : random.integer(1, decodes ? 3 : 26);
    const int64_t depth = is_large ? 32 : random.integer(1, decodes ? 20 : 9);
    const int64_t width = is_large || (decodes && random.coin()) ? 32 : keys * 7 % 36 + 1;
    AttentionCase layer(random, queries, keys, depth, width);
    if (keys % 3 == 1) layer.add_bias();
    if (keys % 3 == 2) layer.select_by_positions();
    if (keys % 5 == 0) layer.spoil(keys / 15 % 3);
    layer.check(keys % 10 == 0);
  }
}

TEST_CASE("attention takes ranges, with masks and with keys and values in f16") {
  Random random(4);
  for (int round = 0; round < 72; ++round) {
    const int64_t queries = round % 2 == 0 ? random.integer(1, 12) : random.integer(13, 70);
    const bool has_whole_vectors = round % 8 < 4 && queries < 20;
    const int64_t depth = has_whole_vectors ? 16 * random.integer(1, 2) : random.integer(1, 5);
    const int64_t width = has_whole_vectors ? 16 * random.integer(1, 5) : random.integer(1, 7);
    const int64_t keys = random.integer(1, queries * width > 300 ? 40 : 140);
    AttentionCase layer(random, queries, keys, depth, width,
                        round % 5 < 2 ? DType::kF16 : DType::kF32);
    if (round % 3 == 1) layer.add_bias();
    if (round % 3 == 2) layer.select_by_positions();
    layer.add_ranges(round % 7 < 3);
    layer.check(round % 5 == 1);
  }
}

TEST_CASE("attention carries its softmax from one chunk of keys to the next") {
  Random random(5);
  for (int round = 0; round < 12; ++round) {
    const bool decodes = round % 2 == 0;
    AttentionCase layer(random, decodes ? 1 : 14, decodes ? 700 : 400, decodes ? 16 : 2,
                        decodes ? 16 : 2);
    if (round % 3 == 1) layer.add_bias();
    if (round % 3 == 2) layer.select_by_positions();
    if (round >= 8) layer.add_ranges(round >= 10);
    if (round == 4 || round == 5) layer.spoil(1);
    layer.check(false);
  }
}

// Operands for `length` keys, in the layout of a decoder's cache.
struct CacheCase {
  CacheCase(Random& random, int64_t key_heads, int64_t queries, int64_t length, DType dtype)
      : y(TensorDesc::row_major(DType::kF32, {key_heads, 3, queries, 32})) {
    const TensorDesc cache = TensorDesc::row_major(dtype, {key_heads, 1, length, 32});
    in = {random_tensor(random, y), random_tensor(random, cache), random_tensor(random, cache),
          random_tensor(random, TensorDesc::row_major(DType::kF32, {1, 1, queries, length}))};
    std::swap(in[1].desc.dims[2], in[1].desc.dims[3]);
    std::swap(in[1].desc.strides[2], in[1].desc.strides[3]);
    op.adjust.append({ElementOp::kAdd, DType::kF32, {0, 1}});
  }

  Tensor run(Device& device) const { return run_kernel(device, op, in, {y}).outputs[0]; }

  Attention op;
  TensorDesc y;
  std::vector<Tensor> in;
};

TEST_CASE("attention reads nothing past the ranges, and its bits do not depend on the capacity") {
  Random random(6);
  for (const int64_t length : {1, 5, 16, 67, 130, 401}) {
    for (const int64_t queries : {1, 3, 70}) {
      CacheCase exact(random, length % 3 + 1, queries, length,
                      length % 2 == 0 ? DType::kF16 : DType::kF32);
      // The further keys overlap the next head's, and those of the last lie in a guard page.
      CacheCase spacious = exact;
      spacious.in[1].desc.dims[3] = spacious.in[2].desc.dims[2] = spacious.in[3].desc.dims[3] =
          4096;
      spacious.op.has_ranges = true;
      spacious.in.push_back(tensor_of(DType::kI32, {1, 1, 1, 2}, {0, static_cast<double>(length)}));
      for (const Backend& backend : backends()) {
        if (!backend.device->supports(exact.op, {DType::kF32, exact.y.dims})) continue;
        INFO(length, " keys and ", queries, " queries on ", backend.name);
        CHECK_EQ(bit_mismatch(spacious.run(*backend.device), exact.run(*backend.device)), "");
      }
    }
  }
}

TEST_CASE("attention is right however its keys are cut among threads") {
  Random random(7);
  for (const int64_t key_heads : {1, 3}) {
    CacheCase layer(random, key_heads, 2, 333, DType::kF32);
    // One query sees nothing of the first parts, and the other nothing of the last.
    layer.op.has_ranges = true;
    layer.in.push_back(tensor_of(DType::kI32, {1, 1, 2, 2}, {0, 9, 40, 333}));
    const Tensor want = reference_attention(layer.op, add_first_mask, layer.in, layer.y);
    for (const int threads : {2, 5, 8}) {
      cpu::CpuDevice device(allocator(), {.threads = threads});
      CHECK_EQ(mismatch(layer.run(device), want, 1e-6, 1e-5), "");
    }
  }
}

TEST_CASE("attention's mean of the largest values does not overflow") {
  for (const int64_t queries : {1, 20}) {
    const auto filled = [](const Dims& dims, double value) {
      return tensor_of(DType::kF32, dims, std::vector(dims.product(), value));
    };
    check_layer(Attention{},
                {filled({queries, 16}, 1), filled({16, 500}, 1), filled({500, 16}, 3e38)},
                filled({queries, 16}, 3e38), 1e-5, false);
  }
}

}  // namespace
}  // namespace weft::test
