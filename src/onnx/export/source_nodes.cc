#include "src/onnx/export/source_nodes.h"

#include "src/core/error.h"
#include "src/exec/eager.h"
#include "src/onnx/export/trace.h"
#include "src/onnx/import/source_node.h"

namespace weft::onnx::exporting {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// One node on its way into the file.
class NodeCopy {
 public:
  // `operands` has an entry for each of the call's inputs.
  NodeCopy(Writer& writer, const Engine& engine, const Call& call, std::vector<Ref> operands)
      : w_(writer),
        engine_(engine),
        call_(call),
        source_(*origin_as<SourceNode>(call)),
        op_(source_.op_type),
        operands_(std::move(operands)),
        inputs_(operands_.begin(),
                operands_.begin() + static_cast<ptrdiff_t>(source_.input_count)) {
    for (const SourceNode::Attribute& each : source_.attributes) kept_.push_back(&each);
  }

  // Gives the first output.
  Ref write() {
    if (!source_.domain.empty()) {
      w_.import_domain(source_.domain, source_.opset);
      return write_node();
    }
    if (source_.is_custom) return write_node();
    check_opset();
    move_attributes_to_inputs();
    if (is_before(13, {"Softmax", "LogSoftmax", "Hardmax"})) return write_flattened();
    if (op_ == "Upsample" || is_before(11, {"Resize"})) return write_old_resize();
    // The scales are then empty, which later opsets do not allow.
    if (is_before(13, {"Resize"}) && has_input(3)) inputs_[2] = Ref::kAbsent;
    if (has_text("tf_half_pixel_for_nn")) shift_to_half_pixel();
    if (op_ == "Scatter") op_ = "ScatterElements";
    if (op_ == "DynamicSlice") op_ = "Slice";
    if (is_before(12, {"Dropout"})) take("ratio");
    // ONNX's checker does not know the default.
    if (op_ == "MeanVarianceNormalization" && kept_.empty())
      added_.emplace_back("axes", Dims{0, 2, 3});
    if (is_before(16, {"RoiAlign"})) {
      added_.emplace_back("coordinate_transformation_mode", "output_half_pixel");
    }
    if (is_before(18, {"Split"}) && !has_input(1)) {
      inputs_.resize(1);
      added_.emplace_back("num_outputs", int64_t{std::ssize(source_.named)});
    }
    return write_node();
  }

 private:
  bool is_before(int64_t opset, std::initializer_list<std::string_view> ops) const {
    return source_.opset < opset && is_among(op_, ops);
  }

  bool has_input(size_t index) const {
    return index < inputs_.size() && inputs_[index] != Ref::kAbsent;
  }

  // Removes an attribute; null if there is none.
  const AttributeProto* take(std::string_view name) {
    const auto has_name = [&](const auto* each) { return each->proto.name == name; };
    const auto found = std::ranges::find_if(kept_, has_name);
    if (found == kept_.end()) return nullptr;
    const AttributeProto* proto = &(*found)->proto;
    kept_.erase(found);
    return proto;
  }

  bool has_text(std::string_view text) const {
    return std::ranges::any_of(source_.attributes, [&](const SourceNode::Attribute& each) {
      return std::ranges::count(each.proto.strings, text) > 0;
    });
  }

  [[noreturn]] void refuse_form() const {
    fail(Code::kUnsupported, call_.label, ": later opsets lack this form of opset ", source_.opset);
  }

  // Opset 7 changed broadcasting and these few ops. Earlier ones differ in many more.
  bool is_too_old() {
    if (source_.opset >= 7 || op_ == "Upsample") return false;
    return source_.opset < 6 || take("broadcast") != nullptr ||
           (is_among(op_, {"Add", "Div", "Mul", "Pow", "Sub"}) && !kept_.empty()) ||
           is_among(op_, {"BatchNormalization", "Dropout", "GRU", "LSTM", "PRelu", "RNN"});
  }

  void check_opset() {
    const AttributeProto* spatial =
        is_before(9, {"BatchNormalization"}) ? take("spatial") : nullptr;
    const bool is_gone =
        is_too_old() || is_before(21, {"GroupNormalization"}) ||
        is_among(op_,
                 {"Affine", "Crop", "ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh"}) ||
        is_before(9, {"Scan", "MeanVarianceNormalization"}) ||
        (is_before(10, {"Dropout"}) && call_.outputs.size() > 1 && call_.outputs[1] != kNoSlot) ||
        (is_before(14, {"BatchNormalization"}) && source_.named.size() > 1) ||
        (spatial != nullptr && (spatial->ints.empty() || spatial->ints[0] == 0));
    if (is_gone) refuse_form();
    // These changed their meaning after the writer's opset.
    int64_t last = INT64_MAX;
    if (is_before(20, {"DFT", "GridSample"})) last = 19;
    if (is_before(29, {"HammingWindow"})) last = 28;
    w_.require_opset(call_.label, source_.opset, last);
  }

