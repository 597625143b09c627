// Tells which constants a network has learned, which ONNX does not record, by how they are used.
//
// A layer's own weights are certain. An operand of Add, Mul or Concat is judged by what comes
// before and after it: a bias follows a product, a position embedding lies between layers, and
// input statistics and prior boxes lie before the first layer and after the last.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "src/ir/program.h"

namespace weft::onnx {

// When is a constant that is used so a parameter? In rising order.
enum class Learned : uint8_t { kNever, kIfVector, kIfSeveralNumbers, kAlways };

// Follows the slots of one program. A "known" value is one that no data flows into.
class ParameterFinder {
 public:
  // `dims` are those of a constant, and empty for other known values.
  void add_known(Slot slot, const Dims& dims = {});
  void add_call(const Call& call, std::string_view op_type);
  void mark(Slot slot, Learned learned);

  // Call it once, after the last of the above.
  void finish();
  Learned learned(Slot slot) const { return facts(slot).learned; }

 private:
  enum class Kind : uint8_t;
  struct OpInfo;

  // What a value is directly after. Views and arithmetic with constants may lie in between.
  enum class Origin : uint8_t {
    kOther,
    kUnbiasedLayer,
    kBiasedLayer,
    kScores,  // a product of data with data
    kSoftmax,
    // The stages of a spelled-out norm.
    kMean,
    kDeviation,
    kNormed,
    kScaled,
  };
  // The most that has been done to a value.
  enum class Stage : uint8_t { kInput, kLookup, kLayer };

  struct Facts {
    bool is_known = false;
    Origin origin = Origin::kOther;
    Stage stage = Stage::kInput;
    bool has_one_channel = false;
    uint8_t unit_axes = 0;  // of a constant: which of its first, second and last axes have extent 1
    // These come from its users.
    Learned learned = Learned::kNever;
    bool feeds_layer = false;
    bool is_factor = false;  // of a layer's result, as a rotary table is
    bool is_raised = false;  // to a power
    bool is_wave = false;    // an angle, or a spectrum whose parts are squared
  };
  struct Step {
    const OpInfo* op;
    std::vector<Slot> inputs;
    std::vector<Slot> outputs;
  };

  static const OpInfo& info_of(std::string_view op_type);
  Facts facts(Slot slot) const;
  Facts operand(const Step& step, size_t index) const;
  bool is_layer(const Step& step) const;
  bool is_fixed_transform(const Step& step, const Facts& result) const;
  Origin origin_of(const Step& step) const;
  Origin origin_of_arithmetic(const Step& step) const;
  Learned judge_operand(const Step& step, size_t index, const Facts& result) const;
  static Learned judge_arithmetic(Kind kind, size_t index, const Facts& data, bool feeds_layer);
  void visit_backwards(const Step& step);

  std::vector<Step> steps_;
  std::unordered_map<Slot, Facts> facts_;
};

}  // namespace weft::onnx
