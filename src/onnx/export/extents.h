// Finds how a number that differs between the probes follows from the extents of earlier tensors,
// and writes the nodes that compute it.
#pragma once

#include <optional>

#include "src/onnx/export/net.h"
#include "src/onnx/export/writer.h"

namespace weft::onnx::exporting {

class ExtentSolver {
 public:
  explicit ExtentSolver(Writer& writer) : writer_(writer) {}

  // Offers one axis of a tensor for later formulas.
  void note(Ref tensor, int axis, Series extents);

  bool can_compute(const Series& number) const { return is_fixed(number) || fit(number); }
  // i64 [1]. It must be computable.
  Ref compute(const Series& number);

 private:
  struct Source {
    Ref tensor;
    int axis;
    Series extents;
  };
  // (factor * x + offset) / divisor * multiple, where x is a source, or two or three joined by
  // `op`.
  struct Formula {
    std::vector<const Source*> sources;
    const char* op = nullptr;
    int64_t factor = 1;
    int64_t offset = 0;
    int64_t divisor = 1;
    int64_t multiple = 1;
  };

  std::optional<Formula> fit(const Series& number) const;
  std::optional<Formula> fit_joined(const Series& number) const;
  static bool fit_line(const Series& x, const Series& number, Formula& formula);
  static bool fit_stairs(const Series& x, const Series& number, Formula& formula);

  Writer& writer_;
  std::vector<Source> sources_;  // no two with equal extents
  std::map<Series, Ref> computed_;
};

}  // namespace weft::onnx::exporting
