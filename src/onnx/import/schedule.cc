#include "src/onnx/import/schedule.h"

#include <algorithm>
#include <unordered_map>

#include "src/core/error.h"

namespace weft::onnx {
namespace {

using Writers = std::unordered_map<std::string_view, size_t>;

Writers find_writers(std::span<const NodeProto> nodes) {
  Writers writers;
  writers.reserve(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string& name : nodes[index].outputs) {
      if (!name.empty() && !writers.emplace(name, index).second) {
        fail(Code::kInvalidModel, "the value ", Quoted{name}, " is written twice");
      }
    }
  }
  return writers;
}

// A depth-first search with its own stack, since a chain may be a million nodes long.
std::vector<const NodeProto*> sort_nodes(std::span<const NodeProto> nodes) {
  enum class State : uint8_t { kNew, kOpen, kDone };
  const Writers writers = find_writers(nodes);
  std::vector<State> states(nodes.size(), State::kNew);
  std::vector<const NodeProto*> sorted;
  std::vector<size_t> stack;
  const auto push_writer = [&](const std::string& name) {
    const auto writer = writers.find(name);
    if (writer == writers.end() || states[writer->second] == State::kDone) return;
    if (states[writer->second] == State::kOpen) {
      fail(Code::kInvalidModel, "the graph has a cycle through the value ", Quoted{name});
    }
    stack.push_back(writer->second);
  };
  for (size_t root = 0; root < nodes.size(); ++root) {
    stack.push_back(root);
    while (!stack.empty()) {
      const size_t index = stack.back();
      if (states[index] == State::kNew) {
        states[index] = State::kOpen;
        for_each_read(nodes[index], push_writer);
        continue;
      }
      if (states[index] == State::kOpen) sorted.push_back(&nodes[index]);
      states[index] = State::kDone;
      stack.pop_back();
    }
  }
  return sorted;
}

}  // namespace

Schedule schedule_nodes(std::span<const NodeProto> nodes,
                        std::span<const std::string_view> results) {
  Schedule schedule;
  schedule.read_names.insert(results.begin(), results.end());
  schedule.read_names.erase("");
  const auto is_read = [&](const std::string& name) { return schedule.read_names.contains(name); };
  const std::vector<const NodeProto*> sorted = sort_nodes(nodes);
  for (size_t index = sorted.size(); index-- > 0;) {
    const NodeProto& node = *sorted[index];
    if (std::ranges::none_of(node.outputs, is_read)) continue;
    schedule.nodes.push_back(&node);
    for_each_read(node, [&](const std::string& name) { schedule.read_names.insert(name); });
  }
  std::ranges::reverse(schedule.nodes);
  return schedule;
}

}  // namespace weft::onnx
