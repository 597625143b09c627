// What the rules of the domain ai.onnx.ml share.
#pragma once

#include "src/onnx/import/rules.h"

namespace weft::onnx {

using Numbers = std::vector<double>;

// A constant of these values, converted as by a cast.
Value numbers_as(Builder& b, const ConstantPtr& values, DType dtype);
ConstantPtr to_constant(Node& node, const Numbers& values);
ConstantPtr to_constant(Node& node, const Ints& values);

// X as [N, features]; a vector is one row.
Value as_rows(Builder& b, const Value& x);
// f64 stays, and all else becomes f32.
Value as_float(Builder& b, const Value& x);
// Fails if the node has this attribute with any text in it.
void refuse_strings(Node& node, const char* name);

// The values are those of TreeEnsemble.
enum class Transform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };
Transform transform_of(Node& node);
Value transformed(Builder& b, Transform transform, const Value& scores);

// A classifier's labels, from the attribute with this name.
ConstantPtr class_labels(Node& node, const char* name);
// The label of each row's first largest score.
Value best_label(Builder& b, const ConstantPtr& labels, const Value& scores);
// [N, 1] of the second class's scores -> [N, 2]. The first class's are `total` minus those.
Value both_classes(Builder& b, const Value& second, double total);

ReplayFn tree_ensemble_rule(Node& node);
ReplayFn tree_classifier_rule(Node& node);
ReplayFn tree_regressor_rule(Node& node);
ReplayFn linear_classifier_rule(Node& node);
ReplayFn linear_regressor_rule(Node& node);
ReplayFn svm_classifier_rule(Node& node);
ReplayFn svm_regressor_rule(Node& node);

}  // namespace weft::onnx
