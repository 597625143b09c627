// What a call keeps of the ONNX node that it came from, so that the model can be saved again.
#pragma once

#include "src/onnx/import/node.h"
#include "src/onnx/proto/model_proto.h"

namespace weft::onnx {

// The origin of an imported call. It holds no names, so nodes that are alike share one.
struct SourceNode {
  struct Attribute {
    AttributeProto proto;  // without its tensor or graph
    ConstantPtr tensor;
    Subgraph graph;
  };

  std::string op_type;
  std::string domain;
  int64_t opset = 0;        // of its domain
  size_t input_count = 0;   // the call's other inputs are padding, and captures of subgraphs
  std::vector<bool> named;  // for each output that the file lists: is it more than a gap?
  std::vector<Attribute> attributes;
  bool is_custom = false;  // the host's own op, whatever its name
};

}  // namespace weft::onnx
