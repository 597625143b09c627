// Decides whether a trace, given other extents, computes what the trace at those extents does.
#pragma once

#include "src/onnx/export/trace.h"

namespace weft::onnx::exporting {

class Agreement {
 public:
  explicit Agreement(const Engine& engine) : engine_(engine) {}

  // Nothing if `general`, at the point of `other`, is the same graph but for steps that do nothing
  // there. Otherwise the label of a call at which they part. `general` must have no guards.
  std::optional<std::string_view> first_difference(const Trace& general, const Trace& other);

 private:
  const Engine& engine_;
  std::map<Hash, Hash> contents_;  // of constants, by their keys
};

}  // namespace weft::onnx::exporting
