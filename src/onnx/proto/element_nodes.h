// The ONNX node of each elementwise op, for the importer and the writer.
#pragma once

#include "src/ir/elementwise.h"

namespace weft::onnx {

struct ElementNode {
  const char* type = nullptr;  // null if ONNX has none
  uint8_t first_opset = 0;
  const char* note = "";
};

constexpr ElementNode node_of(ElementOp op) {
  switch (op) {
#define WEFT_OP(id, value, name, arity, dtypes, clauses) \
  case ElementOp::k##id: clauses break;
#define ONNX(...) return {__VA_ARGS__};
#include "src/ir/elementwise_ops.inc"
    default: break;
  }
  return {};
}

}  // namespace weft::onnx
