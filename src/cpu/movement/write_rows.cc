// WriteRows, on tensors seen as [lines, rows, the rest]. A line is, say, one head of one sequence.
//
// With a fourth input, i64 [2], the output is the cache itself, and that input holds P and T, which
// may be less than the extents. Then only the rows that change are touched. Those below P go to the
// scratch first, behind P and the positions, so that the run can be undone.
#include <algorithm>
#include <cstring>

#include "src/core/error.h"
#include "src/cpu/kernels.h"

namespace weft::cpu {
namespace {

// The rows of a tensor with any strides.
class StridedRows {
 public:
  StridedRows(const TensorDesc& desc, int axis)
      : desc_(desc), axis_(axis), element_bytes_(size_of(desc.dtype)), runs_end_(desc.rank()) {
    int64_t run = 1;
    for (; runs_end_ > axis + 1; run *= desc.dims[--runs_end_]) {
      if (desc.dims[runs_end_ - 1] != 1 && desc.strides[runs_end_ - 1] != run) break;
    }
    run_bytes_ = run * element_bytes_;
    runs_ = desc.dims.product(axis + 1, runs_end_);
  }

  int64_t line_offset(int64_t line) const { return offset_of(line, 0, axis_); }
  int64_t row_stride() const { return desc_.strides[axis_] * element_bytes_; }

  // To dense memory.
  void read(const std::byte* row, std::byte* target) const {
    for (int64_t run = 0; run < runs_; ++run) {
      std::memcpy(target + run * run_bytes_, row + offset_of(run, axis_ + 1, runs_end_),
                  static_cast<size_t>(run_bytes_));
    }
  }

 private:
  // In bytes, of the element with this number among the axes [first, end).
  int64_t offset_of(int64_t number, int first, int end) const {
    int64_t offset = 0;
    for (int axis = end - 1; axis >= first && number > 0; --axis) {
      offset += number % desc_.dims[axis] * desc_.strides[axis];
      number /= desc_.dims[axis];
    }
    return offset * element_bytes_;
  }

  TensorDesc desc_;
  int axis_;
  int64_t element_bytes_;
  int runs_end_;  // the axes from here on are contiguous
  int64_t run_bytes_ = 0;
  int64_t runs_ = 0;
};

class WriteRowsKernel final : public Kernel {
 public:
  WriteRowsKernel(const WriteRows& op, const KernelSpec& spec, ThreadPool& pool)
      : cache_(spec.inputs[0], op.axis),
        news_(spec.inputs[1], op.axis),
        output_(spec.outputs[0], op.axis),
        pool_(pool),
        wraps_(op.wraps),
        is_in_place_(spec.inputs.size() > 3),
        batch_(spec.outputs[0].dims[0]),
        lines_(spec.outputs[0].dims.product(0, op.axis)),
        held_(spec.inputs[0].dims[op.axis]),
        count_(spec.inputs[1].dims[op.axis]),
        length_(spec.outputs[0].dims[op.axis]),
        row_bytes_(spec.outputs[0].bytes() / lines_ / length_) {}

  void run(const Launch& launch) const override {
    constexpr int64_t kGrainBytes = 64 << 10;
    const int64_t* positions = launch.inputs[2].as<int64_t>();
    const int64_t held = is_in_place_ ? launch.inputs[3].as<int64_t>()[0] : held_;
    const int64_t length = is_in_place_ ? launch.inputs[3].as<int64_t>()[1] : length_;
    const int64_t highest = wraps_ ? INT64_MAX / 2 : std::min(held, length - count_);
    for (const int64_t position : std::span(positions, static_cast<size_t>(batch_))) {
      if (position >= 0 && position <= highest) continue;
      invalid("write_rows: a position is ", position, ", outside [0, ", highest, "]");
    }
    if (is_in_place_) {
      launch.scratch.as<int64_t>()[0] = held;
      std::copy_n(positions, batch_, launch.scratch.as<int64_t>() + 1);
    }
    const int64_t line_bytes = (is_in_place_ ? count_ + 1 : length) * row_bytes_;
    pool_.for_ranges(lines_, ceil_div(kGrainBytes, line_bytes),
                     [&](int64_t begin, int64_t end, int /*slot*/) {
                       for (int64_t line = begin; line < end; ++line) {
                         write_line(launch, line, positions[batch_of(line)], held, length);
                       }
                     });
  }

  void undo(const Launch& launch) const override {
    const int64_t* record = launch.scratch.as<int64_t>();
    for (int64_t line = 0; line < lines_; ++line) {
      std::byte* rows = launch.outputs[0].as() + output_.line_offset(line);
      for (int64_t i = 0; i < count_; ++i) {
        const int64_t row = row_at(record[1 + batch_of(line)], i);
        if (row >= record[0]) break;
        std::memcpy(rows + row * output_.row_stride(), saved_row(launch, line, i), row_size());
      }
    }
  }

  bool overwrites() const override { return is_in_place_; }
  int64_t scratch_bytes() const override { return is_in_place_ ? saved_offset(lines_, 0) : 0; }
  std::string variant() const override { return is_in_place_ ? "in_place" : ""; }

 private:
  int64_t batch_of(int64_t line) const { return line / (lines_ / batch_); }
  int64_t row_at(int64_t position, int64_t i) const {
    return wraps_ ? (position + i) % length_ : position + i;
  }
  size_t row_size() const { return static_cast<size_t>(row_bytes_); }
  int64_t saved_offset(int64_t line, int64_t i) const {
    return (1 + batch_) * size_of(DType::kI64) + (line * std::min(count_, held_) + i) * row_bytes_;
  }
  std::byte* saved_row(const Launch& launch, int64_t line, int64_t i) const {
    return launch.scratch.as() + saved_offset(line, i);
  }

  void write_line(const Launch& launch, int64_t line, int64_t position, int64_t held,
                  int64_t length) const {
    std::byte* rows = launch.outputs[0].as() + output_.line_offset(line);
    const int64_t stride = output_.row_stride();
    if (!is_in_place_ && held > 0) {
      const std::byte* old = launch.inputs[0].as() + cache_.line_offset(line);
      for (int64_t row = 0; row < held; ++row) {
        cache_.read(old + row * cache_.row_stride(), rows + row * stride);
      }
    }
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t row = row_at(position, i);
      if (is_in_place_ && row < held) {
        std::memcpy(saved_row(launch, line, i), rows + row * stride, row_size());
      }
      news_.read(launch.inputs[1].as() + news_.line_offset(line) + i * news_.row_stride(),
                 rows + row * stride);
    }
    for (int64_t row = std::max(held, position + count_); row < length; ++row) {
      std::memset(rows + row * stride, 0, row_size());
    }
  }

  StridedRows cache_;
  StridedRows news_;
  StridedRows output_;  // each of its rows is dense
  ThreadPool& pool_;
  bool wraps_;
  bool is_in_place_;
  int64_t batch_;
  int64_t lines_;
  int64_t held_;
  int64_t count_;
  int64_t length_;
  int64_t row_bytes_;
};

}  // namespace

KernelPtr prepare(const WriteRows& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<WriteRowsKernel>(op, spec, machine.pool);
}

}  // namespace weft::cpu
