// The ops of ai.onnx.ml that prepare features, and the domain's table.
#include <algorithm>
#include <cmath>
#include <map>

#include "src/onnx/import/labels.h"
#include "src/onnx/proto/tensor_proto.h"
#include "src/onnx/rules/ml/shared.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/movement.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// One value for each feature of x, or one for all.
Value per_feature(Builder& b, const Value& x, const ConstantPtr& values, const char* name) {
  const int64_t count = values->desc.count();
  if (count == 1) return reshape(b, numbers_as(b, values, x.dtype()), {});
  if (x.rank() == 0 || x.rank() > 2 || x.dim(x.rank() - 1) != count) {
    invalid(name, " has ", count, " entries, but X is ", x.type());
  }
  return numbers_as(b, values, x.dtype());
}

// Is x the value, where one NaN is like another?
Value matches(Builder& b, const Value& x, double value) {
  return std::isnan(value) ? binary(b, kNotEqual, x, x) : binary(b, kEqual, x, value);
}

ReplayFn scaler_rule(Node& node) {
  const auto read = [&](const char* name, double fallback) {
    const Numbers values = node.numbers(name);
    return to_constant(node, values.empty() ? Numbers{fallback} : values);
  };
  return
      [offset = read("offset", 0), scale = read("scale", 1)](Builder& b, Inputs in, Outputs out) {
        const Value x = as_float(b, in[0]);
        const Value moved = sub(b, x, per_feature(b, x, offset, "offset"));
        out[0] = cast(b, mul(b, moved, per_feature(b, x, scale, "scale")), DType::kF32);
      };
}

ReplayFn binarizer_rule(Node& node) {
  return [threshold = node.real("threshold", 0)](Builder& b, Inputs in, Outputs out) {
    const Value x = in[0].dtype() == DType::kF32 ? in[0] : cast(b, in[0], DType::kF64);
    out[0] = cast(b, binary(b, kGreater, x, double{threshold}), in[0].dtype());
  };
}

ReplayFn imputer_rule(Node& node) {
  const Numbers reals = node.numbers("imputed_value_floats");
  const Ints integers = node.ints("imputed_value_int64s");
  if (reals.empty() == integers.empty()) bad_model("it must have one list of imputed values");
  const double real = node.real("replaced_value_float", 0);
  const int64_t integer = node.integer("replaced_value_int64", 0);
  return [=, is_real = !reals.empty(),
          values = reals.empty() ? to_constant(node, integers) : to_constant(node, reals)](
             Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    require_dtype("imputer", "X", x, is_real ? DTypeSet::kFloats : DTypeSet::kIntegers);
    const Value is_missing =
        is_real ? matches(b, x, real) : binary(b, kEqual, cast(b, x, DType::kI64), Extent(integer));
    out[0] = where(b, is_missing, per_feature(b, x, values, "the list of imputed values"), x);
  };
}

// A row whose norm is zero stays as it is.
ReplayFn normalizer_rule(Node& node) {
  enum Kind : uint8_t { kMax, kL1, kL2 };
  return [kind = node.choice("norm", {"MAX", "L1", "L2"})](Builder& b, Inputs in, Outputs out) {
    const Value x = as_float(b, as_rows(b, in[0]));
    const Value terms = kind == kL2 ? mul(b, x, x) : kind == kL1 ? unary(b, kAbs, x) : x;
    Value norm =
        reduce(b, kind == kMax ? ReduceOp::kMax : ReduceOp::kSum, terms, axis_bit(1), true);
    if (kind == kL2) norm = unary(b, kSqrt, norm);
    const Value y = where(b, binary(b, kEqual, norm, 0.0), x, div(b, x, norm));
    out[0] = reshape(b, cast(b, y, DType::kF32), in[0].dims());
  };
}

