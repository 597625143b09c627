// A model before shapes are known: a list of op calls, replayed for each new set of input shapes.
// Scopes record programs, and the ONNX importer reads them.
#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/core/shared_function.h"
#include "src/ir/builder.h"

namespace weft {

inline constexpr size_t kMaxCalls = 1'000'000;
inline constexpr int kMaxNesting = 32;

// Names a value of a program. Each slot is written once, before it is read.
using Slot = int32_t;
inline constexpr Slot kNoSlot = -1;  // an absent input, or an output that nobody wants

// Sets the outputs by calling ops. It keeps no state: it runs many times, on many threads, and may
// be abandoned halfway by an exception.
using ReplayFn =
    SharedFunction<void(Builder& b, std::span<const Value> inputs, std::span<Value> outputs)>;

struct Call {
  std::string label;  // printable; names the call in profiles
  ReplayFn replay;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  bool label_errors = false;  // put the label before the message of an error
  // For the writer, what primitives cannot tell: an ONNX node, a nested model or an op's options.
  std::shared_ptr<const std::any> origin;
};

// An input or an output, with what is declared about it.
struct Port {
  std::string name;
  Slot slot = kNoSlot;
  std::optional<DType> dtype;
  std::optional<Dims> dims;            // -1 on a dynamic axis
  std::vector<std::string> dim_names;  // empty, or one per axis, "" where it has none
  Dims example;                        // extents that a recorded input is known to work with
};

enum class WeightKind : uint8_t {
  kParameter,
  kParameterOrMask,  // only its values can tell
  kStatistic,        // a batch norm's mean or variance
  kFixed,            // an operand that was not learned, such as an epsilon or a prior box
  kSetting,          // a scalar, or an input such as Clip's bounds; no wildcard matches it
};

// A constant that training may replace by a variable.
struct Weight {
  std::string name;
  Slot slot = kNoSlot;
  WeightKind kind = WeightKind::kParameter;
};

// A value that a file names, other than an input.
struct NamedValue {
  std::string name;
  ConstantPtr constant;  // if it is one
  bool is_weight = false;
};

struct Program {
  Slot slot_count = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<Slot, ConstantPtr>> constants;
  std::vector<Weight> weights;
  std::vector<Call> calls;
  std::vector<std::pair<std::string, std::string>> metadata;
  // Of a file: its values, and its ops and dtypes as weft_model_needs gives them.
  std::vector<NamedValue> values;
  std::string needs;
  bool is_one_op = false;  // the host called it by name
  // Do inputs have to agree on the extent of each named dimension? Exporters reuse names freely.
  bool dim_names_bind = false;

  Slot new_slot() { return slot_count++; }
};

// For each slot: is it among `results`, or does one of those depend on it?
std::vector<bool> needed_slots(const Program& program, std::span<const Slot> results);
// Drops the calls and constants that no output needs.
void remove_unused_calls(Program& program);

// A scalar input may be given with shape [1], and then stands for its one element.
bool stands_for_scalar(const Port& port, const Shape& given);

// The extent of each named dimension.
using NamedExtents = std::map<std::string, Extent, std::less<>>;
// Adds an input's, and fails if one of them differs from what is there.
void bind_dim_names(const Port& port, const Shape& given, NamedExtents& extents);

// These fail unless the inputs agree with what the program declares.
void check_input(const Port& port, const ValueType& given);
void check_inputs(const Program& program, std::span<const Value> inputs);

// Fails if a model's output is a sequence or absent.
void require_tensor_output(const Port& port, const Value& value);

// A value for each slot, with the inputs and constants set.
std::vector<Value> bind_slots(const Program& program, std::span<const Value> inputs);
// Gives a value for each of the call's outputs.
std::vector<Value> apply_call(Builder& b, const Call& call, std::span<const Value> inputs);
// Reads the call's inputs from `slots` and, if it succeeds, writes its outputs there.
void replay_call(Builder& b, const Call& call, std::vector<Value>& slots);
std::vector<Value> outputs_of(const Program& program, const std::vector<Value>& slots);

}  // namespace weft
