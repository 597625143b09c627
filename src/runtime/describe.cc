#include "src/runtime/describe.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/runtime/segment_cache.h"

namespace weft {
namespace {

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size() + 1, width), ' ');
  return text;
}

// For the inside of a DOT string, where '&' starts an entity.
std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

std::string dot_inputs(const Program& program, const Segment& segment, const std::string& prefix) {
  std::string text;
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    const auto port = std::ranges::find(program.inputs, segment.inputs[i], &Port::slot);
    const bool is_named = segment.is_whole && port != program.inputs.end();
    text +=
        cat("    ", prefix, "in", i, " [shape=ellipse, label=\"",
            is_named ? dot_escaped(port->name) : "input", "\\n", segment.input_descs[i], "\"];\n");
  }
  return text;
}

std::string dot_step(const Program& program, const Segment& segment, size_t index,
                     const std::string& prefix) {
  const Step& step = segment.executable.steps[index];
  const PreparedKernel& info = *step.prepared;
  const bool is_fallback = info.kernel->is_fallback();
  const std::string name = cat(prefix, "step", index);
  const char* colour = is_fallback ? "lightpink" : (step.is_conversion ? "khaki" : "white");
  std::string text = cat("    ", name, " [fillcolor=", colour, ", label=\"", dot_escaped(info.name),
                         is_fallback ? " (on the CPU)" : "", "\\n", dot_escaped(step.label), "\\n",
                         info.work->types, "\"];\n");
  for (const int source : step.sources) {
    text += cat("    ", prefix, source < 0 ? "in" : "step", source < 0 ? -1 - source : source,
                " -> ", name, ";\n");
  }
  for (const Location& output : std::span(step.operands).subspan(step.input_count)) {
    if (output.space != Location::Space::kOutput) continue;
    text += cat("    ", prefix, "out", output.index, " [shape=ellipse, label=\"",
                segment.is_whole ? dot_escaped(program.outputs[output.index].name) : "output",
                "\"];\n    ", name, " -> ", prefix, "out", output.index, ";\n");
  }
  return text;
}

}  // namespace

int64_t arena_bytes(std::span<const SegmentPtr> segments) {
  int64_t bytes = 0;
  for (const SegmentPtr& segment : segments) {
    bytes = std::max(bytes, segment->executable.total_arena_bytes());
  }
  return bytes;
}

size_t launch_count(std::span<const SegmentPtr> segments) {
  size_t count = 0;
  for (const SegmentPtr& segment : segments) count += segment->executable.launches();
  return count;
}

std::string describe_as_text(std::span<const SegmentPtr> segments) {
  std::string text;
  size_t steps = 0;
  size_t conversions = 0;
  size_t fallbacks = 0;
  for (size_t i = 0; i < segments.size(); ++i) {
    if (!segments[i]->is_whole) text += cat("segment ", i, ":\n");
    for (const Step& step : segments[i]->executable.steps) {
      const PreparedKernel& info = *step.prepared;
      const bool is_fallback = info.kernel->is_fallback();
      text += cat(padded(cat(steps++), 5), padded(info.name, 36), info.work->types, "  ",
                  step.label, is_fallback ? "  (falls back to the CPU)" : "", "\n");
      conversions += step.is_conversion ? 1 : 0;
      fallbacks += is_fallback ? 1 : 0;
    }
  }
  return cat(text, "steps: ", steps, ", layout conversions: ", conversions,
             ", fallbacks to the CPU: ", fallbacks, ", arena: ", arena_bytes(segments),
             " bytes, weights: ", weight_bytes(segments), " bytes\n");
}

std::string describe_as_dot(const Program& program, std::span<const SegmentPtr> segments) {
  std::string text = "digraph model {\n  node [shape=box, style=filled, fillcolor=white];\n";
  for (size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = *segments[i];
    const std::string prefix = cat("s", i, "_");
    text += cat("  subgraph ", segment.is_whole ? "" : "cluster_", "segment", i, " {\n",
                dot_inputs(program, segment, prefix));
    for (size_t index = 0; index < segment.executable.steps.size(); ++index) {
      text += dot_step(program, segment, index, prefix);
    }
    text += "  }\n";
  }
  return text + "}\n";
}

}  // namespace weft