ReplayFn one_hot_encoder_rule(Node& node) {
  refuse_strings(node, "cats_strings");
  const Ints listed = node.ints("cats_int64s");
  if (listed.empty()) bad_model("it has no categories");
  std::map<int64_t, int64_t> seen;
  for (const int64_t category : listed) {
    if (seen[category]++ > 0) bad_model("it has the category ", category, " twice");
  }
  return [categories = to_constant(node, listed), allows_unknown = node.flag("zeros", true)](
             Builder& b, Inputs in, Outputs out) {
    const int axis = in[0].rank();
    Value x = unsqueeze(b, cast(b, in[0], DType::kI64), axis);
    Value hot = cast(b, binary(b, kEqual, x, Value::of(categories)), DType::kF32);
    if (is_float(in[0].dtype())) {
      // As an integer, a NaN would be the category 0.
      const Value is_nan = unsqueeze(b, unary(b, kIsNan, in[0]), axis);
      hot = where(b, is_nan, scalar(b, DType::kF32, 0), hot);
    }
    if (!allows_unknown) {
      const Value one = scalar(b, DType::kI64, 1);
      const Value found =
          cast(b, reduce(b, ReduceOp::kMax, hot, axis_bit(axis), true), DType::kI64);
      const char* what = "OneHotEncoder: the number of categories that a value has";
      hot = mul(b, hot, cast(b, check_range(b, found, one, one, what), DType::kF32));
    }
    out[0] = hot;
  };
}

// From the attribute PREFIX_int64s, PREFIX_floats or PREFIX_tensor.
ConstantPtr listed_values(Node& node, const char* prefix) {
  refuse_strings(node, cat(prefix, "_strings").c_str());
  const Ints integers = node.ints(cat(prefix, "_int64s"));
  const std::vector<float> reals = node.reals(cat(prefix, "_floats"));
  if (ConstantPtr tensor = node.tensor(cat(prefix, "_tensor"))) return tensor;
  if (!integers.empty()) return to_constant(node, integers);
  if (reals.empty()) bad_model("it has no ", prefix);
  return node.constant(DType::kF32, {std::ssize(reals)}, reals.data());
}

// A binary search for the last of the sorted keys that is not above x.
Value last_key_at_most(Builder& b, const Value& keys, const Value& x) {
  Value place = full(b, DType::kI64, x.dims(), 0);
  for (int64_t count = keys.count(); count > 1; count -= count / 2) {
    const Value middle = add(b, place, Extent(count / 2));
    place = where(b, binary(b, kLessEqual, gather(b, keys, middle, 0), x), middle, place);
  }
  return place;
}

ReplayFn label_encoder_rule(Node& node) {
  refuse_strings(node, "classes_strings");
  node.ignore("default_string");
  const ConstantPtr keys = listed_values(node, "keys");
  const ConstantPtr values = listed_values(node, "values");
  const int64_t count = keys->desc.count();
  if (keys->desc.dims != Dims{count} || values->desc.dims != Dims{count} || count == 0) {
    bad_model("its keys ", keys->desc, " do not suit its values ", values->desc);
  }
  const Numbers real = {node.real("default_float", -0.0F)};
  const Ints integer = {node.integer("default_int64", -1)};
  ConstantPtr fallback = node.tensor("default_tensor");
  if (!fallback) {
    fallback = is_float(values->desc.dtype) ? to_constant(node, real) : to_constant(node, integer);
  }
  // Of equal keys the last counts.
  const Tensor given = values_of(*keys);
  std::map<int64_t, int64_t> by_integer;
  std::map<double, int64_t> by_real;
  int64_t nan_position = count;
  for (int64_t i = 0; i < count; ++i) {
    const std::byte* key = given.data() + i * size_of(given.dtype());
    if (!is_float(given.dtype())) {
      by_integer[load_as_int64(given.dtype(), key)] = i;
    } else if (const double number = load_as_double(given.dtype(), key); std::isnan(number)) {
      nan_position = i;
    } else {
      by_real[number] = i;
    }
  }
  Ints sorted;
  for (const auto& [key, position] : by_integer) sorted.push_back(position);
  for (const auto& [key, position] : by_real) sorted.push_back(position);
  if (sorted.empty()) sorted.push_back(nan_position);
  return [=, order = to_constant(node, sorted)](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    require_same_dtype("label_encoder", x, Value::of(keys));
    const Value sorted_keys = gather(b, Value::of(keys), Value::of(order), 0);
    const Value place = last_key_at_most(b, sorted_keys, x);
    const Value is_found = binary(b, kEqual, gather(b, sorted_keys, place, 0), x);
    const Value unknown = where(b, matches(b, x, NAN), size_as(b, DType::kI64, nan_position),
                                size_as(b, DType::kI64, count));
    const Value parts[] = {Value::of(values),
                           reshape(b, numbers_as(b, fallback, values->desc.dtype), {1})};
    const Value position = where(b, is_found, gather(b, Value::of(order), place, 0), unknown);
    out[0] = gather(b, concat(b, parts, 0), position, 0);
  };
}

