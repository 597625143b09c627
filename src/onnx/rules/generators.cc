// Ops that make tensors: constants, ranges and random numbers.
#include <atomic>
#include <bit>
#include <cmath>

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/random.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"
#include "src/os/system.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

ConstantPtr constant_of(Node& node) {
  if (node.has("value")) return node.tensor("value");
  if (node.has("sparse_value")) return node.tensor("sparse_value");
  if (node.has("value_float")) {
    const float value = node.real("value_float");
    return node.constant(DType::kF32, {}, &value);
  }
  if (node.has("value_int")) {
    const int64_t value = node.integer("value_int");
    return node.constant(DType::kI64, {}, &value);
  }
  if (node.has("value_floats")) {
    const std::vector<float> values = node.reals("value_floats");
    return node.constant(DType::kF32, {std::ssize(values)}, values.data());
  }
  if (node.has("value_ints")) {
    const Ints values = node.ints("value_ints");
    return node.constant(DType::kI64, {std::ssize(values)}, values.data());
  }
  if (node.has("value_string") || node.has("value_strings")) {
    fail(Code::kUnsupported, "strings are not supported");
  }
  bad_model("it has no value");
}

ReplayFn constant_rule(Node& node) {
  node.become_constant(constant_of(node));
  return nullptr;
}

ReplayFn constant_of_shape_rule(Node& node) {
  const ConstantPtr value = node.tensor("value");
  if (value && value->desc.count() != 1) bad_model("its value ", value->desc, " is not one number");
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value fill = value ? reshape(b, Value::of(value), {}) : scalar(b, DType::kF32, 0);
    out[0] = bounded_broadcast(b, fill, to_shape(host_extents(b, in[0], "the shape"), "the shape"));
  };
}

ReplayFn eye_like_rule(Node& node) {
  const std::optional<DType> dtype = node.dtype("dtype");
  const auto shift = static_cast<double>(node.integer("k", 0));
  return [=](Builder& b, Inputs in, Outputs out) {
    require_rank("eye", "the input", in[0].dims(), 2);
    const Value lag = sub(b, positions(b, in[0].dim(1), 1, 2), positions(b, in[0].dim(0), 0, 2));
    out[0] = cast(b, binary(b, kEqual, lag, shift), dtype.value_or(in[0].dtype()));
  };
}

Value fixed_range(Builder& b, int64_t start, int64_t limit, int64_t delta) {
  // Unsigned, since the distance between two i64 may not fit one.
  const auto from = static_cast<uint64_t>(start);
  const auto step = static_cast<uint64_t>(delta);
  const uint64_t distance = static_cast<uint64_t>(limit) - from;
  uint64_t count = 0;
  if (delta > 0 && limit > start) count = (distance - 1) / step + 1;
  if (delta < 0 && limit < start) count = (-distance - 1) / -step + 1;
  Tensor values =
      b.allocate_host(DType::kI64, {static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX))});
  for (uint64_t i = 0; i < count; ++i) values.data<uint64_t>()[i] = from + i * step;
  return b.constant(std::move(values));
}

Value integer_range(Builder& b, Inputs in) {
  constexpr int64_t kMaxMagnitude = INT64_MAX / 4;
  const Extent start = host_extent(b, in[0], "start");
  const Extent limit = host_extent(b, in[1], "limit");
  const int64_t delta = host_int(b, in[2], "delta");
  if (delta == 0) invalid("delta is 0");
  const auto is_huge = [](Extent x) { return x < -kMaxMagnitude || x > kMaxMagnitude; };
  if ((start.is_fixed() && limit.is_fixed()) || is_huge(start) || is_huge(limit) ||
      is_huge(delta)) {
    return cast(b, fixed_range(b, start, limit, delta), in[0].dtype());
  }
  Value values = iota(b, larger_of(ceil_div(limit - start, delta), 0));
  if (delta != 1) values = mul(b, values, size_as(b, DType::kI64, delta));
  if (!always_equal(start, 0)) values = add(b, values, size_as(b, DType::kI64, start));
  return cast(b, values, in[0].dtype());
}

Value float_range(Builder& b, Inputs in) {
  const double start = host_real(b, in[0], "start");
  const double limit = host_real(b, in[1], "limit");
  const double delta = host_real(b, in[2], "delta");
  // The count is worked out in the operands' precision: from 0 to 0.3F by 0.1F gives three.
  const double steps = in[0].dtype() == DType::kF64
                           ? (limit - start) / delta
                           : static_cast<float>(limit - start) / static_cast<float>(delta);
  if (delta == 0 || !(steps < 0x1p62)) {
    invalid("the range from ", start, " to ", limit, " by ", delta, " has no end");
  }
  return tabulate(b, in[0].dtype(), {static_cast<int64_t>(std::ceil(std::max(steps, 0.0)))},
                  [&](int64_t i) { return start + static_cast<double>(i) * delta; });
}

ReplayFn range_rule(Node& node) {
  node.mark_inputs(0);
  node.ignore("stash_type");  // each value is rounded once, from f64
  return [](Builder& b, Inputs in, Outputs out) {
    require_same_dtype("range", in[0], in[1]);
    require_same_dtype("range", in[0], in[2]);
    out[0] = is_float(in[0].dtype()) ? float_range(b, in) : integer_range(b, in);
  };
}

// Gives a new key at each call. With a seed, every load of the model goes through the same keys.
class KeyStream {
 public:
  explicit KeyStream(std::optional<uint64_t> seed)
      : calls_(std::make_shared<std::atomic<uint64_t>>(0)) {
    if (seed) {
      start_.add(*seed);
    } else {
      start_.add(static_cast<uint64_t>(now_ns())).add(reinterpret_cast<uintptr_t>(calls_.get()));
    }
  }
  explicit KeyStream(Node& node)
      : KeyStream(node.has("seed")
                      ? std::optional<uint64_t>(std::bit_cast<uint32_t>(node.real("seed")))
                      : std::nullopt) {}

