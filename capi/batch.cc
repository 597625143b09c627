// Ragged batches.
#include "src/runtime/batch.h"

#include "capi/scope.h"

using namespace weft;
using namespace weft::capi;

struct weft_batch : Counted {
  weft_batch(ContextPtr owner, BatchLayout axes) : context(std::move(owner)), layout(axes) {}

  void add(Owned<weft_tensor> sample) {
    data.push_back(&sample->value.tensor);
    samples.push_back(std::move(sample));
  }
  BatchView view() const { return {context->engine(), layout, data}; }

  ContextPtr context;
  BatchLayout layout;
  std::vector<Owned<weft_tensor>> samples;
  std::vector<const Tensor*> data;  // of the samples
};

namespace {

weft_error* run_batch_op(const char* op, const weft_batch* batch, weft_batch** result,
                         FunctionRef<std::vector<Tensor>(const BatchView&)> function) {
  return guard([&] {
    weft_batch*& out = output(op, "result", result);
    const weft_batch& given = require(op, "batch", batch);
    Owned<weft_batch> made = make_handle<weft_batch>(given.context, given.layout);
    for (Tensor& sample : function(given.view())) {
      made->add(make_handle<weft_tensor>(given.context, std::move(sample)));
    }
    out = made.release();
  });
}

// A build that can make no batch drops the function.
[[gnu::always_inline]] inline weft_error* apply_to_batch(
    const char* op, const weft_batch* batch, weft_batch** result,
    FunctionRef<std::vector<Tensor>(const BatchView&)> function) {
  if (builds("batches")) return run_batch_op(op, batch, result, function);
  return guard([&] {
    output(op, "result", result);
    require_part("batches");
  });
}

}  // namespace

weft_error* weft_batch_create(weft_context* context, weft_tensor* const* samples, size_t count,
                              const char* layout, weft_batch** batch) {
  return guard([&] {
    const char* op = "batch_create";
    weft_batch*& out = output(op, "batch", batch);
    require_part("batches");
    const ContextPtr& owner = require(op, "context", context).context;
    const std::span<weft_tensor* const> given = require_array(op, "samples", samples, count);
    std::vector<const Tensor*> data;
    data.reserve(count);
    for (const weft_tensor* sample : given) {
      data.push_back(&data_of(op, cat("sample ", data.size()).c_str(), sample, owner.get()));
    }
    Owned<weft_batch> made = make_handle<weft_batch>(owner, BatchLayout(layout, data));
    for (weft_tensor* sample : given) made->add(Owned<weft_tensor>(retain(sample)));
    out = made.release();
  });
}

weft_batch* weft_batch_retain(weft_batch* batch) { return retain(batch); }
void weft_batch_release(weft_batch* batch) { release(batch); }

size_t weft_batch_size(const weft_batch* batch) { return batch ? batch->samples.size() : 0; }

const char* weft_batch_layout(const weft_batch* batch) {
  return batch ? batch->layout.name() : nullptr;
}

weft_tensor* weft_batch_sample(const weft_batch* batch, size_t index) {
  return index < weft_batch_size(batch) ? batch->samples[index].get() : nullptr;
}

weft_error* weft_batch_flip(const weft_batch* batch, const int32_t* horizontal,
                            size_t horizontal_count, const int32_t* vertical, size_t vertical_count,
                            const int32_t* depthwise, size_t depthwise_count, weft_batch** result) {
  const FlipFlags flags{
      {horizontal, horizontal_count}, {vertical, vertical_count}, {depthwise, depthwise_count}};
  return apply_to_batch("batch_flip", batch, result,
                        [&](const BatchView& view) { return flip_batch(view, flags); });
}

weft_error* weft_batch_crop(const weft_batch* batch, const int64_t* windows, size_t count,
                            weft_batch** result) {
  return apply_to_batch("batch_crop", batch, result,
                        [&](const BatchView& view) { return crop_batch(view, {windows, count}); });
}

weft_error* weft_batch_pad(const weft_batch* batch, const int64_t* paddings, size_t count,
                           weft_pad_mode mode, const weft_tensor* fill, weft_batch** result) {
  const char* op = "batch_pad";
  return apply_to_batch(op, batch, result, [&](const BatchView& view) {
    const Tensor* value = fill ? &data_of(op, "fill", fill, batch->context.get()) : nullptr;
    return pad_batch(view, {paddings, count}, to_pad_mode(op, mode), value);
  });
}

weft_error* weft_batch_resize(const weft_batch* batch, const int64_t* sizes, size_t count,
                              const weft_resize_options* options, weft_batch** result) {
  const char* op = "batch_resize";
  return apply_to_batch(op, batch, result, [&](const BatchView& view) {
    return resize_batch(view, {sizes, count}, to_resize_options(op, options));
  });
}

weft_error* weft_batch_normalize(const weft_batch* batch, const float* mean, const float* stddev,
                                 size_t channels, size_t count, weft_batch** result) {
  return apply_to_batch("batch_normalize", batch, result, [&](const BatchView& view) {
    return normalize_batch(view, {mean, count}, {stddev, count}, channels);
  });
}

weft_error* weft_batch_stack(const weft_batch* batch, const char* layout, weft_tensor** result) {
  return guard([&] {
    weft_tensor*& out = output("batch_stack", "result", result);
    require_part("batches");
    const weft_batch& given = require("batch_stack", "batch", batch);
    out = make_handle<weft_tensor>(given.context, stack_batch(given.view(), layout)).release();
  });
}