ReplayFn feature_extractor_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    const Value x = in[0].rank() == 1 ? expand_rank(b, in[0], 2) : in[0];
    out[0] = gather(b, x, reshape(b, in[1], {in[1].count()}), -1);
  };
}

// Each input is cut or padded to its stated width.
ReplayFn feature_vectorizer_rule(Node& node) {
  const Ints widths = node.ints("inputdimensions");
  if (widths.size() != node.inputs().size() || std::ranges::min(widths) < 0) {
    bad_model("inputdimensions must have a width for each of the ", node.inputs().size(),
              " inputs");
  }
  return [widths](Builder& b, Inputs in, Outputs out) {
    Values parts;
    for (const Value& input : in) {
      Value x = expand_rank(b, cast(b, input, DType::kF32), std::max(input.rank(), 2));
      x = reshape(b, x, {x.dim(0), x.dims().product(1, x.rank())});
      parts.push_back(pad(b, x, {0, 0}, {0, widths[parts.size()] - x.dim(1)}, PadMode::kConstant));
    }
    out[0] = concat(b, parts, 1);
  };
}

ReplayFn zip_map_rule(Node& node) {
  if (!node.has(kLabelCount)) {
    fail(Code::kUnsupported, "its map must go straight to an output of the model");
  }
  return [count = node.integer(kLabelCount)](Builder& b, Inputs in, Outputs out) {
    out[0] = as_rows(b, in[0]);
    if (out[0].dim(1) != count) {
      invalid("it has ", count, " labels, but its input is ", in[0].type());
    }
  };
}

}  // namespace

RuleFamily ml_rules() {
  static constexpr Rule kRules[] = {
      {"ai.onnx.ml.ArrayFeatureExtractor", 1, 2, 2, 1, feature_extractor_rule},
      {"ai.onnx.ml.Binarizer", 1, 1, 1, 1, binarizer_rule},
      {"ai.onnx.ml.FeatureVectorizer", 1, 1, kMany, 1, feature_vectorizer_rule},
      {"ai.onnx.ml.Imputer", 1, 1, 1, 1, imputer_rule},
      {"ai.onnx.ml.LabelEncoder", 1, 1, 1, 1, label_encoder_rule, "No strings."},
      {"ai.onnx.ml.LinearClassifier", 1, 1, 1, 2, linear_classifier_rule},
      {"ai.onnx.ml.LinearRegressor", 1, 1, 1, 1, linear_regressor_rule},
      {"ai.onnx.ml.Normalizer", 1, 1, 1, 1, normalizer_rule},
      {"ai.onnx.ml.OneHotEncoder", 1, 1, 1, 1, one_hot_encoder_rule, "No strings."},
      {"ai.onnx.ml.SVMClassifier", 1, 1, 1, 2, svm_classifier_rule},
      {"ai.onnx.ml.SVMRegressor", 1, 1, 1, 1, svm_regressor_rule},
      {"ai.onnx.ml.Scaler", 1, 1, 1, 1, scaler_rule},
      {"ai.onnx.ml.TreeEnsemble", 1, 1, 1, 1, tree_ensemble_rule, "On the CPU."},
      {"ai.onnx.ml.TreeEnsembleClassifier", 1, 1, 1, 2, tree_classifier_rule, "On the CPU."},
      {"ai.onnx.ml.TreeEnsembleRegressor", 1, 1, 1, 1, tree_regressor_rule, "On the CPU."},
      {"ai.onnx.ml.ZipMap", 1, 1, 1, 1, zip_map_rule,
       "Last only; it [gives its input](onnx.md#classical-models)."},
  };
  return {"Classical machine learning", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
