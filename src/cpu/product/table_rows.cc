#include "src/cpu/product/table_rows.h"

#include "src/core/parts.h"
#include "src/cpu/product/packed_matrix.h"

namespace weft::cpu {
namespace dense {
namespace {

class PanelTable final : public TableRows {
 public:
  explicit PanelTable(PackedMatrix matrix) : matrix_(std::move(matrix)) {}
  void read(int64_t row, float* target) const override { matrix_.read_column(row, target); }

 private:
  PackedMatrix matrix_;
};

// Row-major. A narrowed table has its dtype in one more byte.
class FloatTable final : public TableRows {
 public:
  FloatTable(const KernelSpec& spec, const Machine& machine)
      : routines_(narrow_routines(machine.simd)), columns_(spec.inputs[0].dims[1]) {
    buffer_ = spec.constants->packed_matrix(
        0, "table", [&](std::span<const Tensor> parts) { return pack(parts[0], machine); });
    if (buffer_->bytes() < spec.inputs[0].bytes()) {
      dtype_ = static_cast<DType>(buffer_->host()[buffer_->bytes() - 1]);
    }
  }

  void read(int64_t row, float* target) const override {
    routines_.widen(dtype_, buffer_->host() + row * columns_ * size_of(dtype_), columns_, target);
  }

 private:
  BufferPtr pack(const Tensor& values, const Machine& machine) const {
    const DType dtype = narrowest_dtype(values, machine);
    if (dtype == DType::kF32 && values.buffer->bytes() == values.desc.bytes()) return values.buffer;
    const int64_t bytes = values.count() * size_of(dtype);
    BufferPtr packed = allocate_weights(machine, bytes + 1);
    routines_.narrow(dtype, values.data<float>(), values.count(), packed->host());
    packed->host()[bytes] = static_cast<std::byte>(dtype);
    return packed;
  }

  const NarrowRoutines& routines_;
  int64_t columns_;
  DType dtype_ = DType::kF32;
  BufferPtr buffer_;
};

}  // namespace
}  // namespace dense

std::unique_ptr<TableRows> pack_table(const Gather& op, const KernelSpec& spec,
                                      const Machine& machine) {
  using namespace dense;
  if (op.axis != 0 || spec.inputs[0].rank() != 2 || !spec.is_constant(0)) return nullptr;
  const std::optional<StoredMatrix> stored = spec.constants->stored_matrix(0);
  if (!stored) return nullptr;
  if (op.shares_table || stored->encoding) {
    if (!builds("matrices")) return nullptr;
    std::optional<PackedMatrix> matrix =
        PackedMatrix::of(spec, 0, true, {machine, vector_routines(machine.simd)});
    return matrix ? std::make_unique<PanelTable>(*std::move(matrix)) : nullptr;
  }
  const bool suits = !stored->is_transposed && spec.inputs[0].bytes() >= kMinNarrowedBytes;
  return suits ? std::make_unique<FloatTable>(spec, machine) : nullptr;
}

}  // namespace weft::cpu
