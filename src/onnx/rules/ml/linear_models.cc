// Linear models and support vector machines.
#include "src/onnx/rules/ml/shared.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/matmul.h"
#include "src/ops/movement.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// An attribute as a matrix with this many rows.
ConstantPtr matrix_of(Node& node, const char* name, int64_t rows) {
  const std::vector<float> values = node.reals(name);
  if (rows < 1 || values.empty() || std::ssize(values) % rows != 0) {
    bad_model("the ", values.size(), " entries of ", name, " do not make ", rows, " rows");
  }
  return node.constant(DType::kF32, {rows, std::ssize(values) / rows}, values.data());
}

// x times the transposed matrix.
Value times_rows(Builder& b, const Value& x, const ConstantPtr& matrix) {
  if (x.dim(1) != matrix->desc.dims[1]) {
    invalid("it takes ", matrix->desc.dims[1], " features, but X is ", x.type());
  }
  return matmul(b, x, transpose(b, numbers_as(b, matrix, x.dtype()), {1, 0}));
}

class Affine {
 public:
  Affine(Node& node, int64_t rows, const Numbers& intercepts)
      : weights_(matrix_of(node, "coefficients", rows)) {
    if (intercepts.empty()) return;
    if (std::ssize(intercepts) != rows) {
      bad_model("it has ", intercepts.size(), " intercepts for ", rows, " rows of coefficients");
    }
    intercepts_ = to_constant(node, intercepts);
  }

  Value operator()(Builder& b, const Value& rows) const {
    const Value sums = times_rows(b, rows, weights_);
    return intercepts_ ? add(b, sums, numbers_as(b, intercepts_, sums.dtype())) : sums;
  }

 private:
  ConstantPtr weights_;
  ConstantPtr intercepts_;
};

// Each row's kernel with each support vector, in f64: in f32, a squared distance by way of a
// product would lose most of its digits on features far from zero.
class SupportKernel {
 public:
  SupportKernel(Node& node, int64_t vectors)
      : kind_(static_cast<Kind>(node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}))),
        parameters_(node.numbers("kernel_params")) {
    if (!parameters_.empty() && parameters_.size() != 3) {
      bad_model("kernel_params has ", parameters_.size(), " entries, not 3");
    }
    parameters_.resize(3);
    node.ignore("support_vectors");
    if (vectors != 0) vectors_ = matrix_of(node, "support_vectors", vectors);
  }

  // Without vectors the model is linear, and this gives the rows.
  Value operator()(Builder& b, const Value& input) const {
    Value x = cast(b, as_rows(b, input), DType::kF64);
    if (!vectors_) return x;
    Value products = times_rows(b, x, vectors_);
    if (kind_ == Kind::kLinear) return products;
    const double gamma = parameters_[0];
    const auto in_f32 = [&](auto function, const Value& values) {
      return cast(b, unary(b, function, cast(b, values, DType::kF32)), DType::kF64);
    };
    if (kind_ == Kind::kRbf) {
      const auto squares = [&](const Value& rows, bool as_column) {
        return reduce(b, ReduceOp::kSum, mul(b, rows, rows), axis_bit(1), as_column);
      };
      const Value lengths =
          add(b, squares(x, true), squares(numbers_as(b, vectors_, DType::kF64), false));
      const Value exponents = mul(b, sub(b, mul(b, products, 2.0), lengths), gamma);
      return in_f32(kExp, exponents);
    }
    const Value scaled = add(b, mul(b, products, gamma), parameters_[1]);
    return kind_ == Kind::kPoly ? binary(b, kPow, scaled, parameters_[2]) : in_f32(kTanh, scaled);
  }

 private:
  enum class Kind : uint8_t { kLinear, kPoly, kRbf, kSigmoid };

  Kind kind_;
  Numbers parameters_;  // gamma, coef0, degree
  ConstantPtr vectors_;
};

// One classifier for each pair of classes i < j, in which a positive decision is a vote for i.
class PairwiseClassifier {
 public:
  PairwiseClassifier(Node& node, Ints counts, int64_t vectors)
      : counts_(std::move(counts)),
        classes_(std::ssize(counts_)),
        coefficients_(matrix_of(node, "coefficients", classes_ - 1)) {
    const int64_t pairs = classes_ * (classes_ - 1) / 2;
    const auto for_pairs = [&](const char* name) {
      const Numbers values = node.numbers(name);
      if (std::ssize(values) != pairs) {
        bad_model(name, " has ", values.size(), " entries for ", pairs, " pairs of classes");
      }
      return to_constant(node, values);
    };
    if (coefficients_->desc.dims[1] != vectors) {
      bad_model("coefficients ", coefficients_->desc.dims, " do not suit ", vectors, " vectors");
    }
    rho_ = for_pairs("rho");
    node.ignore("prob_b");
    if (!node.numbers("prob_a").empty()) {
      slopes_ = for_pairs("prob_a");
      offsets_ = for_pairs("prob_b");
    }
    // Class i's share of its decision against j is entry i * (classes - 1) + (j < i ? j : j - 1).
    Ints firsts;
    Ints seconds;
    Ints pair_of(static_cast<size_t>(2 * pairs));
    Numbers wins_if_positive(pair_of.size());
    for (int64_t i = 0; i < classes_; ++i) {
      for (int64_t j = i + 1; j < classes_; ++j) {
        const int64_t first = firsts.emplace_back(i * (classes_ - 1) + j - 1);
        const int64_t second = seconds.emplace_back(j * (classes_ - 1) + i);
        pair_of[first] = pair_of[second] = std::ssize(firsts) - 1;
        wins_if_positive[first] = 1;
      }
    }
    firsts_ = to_constant(node, firsts);
    seconds_ = to_constant(node, seconds);
    pair_of_ = to_constant(node, pair_of);
    wins_if_positive_ = to_constant(node, wins_if_positive);
  }

