// Attention is a product, a softmax and a product. Whatever elementwise ops lie between the first
// two become the primitive's program, so a mask may be added, selected or both, and scores capped.
//
// Exporters regroup the batch axes on the way: into windows, into groups of heads, or into one. The
// primitive works in the finest of these groupings, its frame, where every operand is a view and a
// repeated key head merely broadcasts.
#include "src/passes/recognize_attention.h"

#include <algorithm>
#include <cmath>

#include "src/ops/attention.h"
#include "src/ops/elementwise.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"
#include "src/passes/score_masks.h"

namespace weft {
namespace {

using namespace pattern;

// One of q, k and v.
struct Matrices {
  ValueId id = kNoValue;
  Shape batch;  // what its batch axes broadcast to
  bool is_transposed = false;
};

// One step from the scores towards the softmax.
struct Adjustment {
  const Node* node;
  ValueId scores;  // among its inputs
};

Dims exchange_of_last(int rank) {
  Dims permutation = Dims::iota(rank);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  return permutation;
}

enum class Turn : uint8_t { kNone, kMatrices, kOther };

// What a transpose has done, whose result `dims` holds matrices of this shape one after another.
Turn turn_of(const Transpose& op, const Shape& dims, const Shape& matrix) {
  if (has_same_matrices(dims, matrix) && op.permutation == exchange_of_last(dims.size())) {
    return Turn::kMatrices;
  }
  Dims sources;
  Shape extents;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (always_equal(dims[axis], 1)) continue;
    sources.push_back(op.permutation[axis]);
    extents.push_back(dims[axis]);
  }
  if (std::ranges::is_sorted(sources)) return Turn::kNone;
  const bool ends_exchanged =
      std::ranges::is_sorted(sources.permuted(exchange_of_last(sources.size())));
  return ends_exchanged && has_same_matrices(extents, matrix) ? Turn::kMatrices : Turn::kOther;
}

class AttentionFinder {
 public:
  explicit AttentionFinder(const Rewriter& p) : p_(p) {}

  Value replace(ValueId y) {
    constexpr Name kWeights{0}, kValues{1};
    static constexpr Pattern kProduct = node<MatMul>(only(kWeights), kValues);
    const auto found = p_.match(y, kProduct);
    if (!found || p_.source().producer(y)->inputs.size() != 2) return {};
    const Shape batch = batch_of(p_.dims(y));
    frame_ = batch;
    if (!find_weights((*found)[kWeights]) || batch_of(p_.dims((*found)[kWeights])) != batch) {
      return {};
    }
    v_ = as_matrices((*found)[kValues], batch);
    const Value result = emit();
    return result ? ops::reshape(p_.builder(), result, p_.dims(y)) : result;
  }

 private:
  void refine_frame(const Shape& batch) {
    if (batch.size() > frame_.size()) frame_ = batch;
  }

  // Steps past the views that together only regroup the batch axes, and perhaps transpose each
  // matrix. Gives whether they do. On the way, as in an expanded Einsum, ones may stand anywhere;
  // and the 16-bit storage of an f32 result counts as a view.
  bool peel_views(ValueId& id, bool may_transpose = false) {
    constexpr int kMaxViews = 8;
    static constexpr Pattern kView =
        only(node<Reshape>(kRest) | node<Transpose>(kRest) | cast(kRest));
    const Shape& dims = p_.dims(id);
    Shape matrix = dims.slice(std::max(dims.size() - 2, 0), dims.size());
    bool is_turned = false;
    bool is_transposed = false;
    ValueId earlier = id;
    for (int i = 0; i < kMaxViews && matrix.size() == 2; ++i) {
      const ValueId view = earlier;
      if (p_.peel(earlier, kView)[kRest] == kNoValue) break;
      const Node& node = *p_.source().producer(view);
      const Instruction* step = single_instruction(node);
      const bool widens = is_half(p_.dtype(earlier)) && p_.dtype(view) == DType::kF32;
      if (step != nullptr && !step->is_narrowing && !widens) break;
      if (const auto* transpose = std::get_if<Transpose>(&node.op)) {
        const Turn turn = turn_of(*transpose, p_.dims(view), matrix);
        if (turn == Turn::kOther || (turn == Turn::kMatrices && !may_transpose)) break;
        if (turn == Turn::kMatrices) {
          is_turned = !is_turned;
          std::swap(matrix[0], matrix[1]);
        }
      }
      if (p_.dtype(earlier) != DType::kF32 || !has_same_matrices(p_.dims(earlier), matrix))
        continue;
      id = earlier;
      is_transposed = is_turned;
      refine_frame(batch_of(p_.dims(id)));
    }
    return is_transposed;
  }

