#include "src/cpu/integer/layer.h"

namespace weft::cpu::integer {

Layer::Layer(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
             const PackedWeights& layout)
    : op_(op),
      layout_(layout),
      packed_(spec.constants->packed(
          1, layout.format(), [&](const Tensor& filter) { return layout.pack(filter, machine); })),
      flip_((spec.inputs[0].dtype == DType::kI8) != holds_signed_bytes(layout.word) ? 0x80 : 0),
      columns_(spec.outputs[0].dims[3]),
      output_dtype_(spec.outputs[0].dtype),
      residual_is_signed_(op.residual && spec.inputs.back().dtype == DType::kI8),
      is_shifted_(holds_bytes(layout.word) && spec.inputs[1].dtype == DType::kI16) {}

Finishing Layer::finishing(const Launch& launch, const int32_t* sums, const Panel& panel,
                           int64_t first_pixel, int64_t pixels) const {
  const int64_t column = panel.first_column;
  const int64_t element = first_pixel * columns_ + column;
  int32_t zero = holds_bytes(layout_.word) ? zero_point(launch) : 0;
  if (holds_signed_bytes(layout_.word) && zero >= 0x80) zero -= 0x100;
  const auto input = [&](size_t index) { return launch.inputs[index]; };
  return {.op = &op_,
          .dtype = output_dtype_,
          .sums = sums,
          .sums_stride = panel.vectors * layout_.lanes,
          .pixels = pixels,
          .columns = panel.columns,
          .weight_sums = weight_sums() + column,
          .zero = zero,
          .offsets = input(QuantizedConv::kOffsetInput).as<int32_t>() + column,
          .scales = input(QuantizedConv::kScaleInput).as<float>() + column,
          .biases = input(QuantizedConv::kBiasInput).as<float>() + column,
          .residual =
              op_.residual ? input(QuantizedConv::kResidualInput).as<uint8_t>() + element : nullptr,
          .residual_is_signed = residual_is_signed_,
          .output = launch.outputs[0].as() + element * size_of(output_dtype_),
          .output_stride = columns_};
}

}  // namespace weft::cpu::integer