  void set_input(size_t index, Ref value) {
    inputs_.resize(std::max(inputs_.size(), index + 1), Ref::kAbsent);
    inputs_[index] = value;
  }

  void move_integers(const char* name, size_t input) {
    const AttributeProto* found = take(name);
    if (found == nullptr || (found->ints.empty() && found->type == AttributeType::kInts)) return;
    set_input(input, found->ints.empty() ? w_.integer(0) : w_.integers(found->ints));
  }

  // It takes the dtype of the first input.
  void move_real(const char* name, size_t input) {
    const AttributeProto* found = take(name);
    if (found == nullptr) return;
    const Ref value = w_.scalar(DType::kF32, found->floats.empty() ? 0 : found->floats[0]);
    set_input(input, w_.node("CastLike", {value, inputs_[0]}));
  }

  void move_attributes_to_inputs() {
    if (op_.starts_with("Reduce") || is_among(op_, {"Squeeze", "Unsqueeze"}))
      move_integers("axes", 1);
    if (op_ == "Split") move_integers("split", 1);
    if (op_ == "TopK") move_integers("k", 1);
    if (op_ == "Slice") {
      move_integers("starts", 1);
      move_integers("ends", 2);
      move_integers("axes", 3);
    }
    if (op_ == "Pad") {
      move_integers("pads", 1);
      move_real("value", 2);
    }
    if (op_ == "Clip") {
      move_real("min", 1);
      move_real("max", 2);
    }
  }

  // The old softmax works on all axes from the given one on.
  Ref write_flattened() {
    const AttributeProto* given = take("axis");
    int64_t axis = 1;
    if (given != nullptr) axis = given->ints.empty() ? 0 : given->ints[0];
    if (axis == -1) return write_node();
    const Ref x = inputs_[0];
    inputs_[0] = w_.node("Flatten", {x}, {{"axis", axis}});
    return w_.node("Reshape", {write_node(), w_.node("Shape", {x})}, {{"allowzero", 1}});
  }

  // The positions of tf_half_pixel_for_nn lie half a pixel further on. For two of the roundings,
  // another makes up for that.
  void shift_to_half_pixel() {
    for (const char* other : {"linear", "bilinear", "cubic", "ceil", "round_prefer_ceil"}) {
      if (has_text(other)) refuse_form();
    }
    take("coordinate_transformation_mode");
    take("nearest_mode");
    added_.emplace_back("nearest_mode", has_text("floor") ? "round_prefer_ceil" : "ceil");
  }

  float take_real(const char* name) {
    const AttributeProto* found = take(name);
    return found == nullptr || found->floats.empty() ? 0 : found->floats[0];
  }

  // Its nearest neighbour rounds up where an axis shrinks, and down where it grows.
  Ref write_old_resize() {
    if (const AttributeProto* listed = take("scales")) {
      set_input(1, w_.literal(DType::kF32, {std::ssize(listed->floats)}, listed->floats.data()));
    }
    if (source_.opset < 7 && !has_input(1)) {
      const float scales[] = {1, 1, take_real("height_scale"), take_real("width_scale")};
      set_input(1, w_.literal(DType::kF32, {4}, scales));
    }
    const char* mode = has_text("linear") || has_text("bilinear") ? "linear" : "nearest";
    if (has_text("cubic")) mode = "cubic";
    const auto resize = [&](Ref x, Ref scales, const char* rounding) {
      return w_.node("Resize", {x, Ref::kAbsent, scales},
                     {{"mode", mode},
                      {"coordinate_transformation_mode", "asymmetric"},
                      {"nearest_mode", rounding}});
    };
    if (op_ == "Upsample" || std::string_view(mode) != "nearest") {
      return resize(inputs_[0], inputs_[1], "floor");
    }
    const Ref one = w_.scalar(DType::kF32, 1);
    const Ref shrunk = resize(inputs_[0], w_.node("Min", {inputs_[1], one}), "ceil");
    return resize(shrunk, w_.node("Max", {inputs_[1], one}), "floor");
  }

