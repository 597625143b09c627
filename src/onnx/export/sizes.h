// Writes the formulas of extents as arithmetic on the results of Shape nodes.
#pragma once

#include "src/onnx/export/writer.h"
#include "src/shape/formula.h"

namespace weft::onnx::exporting {

class SizeWriter {
 public:
  explicit SizeWriter(Writer& writer) : writer_(writer) {}

  // Says where the next dimension is read.
  void add_dimension(Ref tensor, int axis) { dimensions_.emplace_back(tensor, axis); }
  // A vector of i64.
  Ref vector_of(std::span<const Extent> extents);

 private:
  // These give i64 [1].
  Ref value_of(const Formula& formula);
  Ref compute(const Formula& formula);
  Ref sum_of(const Formula& formula);

  Writer& writer_;
  std::vector<std::pair<Ref, int>> dimensions_;
  std::map<const Formula*, Ref> computed_;
};

}  // namespace weft::onnx::exporting
