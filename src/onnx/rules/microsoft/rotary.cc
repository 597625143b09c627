// Rotary position embedding from tables with a row for each position.
#include "src/onnx/rules/microsoft/rules.h"
#include "src/onnx/rules/microsoft/shared.h"
#include "src/ops/attention.h"
#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {

using namespace ops;

Angles::Angles(Builder& b, const Value& cosines, const Value& sines, const Value& places) {
  require_shape("rotary", "sin_cache", sines, cosines.dims());
  const auto look_up = [&](const Value& table) {
    return unsqueeze(b, widen(b, rows_at(b, table, places, "a position in the rotary table")), 1);
  };
  cosines_ = look_up(cosines);
  sines_ = look_up(sines);
}

Value Angles::turn(Builder& b, const Value& x, bool interleaved) const {
  return rotate_pairs(b, x, cosines_, sines_, interleaved);
}

ReplayFn own_rotary_rule(Node& node) {
  const bool interleaved = node.flag("interleaved");
  const int64_t heads = node.integer("num_heads", 0);
  const int64_t rotated = node.integer("rotary_embedding_dim", 0);
  node.ignore("is_packed_batching");  // it only lets the input be longer than the table
  if (const float scale = node.real("scale", 1); scale != 1) {
    fail(Code::kUnsupported, "scale is ", scale, ", but only 1 is supported");
  }
  if (rotated < 0 || (rotated > 0 && heads < 1)) {
    bad_model("rotary_embedding_dim ", rotated, " does not suit num_heads ", heads);
  }
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& ids = in[1];
    require_rank("rotary", "cos_cache", in[2].dims(), 2);
    const Extent features = 2 * in[2].dim(1);
    if (features == 0 || (rotated > 0 && features != rotated)) {
      invalid("cos_cache ", in[2].dims(), " does not suit rotary_embedding_dim ", rotated);
    }
    const bool is_split = in[0].rank() == 4;
    Value x = widen(b, in[0]);
    if (!is_split) {
      require_rank("rotary", "the input", x.dims(), 3);
      x = to_heads(b, x, rotated > 0 ? Extent(heads) : x.dim(2) / features, "the input");
    }
    if (rotated == 0 && x.dim(3) != features) {
      invalid("cos_cache ", in[2].dims(), " does not suit the input ", in[0].dims());
    }
    // One number is the first position of every sequence.
    const Value places = ids.rank() < 2 ? add(b, positions(b, x.dim(2), 1, 2),
                                              cast(b, one_number(b, ids), DType::kI64))
                                        : ids;
    require_shape("rotary", "position_ids", places, {places.dim(0), x.dim(2)});
    const Value y = Angles(b, in[2], in[3], places).turn(b, x, interleaved);
    out[0] = narrow(b, is_split ? y : from_heads(b, y), in[0].dtype());
  };
}

}  // namespace weft::onnx