  Attribute encode(const SourceNode::Attribute& attribute) const {
    const std::string& name = attribute.proto.name;
    if (attribute.tensor) {
      return {name, row_major_on_host(engine_, evaluate(engine_, *attribute.tensor))};
    }
    if (const Subgraph& graph = attribute.graph; graph.program) {
      const Program& body = *graph.program;
      const auto write_body = [&](std::vector<Ref> inputs) {
        const auto captures =
            std::span(operands_).subspan(graph.first_capture, graph.capture_count);
        inputs.insert(inputs.end(), captures.begin(), captures.end());
        return write_source_nodes(w_, engine_, body, inputs);
      };
      return w_.subgraph(name, std::span(body.inputs).first(graph.input_count()), body.outputs,
                         write_body);
    }
    if (attribute.proto.type == AttributeType::kOther) {
      fail(Code::kUnsupported, call_.label, ": the attribute ", Quoted{name},
           " is of a type that cannot be saved");
    }
    return Attribute(attribute.proto);
  }

  Ref write_node() {
    for (const SourceNode::Attribute* each : kept_) added_.push_back(encode(*each));
    const auto count = static_cast<int>(source_.named.size());
    const Ref first = w_.node(op_, inputs_, added_, count, source_.domain);
    for (int i = 0; i < count; ++i) {
      if (!source_.named[i]) w_.leave_out(later_output(first, i));
    }
    return first;
  }

  Writer& w_;
  const Engine& engine_;
  const Call& call_;
  const SourceNode& source_;
  std::string op_;
  std::vector<Ref> operands_;
  std::vector<Ref> inputs_;
  std::vector<const SourceNode::Attribute*> kept_;
  std::vector<Attribute> added_;
};

}  // namespace

bool is_loaded(const Program& program) {
  const auto has_node = [](const Call& call) { return origin_as<SourceNode>(call) != nullptr; };
  return !program.calls.empty() && std::ranges::all_of(program.calls, has_node);
}

bool has_control_flow(const Program& program) {
  return std::ranges::any_of(program.calls, [](const Call& call) {
    return is_among(origin_as<SourceNode>(call)->op_type, {"If", "Loop"});
  });
}

bool squeezes_any_axis(const Program& program) {
  return std::ranges::any_of(program.calls, [](const Call& call) {
    const SourceNode& node = *origin_as<SourceNode>(call);
    if (node.op_type == "Squeeze") {
      return node.attributes.empty() && (node.input_count < 2 || call.inputs[1] == kNoSlot);
    }
    return std::ranges::any_of(node.attributes, [](const SourceNode::Attribute& each) {
      return each.graph.program && squeezes_any_axis(*each.graph.program);
    });
  });
}

std::vector<Ref> write_source_nodes(Writer& writer, const Engine& engine, const Program& program,
                                    std::span<const Ref> inputs) {
  const auto slot_count = static_cast<size_t>(program.slot_count);
  std::vector<Ref> refs(slot_count, Ref::kAbsent);
  std::vector<ConstantPtr> constants(slot_count);
  std::vector<std::string_view> names(slot_count, "constant");
  for (size_t i = 0; i < inputs.size(); ++i) refs[program.inputs[i].slot] = inputs[i];
  for (const auto& [slot, constant] : program.constants) constants[slot] = constant;
  for (const Weight& weight : program.weights) names[weight.slot] = weight.name;
  const auto read = [&](Slot slot) {
    return constants[slot] ? writer.stored_weight(constants[slot], names[slot]) : refs[slot];
  };
  for (const Call& call : program.calls) {
    // Until opset 13, an empty tensor stands for an input of Resize that is left out.
    const bool skips_empty =
        origin_as<SourceNode>(call)->op_type == "Resize" && !origin_as<SourceNode>(call)->is_custom;
    std::vector<Ref> operands;
    for (const Slot slot : call.inputs) {
      const bool is_absent =
          slot == kNoSlot || (skips_empty && !operands.empty() && constants[slot] &&
                              constants[slot]->desc.count() == 0);
      operands.push_back(is_absent ? Ref::kAbsent : read(slot));
    }
    const Ref first = NodeCopy(writer, engine, call, std::move(operands)).write();
    for (int i = 0; i < std::ssize(call.outputs); ++i) {
      if (call.outputs[i] != kNoSlot) refs[call.outputs[i]] = later_output(first, i);
    }
  }
  std::vector<Ref> outputs;
  outputs.reserve(program.outputs.size());
  for (const Port& port : program.outputs) outputs.push_back(read(port.slot));
  return outputs;
}

}  // namespace weft::onnx::exporting