  // Steps past scalar factors, and gives their product. A huge or tiny one stays where it is, since
  // the kernel flushes subnormals.
  double peel_scale(ValueId& id) const {
    constexpr Name kStored{0};
    static constexpr Pattern kReloaded = only(cast(only(named(kStored, cast(kRest)))));
    const auto stored = p_.match(id, kReloaded);
    if (stored && p_.op<Elementwise>((*stored)[kStored]).code[0].is_narrowing &&
        p_.dtype((*stored)[kRest]) == DType::kF32) {
      id = (*stored)[kRest];
    }
    if (!p_.has_one_user(id)) return 1;
    const Monomial product = p_.as_product(id);
    const double magnitude = std::abs(product.coefficient);
    if (product.factors.size() != 1 || !(magnitude > 0x1p-16 && magnitude < 0x1p16)) return 1;
    id = product.factors[0];
    return product.coefficient;
  }

  // A softmax, in which some rows may be replaced by zeros.
  bool find_weights(ValueId id) {
    constexpr Name kIsBlind{0}, kScores{1};
    static constexpr Pattern kNanGuard =
        only(where(only(apply(ElementOp::kIsNan, kRest)), 0, kRest));
    static constexpr Pattern kRowGuard = only(where(kIsBlind, 0, only(kRest)));
    static constexpr Pattern kSoftmax = node<Softmax>(kScores);
    peel_views(id);
    const Shape& dims = p_.dims(id);
    const bool zeroes_nan = p_.peel(id, kNanGuard)[kRest] != kNoValue;
    if (zeroes_nan) op_.guard = Attention::Guard::kNanRows;
    if (!zeroes_nan) is_blind_ = p_.peel(id, kRowGuard)[kIsBlind];
    if (is_blind_ != kNoValue && !always_equal(p_.dims(is_blind_).back(), 1)) return false;
    const auto found = p_.match(id, kSoftmax);
    if (!found || p_.user_count(id) != (zeroes_nan ? 2 : 1) || p_.dims(id) != dims) return false;
    weights_batch_ = batch_of(dims);
    const auto& softmax = p_.op<Softmax>(id);
    return !softmax.log && softmax.axis == dims.size() - 1 && find_scores((*found)[kScores]);
  }

  bool find_scores(ValueId id) {
    constexpr int kMaxVisits = 64;
    peel_views(id);
    if (!p_.has_one_user(id) || ++visits_ > kMaxVisits) return false;
    if (find_product(id)) return true;
    const Node* node = p_.source().producer(id);
    if (node == nullptr || single_instruction(*node) == nullptr) return false;
    const Shape frame = frame_;
    for (const ValueId input : node->inputs) {
      if (p_.dtype(input) == DType::kF32 && find_scores_within(input, p_.dims(id))) {
        adjustments_.push_back({node, input});
        return true;
      }
      frame_ = frame;
    }
    return false;
  }

  // The shapes are compared last, since that may guard them.
  bool find_scores_within(ValueId id, const Shape& dims) {
    const size_t count = adjustments_.size();
    if (find_scores(id) && p_.dims(id) == dims) return true;
    adjustments_.resize(count);
    return false;
  }

  // q k * scale, or the transpose of the transposes' product, as Keras has it.
  bool find_product(ValueId id) {
    constexpr Name kLeft{0}, kRight{1};
    static constexpr Pattern kProduct = only(node<MatMul>(kLeft, kRight));
    const double scale = peel_scale(id);
    const bool is_transposed = peel_views(id, true);
    const auto found = p_.match(id, kProduct);
    if (!found || p_.source().producer(id)->inputs.size() != 2) return false;
    ValueId q = (*found)[is_transposed ? kRight : kLeft];
    ValueId k = (*found)[is_transposed ? kLeft : kRight];
    op_.scale = scale;
    op_.query_scale = peel_scale(q);
    op_.key_scale = peel_scale(k);
    q_ = {q, batch_of(p_.dims(id)), is_transposed};
    k_ = as_matrices(k, q_.batch);
    k_.is_transposed ^= is_transposed;
    return true;
  }