  uint64_t next(Builder& b) const {
    // In a graph the numbers would fold into a constant.
    b.require_eager();
    return Hash(start_).add(calls_->fetch_add(1, std::memory_order_relaxed)).low;
  }

 private:
  std::shared_ptr<std::atomic<uint64_t>> calls_;
  Hash start_;
};

ReplayFn replay_random(Node& node, bool is_normal) {
  const KeyStream keys(node);
  const double offset = node.real(is_normal ? "mean" : "low", 0);
  const double factor = is_normal ? node.real("scale", 1) : node.real("high", 1) - offset;
  const std::optional<DType> given_dtype = node.dtype("dtype");
  const Shape shape = node.has_input(0) ? Dims() : to_shape(node.ints("shape"), "the shape");
  return [=](Builder& b, Inputs in, Outputs out) {
    const DType dtype = given_dtype.value_or(in.empty() ? DType::kF32 : in[0].dtype());
    if (!is_float(dtype)) invalid("random numbers must be floats, not ", dtype);
    const Shape& dims = in.empty() ? shape : in[0].dims();
    if (factor == 0) {
      out[0] = full(b, dtype, dims, offset);
      return;
    }
    const uint64_t key = keys.next(b);
    const Value standard = is_normal ? random_normal(b, compute_dtype(dtype), dims, key)
                                     : random_uniform(b, compute_dtype(dtype), dims, key);
    out[0] = cast(b, add(b, mul(b, standard, factor), offset), dtype);
  };
}

ReplayFn normal_rule(Node& node) { return replay_random(node, true); }
ReplayFn uniform_rule(Node& node) { return replay_random(node, false); }

ReplayFn bernoulli_rule(Node& node) {
  const KeyStream keys(node);
  return [keys, dtype = node.dtype("dtype")](Builder& b, Inputs in, Outputs out) {
    require_dtype("bernoulli", "the input", in[0], DTypeSet::kFloats);
    const Value chance = widen(b, in[0]);
    const Value drawn = random_uniform(b, chance.dtype(), chance.dims(), keys.next(b));
    out[0] = cast(b, binary(b, kLess, drawn, chance), dtype.value_or(in[0].dtype()));
  };
}

// The class with the highest logit, after Gumbel noise is added.
ReplayFn multinomial_rule(Node& node) {
  const KeyStream keys(node);
  const DType dtype = node.dtype("dtype").value_or(DType::kI32);
  const int64_t samples = node.positive("sample_size", 1);
  return [=](Builder& b, Inputs in, Outputs out) {
    require_dtype("multinomial", "the input", in[0], DTypeSet::kFloats);
    require_rank("multinomial", "the input", in[0].dims(), 2);
    const Value logits = unsqueeze(b, widen(b, in[0]), 1);
    const Value drawn =
        random_uniform(b, logits.dtype(), {in[0].dim(0), samples, in[0].dim(1)}, keys.next(b));
    const Value noise = unary(b, kLog, unary(b, kNeg, unary(b, kLog, drawn)));
    out[0] = cast(b, arg_reduce(b, sub(b, logits, noise), 2, true, false), dtype);
  };
}

ReplayFn dropout_rule(Node& node) {
  node.mark_inputs(1);
  // Before opset 12 a model cannot ask for training, and runtimes only infer.
  if (node.opset() < 12) node.ignore("ratio");
  if (node.opset() < 7) node.ignore("is_test");
  const KeyStream keys(node.optional_integer("seed"));
  const bool has_bool_mask = node.opset() >= 10;
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    const bool trains = in[2] && host_int(b, in[2], "training_mode") != 0;
    const double ratio = !trains ? 0 : in[1] ? host_real(b, in[1], "ratio") : 0.5;
    if (!(ratio >= 0 && ratio < 1)) invalid("the ratio ", ratio, " is not in [0, 1)");
    if (ratio == 0) {
      out[0] = x;
      out[1] = full(b, has_bool_mask ? DType::kBool : x.dtype(), x.dims(), 1);
      return;
    }
    out[1] =
        binary(b, kGreaterEqual, random_uniform(b, DType::kF32, x.dims(), keys.next(b)), ratio);
    out[0] = where(b, out[1], div(b, x, 1 - ratio), scalar(b, x.dtype(), 0));
  };
}

}  // namespace

RuleFamily generator_rules() {
  static constexpr Rule kRules[] = {
      {"Bernoulli", 15, 1, 1, 1, bernoulli_rule, "Eager."},
      {"Constant", 1, 0, 0, 1, constant_rule, "No strings. A sparse value is made dense."},
      {"ConstantOfShape", 9, 1, 1, 1, constant_of_shape_rule},
      {"Dropout", 1, 1, 3, 2, dropout_rule, "Eager in training mode."},
      {"EyeLike", 9, 1, 1, 1, eye_like_rule},
      {"Multinomial", 7, 1, 1, 1, multinomial_rule, "Eager."},
      {"RandomNormal", 1, 0, 0, 1, normal_rule, "Eager."},
      {"RandomNormalLike", 1, 1, 1, 1, normal_rule, "Eager."},
      {"RandomUniform", 1, 0, 0, 1, uniform_rule, "Eager."},
      {"RandomUniformLike", 1, 1, 1, 1, uniform_rule, "Eager."},
      {"Range", 11, 3, 3, 1, range_rule},
  };
  return {"Constants and random numbers", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
