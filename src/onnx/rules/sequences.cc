// Sequences and optionals. Both exist only while a program is replayed: a sequence is a list of
// values, a full optional is its content, and an empty one is an absent value.
#include "src/onnx/import/rules.h"
#include "src/ops/memory_charge.h"
#include "src/ops/movement.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

// A position in [-length, last] as one from 0; `last` if there is none.
int64_t position_in(Builder& b, const Value& given, int64_t length, int64_t last) {
  const int64_t position =
      given ? host_int(b, require_tensor(given, "the position"), "the position") : last;
  if (position < -length || position > last) {
    invalid("position ", position, " is out of range for a sequence of ", length);
  }
  return position < 0 ? position + length : position;
}

ReplayFn identity_rule(Node&) { return nullptr; }

ReplayFn empty_rule(Node& node) {
  node.dtype("dtype");  // only checked: an empty list needs no type
  return [](Builder& b, Inputs, Outputs out) { out[0] = make_sequence(b, Sequence()); };
}

ReplayFn construct_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    for (const Value& item : in) require_tensor(item, "each item");
    out[0] = make_sequence(b, in);
  };
}

ReplayFn length_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    out[0] = scalar(b, DType::kI64, static_cast<double>(require_sequence(in[0]).size()));
  };
}

ReplayFn at_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    const Sequence& items = require_sequence(in[0]);
    out[0] = items[position_in(b, in[1], items.size(), items.size() - 1)];
  };
}

ReplayFn insert_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    const Sequence& items = require_sequence(in[0]);
    const int64_t position = position_in(b, in[2], items.size(), items.size());
    out[0] = make_sequence(b, items.inserted(position, require_tensor(in[1], "the item")));
  };
}

ReplayFn erase_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    const Sequence& items = require_sequence(in[0]);
    out[0] = make_sequence(b, items.erased(position_in(b, in[1], items.size(), items.size() - 1)));
  };
}

ReplayFn concat_items_rule(Node& node) {
  const int64_t axis = node.integer("axis");
  return [axis, stacks = node.flag("new_axis")](Builder& b, Inputs in, Outputs out) {
    const Values items = require_sequence(in[0]).values();
    out[0] = stacks ? stack(b, items, axis) : concat(b, items, axis);
  };
}

// Parts of one size, of which the last may be shorter.
Ints even_sizes(int64_t extent, int64_t size) {
  if (size < 1) invalid("the size ", size, " of the parts is below 1");
  const int64_t count = ceil_div(extent, size);
  if (count > static_cast<int64_t>(kMaxCalls)) {
    fail(Code::kLimit, "a sequence of ", count, " is longer than the limit of ", kMaxCalls);
  }
  Ints sizes(static_cast<size_t>(count), size);
  if (count > 0) sizes.back() = extent - (count - 1) * size;
  return sizes;
}

ReplayFn split_to_items_rule(Node& node) {
  const int64_t given_axis = node.integer("axis", 0);
  const bool drops_axis = !node.flag("keepdims", true) && !node.has_input(1);
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = require_tensor(in[0], "the input");
    const int axis = resolve_axis("split", given_axis, x.rank());
    Ints sizes = in[1] ? host_ints(b, require_tensor(in[1], "split"), "split") : Ints{1};
    if (!in[1] || in[1].rank() == 0) sizes = even_sizes(x.dim(axis), sizes[0]);
    Values parts = split(b, x, axis, Extents(sizes.begin(), sizes.end()));
    for (Value& part : parts) {
      if (drops_axis) part = squeeze(b, part, axis);
    }
    out[0] = make_sequence(b, parts);
  };
}

ReplayFn optional_rule(Node& node) {
  node.ignore("type");  // an absent value needs none
  return [](Builder&, Inputs in, Outputs out) { out[0] = in[0]; };
}

ReplayFn has_element_rule(Node&) {
  return
      [](Builder& b, Inputs in, Outputs out) { out[0] = scalar(b, DType::kBool, in[0] ? 1 : 0); };
}

ReplayFn get_element_rule(Node&) {
  return [](Builder&, Inputs in, Outputs out) {
    if (!in[0]) invalid("the optional is empty");
    out[0] = in[0];
  };
}

}  // namespace

RuleFamily sequence_rules() {
  static constexpr Rule kRules[] = {
      {"ConcatFromSequence", 11, 1, 1, 1, concat_items_rule},
      {"Identity", 1, 1, 1, 1, identity_rule},
      {"Optional", 15, 0, 1, 1, optional_rule},
      {"OptionalGetElement", 15, 1, 1, 1, get_element_rule},
      {"OptionalHasElement", 15, 0, 1, 1, has_element_rule},
      {"SequenceAt", 11, 2, 2, 1, at_rule},
      {"SequenceConstruct", 11, 1, kMany, 1, construct_rule},
      {"SequenceEmpty", 11, 0, 0, 1, empty_rule},
      {"SequenceErase", 11, 1, 2, 1, erase_rule},
      {"SequenceInsert", 11, 2, 3, 1, insert_rule},
      {"SequenceLength", 11, 1, 1, 1, length_rule},
      {"SplitToSequence", 11, 1, 2, 1, split_to_items_rule},
  };
  return {"Sequences and optionals", kBuiltRules<kRules>, Takes::kAnything};
}

}  // namespace weft::onnx
