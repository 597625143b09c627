// Ragged batches: lists of tensors of one dtype and rank, each with its own shape and memory.
// Their ops are the ordinary ones, called for each sample; include/weft/weft.h describes them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "src/exec/engine.h"
#include "src/ops/resize.h"

namespace weft {

// The names of a sample's axes.
class BatchLayout {
 public:
  // Checks that the samples agree with each other and with the layout. A null name stands for the
  // first layout of their rank.
  BatchLayout(const char* name, std::span<const Tensor* const> samples);

  const char* name() const { return name_; }
  int rank() const { return static_cast<int>(std::string_view(name_).size()); }
  // -1 if there is none.
  int axis(char letter) const { return static_cast<int>(std::string_view(name_).find(letter)); }
  // The spatial axes follow each other: D if there is one, then H and W.
  int spatial_rank() const { return axis('D') < 0 ? 2 : 3; }
  int first_spatial_axis() const { return axis('W') + 1 - spatial_rank(); }

 private:
  const char* name_ = nullptr;  // a literal
};

// What a batch op works on.
struct BatchView {
  const Engine& engine;
  BatchLayout layout;
  std::span<const Tensor* const> samples;
};

// An argument with one entry for all samples, or one for each.
template <class T>
struct PerSample {
  const T* values = nullptr;
  size_t count = 0;

  // For entries of `width` values.
  const T* entry(size_t sample, size_t width = 1) const {
    return values + (count == 1 ? 0 : sample) * width;
  }
};

struct FlipFlags {
  PerSample<int32_t> horizontal;
  PerSample<int32_t> vertical;
  PerSample<int32_t> depthwise;
};

// The results are dense and immutable.
std::vector<Tensor> flip_batch(const BatchView& batch, const FlipFlags& flags);
std::vector<Tensor> crop_batch(const BatchView& batch, PerSample<int64_t> windows);
// `fill` may be null.
std::vector<Tensor> pad_batch(const BatchView& batch, PerSample<int64_t> paddings, PadMode mode,
                              const Tensor* fill);
std::vector<Tensor> resize_batch(const BatchView& batch, PerSample<int64_t> sizes,
                                 const ops::ResizeOptions& options);
std::vector<Tensor> normalize_batch(const BatchView& batch, PerSample<float> mean,
                                    PerSample<float> stddev, size_t channels);
// Row-major. `order` may be null.
Tensor stack_batch(const BatchView& batch, const char* order);

}  // namespace weft