  Value decisions(Builder& b, const Value& kernels) const {
    const Value weights = transpose(b, numbers_as(b, coefficients_, DType::kF64), {1, 0});
    Values shares;
    int64_t first = 0;
    for (const int64_t count : counts_) {
      shares.push_back(matmul(b, slice(b, kernels, {1, first, first + count}),
                              slice(b, weights, {0, first, first + count})));
      first += count;
    }
    const Value all = concat(b, shares, 1);
    const Value sums =
        add(b, gather(b, all, Value::of(firsts_), 1), gather(b, all, Value::of(seconds_), 1));
    return add(b, sums, Value::of(rho_));
  }

  Value votes(Builder& b, const Value& decisions) const {
    const Value is_positive =
        gather(b, binary(b, kGreater, decisions, 0.0), Value::of(pair_of_), 1);
    const Value wins =
        binary(b, kEqual, is_positive, numbers_as(b, wins_if_positive_, DType::kBool));
    const Value by_class = reshape(b, wins, {wins.dim(0), classes_, classes_ - 1});
    return reduce(b, ReduceOp::kSum, cast(b, by_class, DType::kF32), axis_bit(2), false);
  }

  Value scores(Builder& b, const Value& decisions) const {
    if (!slopes_) return classes_ == 2 ? both_classes(b, decisions, 0) : decisions;
    constexpr double kLeast = 1e-7;
    const Value logits = add(b, mul(b, decisions, Value::of(slopes_)), Value::of(offsets_));
    const Value pairs = clamp(b, unary(b, kSigmoid, unary(b, kNeg, logits)),
                              scalar(b, DType::kF64, kLeast), scalar(b, DType::kF64, 1 - kLeast));
    return b.emit(CouplePairs{}, {&pairs}, DType::kF64, {pairs.dim(0), classes_});
  }

 private:
  Ints counts_;  // of each class's vectors
  int64_t classes_;
  ConstantPtr coefficients_;
  ConstantPtr rho_;
  ConstantPtr slopes_;
  ConstantPtr offsets_;
  ConstantPtr firsts_;
  ConstantPtr seconds_;
  ConstantPtr pair_of_;
  ConstantPtr wins_if_positive_;
};

// One score stands for the second of two classes.
ReplayFn replay_linear_classifier(const Affine& affine, const ConstantPtr& labels,
                                  Transform transform) {
  return [=](Builder& b, Inputs in, Outputs out) {
    Value scores = affine(b, as_float(b, as_rows(b, in[0])));
    if (scores.dim(1) < labels->desc.count()) scores = both_classes(b, scores, 0);
    out[0] = best_label(b, labels, scores);
    out[1] = cast(b, transformed(b, transform, scores), DType::kF32);
  };
}

}  // namespace

ReplayFn linear_regressor_rule(Node& node) {
  return [affine = Affine(node, node.positive("targets", 1), node.numbers("intercepts")),
          transform = transform_of(node)](Builder& b, Inputs in, Outputs out) {
    const Value scores = affine(b, as_float(b, as_rows(b, in[0])));
    out[0] = cast(b, transformed(b, transform, scores), DType::kF32);
  };
}

ReplayFn linear_classifier_rule(Node& node) {
  node.ignore("multi_class");  // how it was trained
  const ConstantPtr labels = class_labels(node, "classlabels_ints");
  const Numbers intercepts = node.numbers("intercepts");
  const int64_t classes = labels->desc.count();
  const int64_t rows = classes == 2 && intercepts.size() == 1 ? 1 : classes;
  return replay_linear_classifier(Affine(node, rows, intercepts), labels, transform_of(node));
}

ReplayFn svm_regressor_rule(Node& node) {
  const SupportKernel kernel(node, node.integer("n_supports", 0));
  return
      [kernel, affine = Affine(node, 1, node.numbers("rho")), is_one_class = node.flag("one_class"),
       transform = transform_of(node)](Builder& b, Inputs in, Outputs out) {
        const Value score = cast(b, affine(b, kernel(b, in[0])), DType::kF32);
        out[0] = is_one_class ? where(b, binary(b, kGreater, score, 0.0), scalar(b, DType::kF32, 1),
                                      scalar(b, DType::kF32, -1))
                              : transformed(b, transform, score);
      };
}

ReplayFn svm_classifier_rule(Node& node) {
  const ConstantPtr labels = class_labels(node, "classlabels_ints");
  const int64_t classes = labels->desc.count();
  const Transform transform = transform_of(node);
  const Ints counts = node.ints("vectors_per_class");
  int64_t vectors = 0;
  for (const int64_t count : counts) {
    if (count < 0) bad_model("vectors_per_class has the entry ", count);
    vectors = checked_add(vectors, count, "vectors_per_class");
  }
  const SupportKernel kernel(node, vectors);
  if (vectors == 0) {
    Numbers rho = node.numbers("rho");
    if (rho.size() == 1) rho.resize(static_cast<size_t>(classes), rho[0]);
    return replay_linear_classifier(Affine(node, classes, rho), labels, transform);
  }
  if (std::ssize(counts) != classes) {
    bad_model("vectors_per_class has ", counts.size(), " entries for ", classes, " classes");
  }
  return
      [=, pairs = PairwiseClassifier(node, counts, vectors)](Builder& b, Inputs in, Outputs out) {
        const Value decisions = pairs.decisions(b, kernel(b, in[0]));
        out[0] = best_label(b, labels, pairs.votes(b, decisions));
        out[1] = transformed(b, transform, cast(b, pairs.scores(b, decisions), DType::kF32));
      };
}

}  // namespace weft::onnx
