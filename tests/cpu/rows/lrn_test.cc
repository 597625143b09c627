// Local response normalisation and its gradient, against their formulas in f64.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "src/core/error.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

double norm_at(const LrnGeometry& op, const Tensor& x, int64_t pixel, int64_t c) {
  double sum = 0;
  for (int64_t k = std::max<int64_t>(c - op.below, 0); k <= c + op.above && k < x.dims()[1]; ++k) {
    sum += get(x, {pixel, k}) * get(x, {pixel, k});
  }
  return op.bias + op.scale * sum;
}

// y, or dx if there are also y and dy.
Tensor reference(const LrnGeometry& op, const std::vector<Tensor>& inputs) {
  const Tensor& x = inputs[0];
  Tensor result = guarded_tensor(x.desc);
  for (int64_t pixel = 0; pixel < x.dims()[0]; ++pixel) {
    std::vector<double> norms;
    for (int64_t c = 0; c < x.dims()[1]; ++c) norms.push_back(norm_at(op, x, pixel, c));
    for (int64_t k = 0; k < x.dims()[1]; ++k) {
      double value = get(inputs.back(), {pixel, k}) * std::pow(norms[k], -op.beta);
      const int64_t end = inputs.size() > 1 ? std::min(k + op.below + 1, x.dims()[1]) : 0;
      for (int64_t c = std::max<int64_t>(k - op.above, 0); c < end; ++c) {
        value -= 2.0 * op.scale * op.beta * get(x, {pixel, k}) * get(inputs[2], {pixel, c}) *
                 get(inputs[1], {pixel, c}) / norms[c];
      }
      set(result, {pixel, k}, value);
    }
  }
  return result;
}

void check_both(const LrnGeometry& op, const Tensor& x, Random& random) {
  const Tensor y = reference(op, {x});
  const Tensor dy = random_tensor(random, x.desc);
  const Tensor dx = reference(op, {x, y, dy});
  const double tolerance = x.dtype() == DType::kF32 ? 2e-6 : 1e-13;
  for (const Backend& backend : backends()) {
    INFO(cat(x.desc, " reach ", op.below, " ", op.above, " beta ", op.beta), " on ", backend.name);
    Device& device = *backend.device;
    CHECK_EQ(mismatch(run_kernel(device, Lrn{op}, {x}, {x.desc}).outputs[0], y, 0, tolerance), "");
    const Tensor got = run_kernel(device, LrnGrad{op}, {x, y, dy}, {x.desc}).outputs[0];
    CHECK_EQ(mismatch(got, dx, tolerance, tolerance), "");
  }
}

constexpr float kBetas[] = {0.75F, 0.5F, 1, 0.3F};

TEST_CASE("lrn and its gradient match their formulas for every tail and reach") {
  Random random(1);
  for (int64_t channels = 1; channels <= 70; ++channels) {
    const int64_t reach = channels % 5 == 0 ? channels - 1 : std::min<int64_t>(channels - 1, 3);
    const LrnGeometry op{random.integer(0, reach), random.integer(0, reach),
                         static_cast<float>(random.real(1, 2)),
                         static_cast<float>(random.real(0, 1)), kBetas[channels % 4]};
    const DType dtype = channels % 7 == 0 ? DType::kF64 : DType::kF32;
    const Dims dims = {channels == 48 ? 800 : random.integer(1, 20), channels};
    check_both(op, random_tensor(random, TensorDesc::row_major(dtype, dims), -3, 3), random);
  }
}

TEST_CASE("a special value in lrn stays within its windows") {
  Random random(2);
  for (const float beta : kBetas) {
    for (const double special : {double{NAN}, double{INFINITY}, 1e17}) {
      for (const DType dtype : {DType::kF32, DType::kF64}) {
        const Tensor x = random_tensor(random, TensorDesc::row_major(dtype, {19, 19}));
        for (int64_t i = 0; i < 19; ++i) set(x, {i, i}, special);
        check_both({1, 2, 1, 0.5F, beta}, x, random);
      }
    }
    check_both({1, 1, 0, 1, beta}, tensor_of(DType::kF32, {2, 3}, {0, 0, 0, 1, 2, 3}), random);
    check_both({0, 0, -9, 1, beta}, tensor_of(DType::kF32, {1, 3}, {1, 2, 4}), random);
  }
}

TEST_CASE("an even lrn window has its extra channel above") {
  const Tensor x = tensor_of(DType::kF32, {1, 3}, {1, 2, 3});
  const Tensor want = tensor_of(DType::kF32, {1, 3}, {1.0 / 6, 1.0 / 7, 0.3});
  for (const Backend& backend : backends()) {
    const Tensor got = run_kernel(*backend.device, Lrn{{0, 1, 1, 1, 1}}, {x}, {x.desc}).outputs[0];
    CHECK_EQ(mismatch(got, want, 0, 1e-6), "");
  }
}

}  // namespace
}  // namespace weft::test
