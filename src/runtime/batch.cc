#include "src/runtime/batch.h"

#include <algorithm>
#include <array>

#include "src/ops/movement.h"
#include "src/ops/views.h"
#include "src/runtime/batch_launcher.h"

namespace weft {
namespace {

constexpr const char* kLayouts[] = {"FDHWC", "FHWC", "DHWC", "HWC", "FCDHW", "FCHW", "CDHW", "CHW"};

template <class T>
void check_entries(const char* op, const char* argument, PerSample<T> list,
                   const BatchView& batch) {
  if (list.count != 1 && list.count != batch.samples.size()) {
    invalid(op, ": ", argument, " has ", list.count, " entries, but needs 1, or one for each of ",
            batch.samples.size(), " samples");
  }
  if (list.values == nullptr && list.count > 0) invalid(op, ": ", argument, " is NULL");
}

using SampleOp = FunctionRef<Value(Builder& b, const Value& sample, size_t index)>;

std::vector<Tensor> for_each_sample(const char* op, const BatchView& batch, SampleOp sample_op) {
  BatchLauncher launcher(batch.engine);
  std::vector<Tensor> results;
  results.reserve(batch.samples.size());
  for (size_t i = 0; i < batch.samples.size(); ++i) {
    launcher.start_sample();
    try {
      results.push_back(launcher.detach(sample_op(launcher, Value::of(*batch.samples[i]), i)));
    } catch (const Error& error) {
      fail(error.code(), op, ": sample ", i, ": ", error.what());
    }
  }
  launcher.flush();
  return results;
}

// [entries, channels] on the device, so that it is sent there once.
Value statistics_table(const Engine& engine, PerSample<float> list, int64_t channels) {
  EagerBuilder b(engine);
  const Dims dims = {static_cast<int64_t>(list.count), channels};
  return Value::of(to_device(engine, ops::constant(b, DType::kF32, dims, list.values).tensor));
}

// (x - mean) / stddev in one pass, for inputs in that order.
Elementwise normalize_program(DType dtype) {
  Elementwise program;
  const auto append = [&](ElementOp op, uint8_t first, uint8_t second) {
    program.append({op, DType::kF32, {first, second}});
    return static_cast<uint8_t>(2 + program.length);
  };
  const uint8_t x = dtype == DType::kF32 ? 0 : append(ElementOp::kCast, 0, 0);
  append(ElementOp::kDiv, append(ElementOp::kSub, x, 1), 2);
  return program;
}

// The axes of `layout` in the order that `order` names them.
Dims stacking_order(BatchLayout layout, const char* order) {
  if (order == nullptr) return Dims::iota(layout.rank());
  const std::string_view letters = order;
  Dims permutation;
  for (const char letter : letters.substr(0, kMaxRank)) permutation.push_back(layout.axis(letter));
  if (!is_permutation(permutation, layout.rank())) {
    invalid("batch_stack: layout ", Quoted{letters}, " is no reordering of the batch's ",
            layout.name());
  }
  return permutation;
}

}  // namespace

BatchLayout::BatchLayout(const char* name, std::span<const Tensor* const> samples) {
  const char* op = "batch_create";
  for (size_t i = 1; i < samples.size(); ++i) {
    if (samples[i]->dtype() == samples[0]->dtype() && samples[i]->rank() == samples[0]->rank()) {
      continue;
    }
    invalid(op, ": sample ", i, " is ", samples[i]->desc, " and sample 0 is ", samples[0]->desc,
            ", but all must have one dtype and rank");
  }
  const auto fits = [&](std::string_view layout) {
    return samples.empty() || std::ssize(layout) == samples[0]->rank();
  };
  const auto* found = std::ranges::find_if(
      kLayouts, [&](std::string_view layout) { return name ? layout == name : fits(layout); });
  if (found == std::end(kLayouts)) {
    if (name == nullptr) {
      invalid(op, ": samples need rank 3, 4 or 5, but sample 0 is ", samples[0]->desc);
    }
    invalid(op, ": layout ", Quoted{name},
            " is none of FDHWC, FHWC, DHWC, HWC, FCDHW, FCHW, CDHW and CHW");
  }
  name_ = *found;
  if (!fits(name_)) {
    invalid(op, ": layout ", name_, " needs rank ", rank(), ", but sample 0 is ", samples[0]->desc);
  }
}

std::vector<Tensor> flip_batch(const BatchView& batch, const FlipFlags& flags) {
  struct Direction {
    const char* name;
    char letter;
    PerSample<int32_t> flags;
    bool by_default;
  };
  const Direction directions[] = {{"horizontal", 'W', flags.horizontal, true},
                                  {"vertical", 'H', flags.vertical, false},
                                  {"depthwise", 'D', flags.depthwise, false}};
  const char* op = "batch_flip";
  for (const Direction& direction : directions) {
    if (direction.flags.count > 0) check_entries(op, direction.name, direction.flags, batch);
  }
  return for_each_sample(op, batch, [&](Builder& b, const Value& sample, size_t index) {
    Dims axes;
    for (const auto& [name, letter, list, by_default] : directions) {
      const bool flips = list.count == 0 ? by_default : *list.entry(index) != 0;
      if (flips && batch.layout.axis(letter) >= 0) axes.push_back(batch.layout.axis(letter));
    }
    return ops::flip(b, sample, axes);
  });
}

std::vector<Tensor> crop_batch(const BatchView& batch, PerSample<int64_t> windows) {
  const char* op = "batch_crop";
  check_entries(op, "windows", windows, batch);
  const size_t spatial_rank = batch.layout.spatial_rank();
  return for_each_sample(op, batch, [&](Builder& b, const Value& sample, size_t index) {
    const int64_t* pairs = windows.entry(index, 2 * spatial_rank);
    std::array<ops::SliceRange, 3> ranges;
    for (size_t i = 0; i < spatial_rank; ++i) {
      const int axis = batch.layout.first_spatial_axis() + static_cast<int>(i);
      const int64_t start = pairs[2 * i];
      const int64_t extent = pairs[2 * i + 1];
      if (start < 0 || extent < 0 || extent > sample.dim(axis) - start) {
        invalid("the window with start ", start, " and extent ", extent, " does not fit axis ",
                std::string_view(batch.layout.name() + axis, 1), " of ", sample.dims());
      }
      ranges[i] = {axis, start, start + extent};
    }
    return ops::slice(b, sample, std::span(ranges).first(spatial_rank));
  });
}

std::vector<Tensor> pad_batch(const BatchView& batch, PerSample<int64_t> paddings, PadMode mode,
                              const Tensor* fill) {
  const char* op = "batch_pad";
  check_entries(op, "paddings", paddings, batch);
  if (batch.samples.empty()) return {};
  EagerBuilder eager(batch.engine);
  const Tensor given = fill ? *fill : ops::scalar(eager, batch.samples[0]->dtype(), 0).tensor;
  const Value value = Value::of(to_device(batch.engine, given));
  const int spatial_rank = batch.layout.spatial_rank();
  return for_each_sample(op, batch, [&](Builder& b, const Value& sample, size_t index) {
    const int64_t* pairs = paddings.entry(index, 2 * spatial_rank);
    Dims before = Dims::filled(sample.rank(), 0);
    Dims after = before;
    for (int i = 0; i < spatial_rank; ++i) {
      before[batch.layout.first_spatial_axis() + i] = pairs[2 * i];
      after[batch.layout.first_spatial_axis() + i] = pairs[2 * i + 1];
    }
    return ops::pad(b, sample, before, after, mode, value);
  });
}

std::vector<Tensor> resize_batch(const BatchView& batch, PerSample<int64_t> sizes,
                                 const ops::ResizeOptions& options) {
  const char* op = "batch_resize";
  check_entries(op, "sizes", sizes, batch);
  const int spatial_rank = batch.layout.spatial_rank();
  return for_each_sample(op, batch, [&](Builder& b, const Value& sample, size_t index) {
    Dims dims = sample.dims();
    std::copy_n(sizes.entry(index, spatial_rank), spatial_rank,
                dims.begin() + batch.layout.first_spatial_axis());
    return ops::resize(b, sample, dims, options);
  });
}

std::vector<Tensor> normalize_batch(const BatchView& batch, PerSample<float> mean,
                                    PerSample<float> stddev, size_t channels) {
  const char* op = "batch_normalize";
  check_entries(op, "mean", mean, batch);
  check_entries(op, "stddev", stddev, batch);
  if (batch.samples.empty()) return {};
  const int axis = batch.layout.axis('C');
  for (size_t i = 0; i < batch.samples.size() && channels != 1; ++i) {
    const Dims& dims = batch.samples[i]->dims();
    if (static_cast<size_t>(dims[axis]) == channels) continue;
    invalid(op, ": sample ", i, ": channels is ", channels, ", but shape ", dims, " has ",
            dims[axis]);
  }
  const Value means = statistics_table(batch.engine, mean, static_cast<int64_t>(channels));
  const Value stddevs = statistics_table(batch.engine, stddev, static_cast<int64_t>(channels));
  const Primitive program = normalize_program(batch.samples[0]->dtype());
  return for_each_sample(op, batch, [&](Builder& b, const Value& sample, size_t index) {
    const auto entry_of = [&](const Value& table) {
      const int64_t row = table.dim(0) == 1 ? 0 : static_cast<int64_t>(index);
      return ops::along_axis(b, ops::slice(b, table, {0, row, row + 1}), axis, sample.rank());
    };
    const Value shift = entry_of(means);
    const Value divisor = entry_of(stddevs);
    return b.emit(program, {&sample, &shift, &divisor}, DType::kF32, sample.dims());
  });
}

Tensor stack_batch(const BatchView& batch, const char* order) {
  const char* op = "batch_stack";
  const Dims permutation = stacking_order(batch.layout, order);
  if (batch.samples.empty()) invalid(op, ": the batch is empty, so the result has no shape");
  const Tensor& first = *batch.samples[0];
  for (size_t i = 1; i < batch.samples.size(); ++i) {
    if (batch.samples[i]->dims() == first.dims()) continue;
    invalid(op, ": sample ", i, " has shape ", batch.samples[i]->dims(), ", but sample 0 has ",
            first.dims());
  }
  const TensorDesc slot = first.desc.permuted(permutation).dense();
  Dims dims = slot.dims;
  dims.insert(0, std::ssize(batch.samples));
  Tensor result = allocate_tensor(batch.engine.device, TensorDesc::row_major(slot.dtype, dims, op));

  BatchLauncher launcher(batch.engine);
  Tensor target{slot.permuted(inverse_permutation(permutation)), result.buffer, 0};
  for (const Tensor* sample : batch.samples) {
    launcher.start_sample();
    launcher.copy_into(*sample, target);
    target.offset_bytes += slot.bytes();
  }
  launcher.flush();
  return result;
}

}  // namespace weft