  // Keys or values, from before their heads were repeated.
  Matrices as_matrices(ValueId id, const Shape& batch) {
    constexpr Name kRepeated{0}, kOnce{1};
    static constexpr Pattern kMerged = node<Reshape>(named(kRepeated, node<Broadcast>(kOnce)));
    static constexpr Pattern kTransposed = node<Transpose>(kRest);
    static constexpr Pattern kCast = cast(kRest);
    // A 16-bit model repeats them before they are widened.
    ValueId turned = id;
    if (p_.peel(turned, kCast)[kRest] != kNoValue && !is_half(p_.dtype(turned))) return {id, batch};
    ValueId merged = turned;
    const bool is_transposed = p_.peel(merged, kTransposed)[kRest] != kNoValue;
    if (is_transposed &&
        p_.op<Transpose>(turned).permutation != exchange_of_last(batch.size() + 2)) {
      return {id, batch};
    }
    const auto found = p_.match(merged, kMerged);
    if (!found || !has_same_matrices(p_.dims((*found)[kOnce]), p_.dims(merged)) ||
        !has_same_matrices(p_.dims((*found)[kRepeated]), p_.dims(merged)) ||
        batch_of(p_.dims(merged)) != batch) {
      return {id, batch};
    }
    const Shape groups = batch_of(p_.dims((*found)[kRepeated]));
    refine_frame(groups);
    return {(*found)[kOnce], groups, is_transposed};
  }

  Value in_frame(const Matrices& x) const {
    const Value value = regroup(p_.builder(), p_.rebuilt(x.id), x.batch, frame_);
    if (!x.is_transposed) return value;
    return ops::transpose(p_.builder(), value, exchange_of_last(value.rank()));
  }

  Value emit() const {
    Builder& b = p_.builder();
    const auto program = make_score_program(p_, frame_, [&](ScoreMasks& masks) {
      ops::ScoreProgram::Term scores = ops::ScoreProgram::kScores;
      for (const auto& [node, earlier] : adjustments_) {
        std::vector<ops::ScoreProgram::Term> terms;
        for (const ValueId input : node->inputs) {
          terms.push_back(input == earlier ? scores : masks.add(input, batch_of(p_.dims(earlier))));
        }
        scores = masks.program().apply(*single_instruction(*node), terms);
      }
    });
    if (!program) return {};
    const Value v = ops::widen(b, in_frame(v_));
    const Value y = program->attend(b, op_, in_frame(q_), ops::widen(b, in_frame(k_)), v, frame_);
    if (is_blind_ == kNoValue) return y;
    // Weights of zero still give NaN where v is not finite.
    const Value nothing =
        ops::reduce(b, ReduceOp::kSum, ops::mul(b, v, 0.0), axis_bit(frame_.size()), true);
    return ops::where(b, in_frame({is_blind_, weights_batch_}), nothing, y);
  }

  const Rewriter& p_;
  Attention op_;
  Shape frame_;
  Matrices q_;
  Matrices k_;
  Matrices v_;
  std::vector<Adjustment> adjustments_;
  ValueId is_blind_ = kNoValue;
  Shape weights_batch_;
  int visits_ = 0;
};

// The same primitive, working its masks out for itself.
Value absorb_masks(const Rewriter& p, ValueId y) {
  const std::vector<ValueId>& inputs = p.source().producer(y)->inputs;
  const auto& op = p.op<Attention>(y);
  const Shape frame = batch_of(p.dims(y));
  const auto program = make_score_program(p, frame, [&](ScoreMasks& masks) {
    std::vector terms = {ops::ScoreProgram::kScores};
    for (size_t i = Attention::kFirstMask; i < inputs.size() - (op.has_ranges ? 1 : 0); ++i) {
      terms.push_back(masks.add(inputs[i], frame));
    }
    for (const Instruction& step : op.adjust.instructions()) {
      terms.push_back(masks.program().apply(step, terms));
    }
  });
  if (!program) return {};
  return program->attend(p.builder(), op, p.rebuilt(inputs[0]), p.rebuilt(inputs[1]),
                         p.rebuilt(inputs[2]), frame,
                         op.has_ranges ? p.rebuilt(inputs.back()) : Value());
}

}  // namespace

Value match_attention(const Rewriter& p, ValueId y) {
  const Primitive& op = p.source().producer(y)->op;
  if (std::holds_alternative<Attention>(op)) return absorb_masks(p, y);
  return std::holds_alternative<MatMul>(op) ? AttentionFinder(p).replace(y) : Value();
}

}  // namespace weft
