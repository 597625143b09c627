// Compiled segments as text for people, and as a Graphviz graph.
#pragma once

#include <span>
#include <string>

#include "src/runtime/segment.h"

namespace weft {

std::string describe_as_text(std::span<const SegmentPtr> segments);
std::string describe_as_dot(const Program& program, std::span<const SegmentPtr> segments);

// The largest arena among the segments, which take turns in one.
int64_t arena_bytes(std::span<const SegmentPtr> segments);
size_t launch_count(std::span<const SegmentPtr> segments);

}  // namespace weft
