// Checks a layer's kernel, and its decomposition, against a reference on every back end.
#pragma once

#include <doctest/doctest.h>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"
#include "src/exec/eager.h"
#include "src/ops/decompose.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {

inline void check_layer(const Primitive& op, const std::vector<Tensor>& inputs, const Tensor& want,
                        double tolerance, bool also_decomposed) {
  // Each size of attention is a program of its own, so a device gets a sample unless it is alone.
  static int calls = 0;
  const bool is_sampled = !std::holds_alternative<Attention>(op) || calls++ % 17 == 0;
  for (const Backend& backend : backends()) {
    if (!is_sampled && !backend.device->is_host() && backends().size() > 1) continue;
    INFO(name_of(op), " of ", cat(inputs[0].desc, " ", inputs.back().desc), " on ", backend.name);
    if (backend.device->supports(op, {DType::kF32, inputs[0].dims()})) {
      const Tensor got = run_kernel(*backend.device, op, inputs, {want.desc}).outputs[0];
      CHECK_EQ(mismatch(got, want, tolerance, tolerance), "");
    }
    if (!also_decomposed) continue;
    cpu::CpuDevice host(allocator(), {});
    const auto queue = backend.device->create_queue();
    const auto host_queue = host.create_queue();
    EagerBuilder b({*backend.device, *queue, host, *host_queue});
    std::vector<Value> values;
    for (const Tensor& input : inputs) values.push_back(Value::of(input));
    CHECK_EQ(mismatch(b.host(ops::decompose(b, op, values, {want.dtype(), want.dims()})[0]), want,
                      tolerance, tolerance),
             "");
  }
}

inline double broadcast_get(const Tensor& x, Dims index) {
  for (int axis = 0; axis < x.rank(); ++axis) index[axis] %= x.dims()[axis];
  return get(x, index);
}

}  // namespace weft::test
