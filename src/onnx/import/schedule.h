// Decides which nodes of a graph run, and in what order.
#pragma once

#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "src/onnx/proto/model_proto.h"

namespace weft::onnx {

struct Schedule {
  std::vector<const NodeProto*> nodes;
  std::unordered_set<std::string_view> read_names;  // by those nodes, or as a result
};

// The nodes that `results` depend on, each after those that it reads. A sorted graph keeps its
// order. Fails on a cycle, and on a name that two nodes write.
Schedule schedule_nodes(std::span<const NodeProto> nodes,
                        std::span<const std::string_view> results);

}  // namespace weft::onnx
