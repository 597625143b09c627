#include "tests/onnx/decoders.h"

#include <set>

namespace weft_test {
namespace {

using Name = std::string;
constexpr int kLayers = 2;
constexpr int64_t kHeads = DecoderFile::kHeads;
constexpr int64_t kHeadSize = DecoderFile::kHeadSize;
constexpr int64_t kModelWidth = DecoderFile::kWidth;

class DecoderWriter {
 public:
  explicit DecoderWriter(DecoderStyle style) : style_(style) {
    if (style == DecoderStyle::kHalfCache) file_.cache_dtype = WEFT_F16;
    top_.input("input_ids", WEFT_I64, Shape{-1, -1}).input("pick", WEFT_I64, Shape{});
  }

  DecoderFile write() {
    const Names results = style_ == DecoderStyle::kMerged    ? merged()
                          : style_ == DecoderStyle::kBuilder ? builder()
                                                             : optimum();
    top_.node("Gather", {op("Unsqueeze", {results[0], ints({0})}), "pick"}, {"logits"});
    top_.output("logits");
    for (size_t i = 0; i < parts_.size(); ++i) {
      top_.node("Identity", {results[i + 1]}, {"present" + parts_[i]})
          .output("present" + parts_[i]);
    }
    file_.bytes = top_.model() + field(8, field(1, "com.microsoft") + field(2, 1));
    file_.cache_parts = parts_.size();
    return file_;
  }

 private:
  Name fresh() { return "t" + std::to_string(count_++); }
  Name op(const Name& type, const Names& inputs, const Attributes& attributes = {}) {
    Name result = fresh();
    graph_->node(type, inputs, {result}, attributes);
    return result;
  }
  Name constant(const Data& data) {
    Name result = fresh();
    top_.constant(result, data);
    return result;
  }
  Name ints(const Ints& values) { return constant(i64(values)); }
  Name number(int value) { return constant(scalar(WEFT_I64, value)); }
  // One name gives one constant, in whichever branch.
  Name weight(const Name& name, const Shape& shape) {
    if (weights_.insert(name).second) top_.constant(name, random_.values(WEFT_F32, shape, -.5, .5));
    return name;
  }
  Name cast(const Name& x, weft_dtype dtype) {
    return op("Cast", {x}, {{"to", element_type_of(dtype)}});
  }
  Name extent(const Name& x, int axis) { return op("Gather", {op("Shape", {x}), number(axis)}); }
  Name range(const Name& first, const Name& end) { return op("Range", {first, end, number(1)}); }

  void other_input(const Name& name, weft_dtype dtype, const Shape& shape) {
    top_.input(name, dtype, shape);
    file_.other_inputs.push_back(name);
  }
  void cache_inputs(const Names& kinds, int64_t head_size) {
    for (int layer = 0; layer < kLayers; ++layer) {
      for (const Name& kind : kinds) {
        parts_.push_back("." + std::to_string(layer) + "." + kind);
        top_.input(past(parts_.size() - 1), file_.cache_dtype, Shape{-1, kHeads, -1, head_size});
      }
    }
  }
  Name past(size_t part) const { return "past_key_values" + parts_[part]; }

  Name embedded() {
    return op("Gather", {weight("tokens", {DecoderFile::kVocabulary, kModelWidth}), "input_ids"});
  }
  Name position_table() { return weight("positions", {DecoderFile::kMaxPositions, kModelWidth}); }
  Name projected(const Name& x, const Name& name, int layer) {
    return op("MatMul", {x, weight(name + std::to_string(layer), {kModelWidth, kModelWidth})});
  }
  Name heads(const Name& x, const Name& name, int layer) {
    const Name split = op("Reshape", {projected(x, name, layer), ints({0, 0, kHeads, kHeadSize})});
    return op("Transpose", {split}, {{"perm", Ints{0, 2, 1, 3}}});
  }
  // x plus what its queries find.
  Name attended(const Name& x, const Name& q, const Name& k, const Name& v, const Name& bias) {
    Name scores = op("MatMul", {q, op("Transpose", {k}, {{"perm", Ints{0, 1, 3, 2}}})});
    if (!bias.empty()) scores = op("Add", {scores, bias});
    const Name found = op("MatMul", {op("Softmax", {scores}), v});
    const Name turned = op("Transpose", {found}, {{"perm", Ints{0, 2, 1, 3}}});
    return op("Add", {x, op("Reshape", {turned, ints({0, 0, kModelWidth})})});
  }
  // [queries, keys]: how far each key lies behind each query.
  Name distances(const Name& queries, const Name& total) {
    return op("Sub", {op("Unsqueeze", {queries, ints({1})}), range(number(0), total)});
  }
  Name hidden_unless(const Name& is_seen, const Name& bias) {
    return op("Where", {is_seen, bias, constant(scalar(WEFT_F32, -1e30))});
  }

  Names optimum() {
    other_input("attention_mask", WEFT_I64, {-1, -1});
    other_input("position_ids", WEFT_I64, {-1, -1});
    cache_inputs({"key", "value"}, kHeadSize);
    const Name held = extent(past(0), 2);
    const Name total = op("Add", {held, extent("input_ids", 1)});
    const Name is_causal = op("GreaterOrEqual", {distances(range(held, total), total), number(0)});
    const Name is_token = op("Unsqueeze", {cast("attention_mask", WEFT_BOOL), ints({1, 2})});
    const Name bias =
        hidden_unless(op("And", {is_causal, is_token}), constant(scalar(WEFT_F32, 0)));
    Names results = {op("Add", {embedded(), op("Gather", {position_table(), "position_ids"})})};
    for (int layer = 0; layer < kLayers; ++layer) {
      const Name x = results[0];
      const auto extended = [&](const Name& name) {
        const Name rows = cast(heads(x, name, layer), file_.cache_dtype);
        results.push_back(op("Concat", {past(results.size() - 1), rows}, {{"axis", 2}}));
        return cast(results.back(), WEFT_F32);
      };
      const Name k = extended("k");
      const Name v = extended("v");
      results[0] = attended(x, heads(x, "q", layer), k, v, bias);
      if (style_ != DecoderStyle::kPooling) continue;
      results[0] = op("Add", {results[0], op("ReduceMax", {v}, {{"keepdims", 0}})});
    }
    return results;
  }

  Names branch(bool has_past) {
    const Name held = has_past ? extent(past(0), 2) : number(0);
    const Name total = op("Add", {held, extent("input_ids", 1)});
    const Name behind = distances("cache_position", total);
    const Name buckets = op("Clip", {behind, number(0), number(5)});
    const Name learned = op("Transpose", {op("Gather", {weight("bias", {6, kHeads}), buckets})},
                            {{"perm", Ints{2, 0, 1}}});
    const Name bias = hidden_unless(op("GreaterOrEqual", {behind, number(0)}), learned);
    const auto as_vector = [&](const Name& x) { return op("Unsqueeze", {x, ints({0})}); };
    const Name rows = op("Slice", {position_table(), as_vector(held), as_vector(total)});
    const Name shape =
        op("Concat", {as_vector(extent("input_ids", 1)), ints({kModelWidth})}, {{"axis", 0}});
    Names results = {op("Add", {embedded(), op("Reshape", {rows, shape})})};
    for (int layer = 0; layer < kLayers; ++layer) {
      Name x = results[0];
      Names parts;
      for (const char* name : {"k", "v"}) {
        const Name added = heads(x, name, layer);
        const Name earlier = past(results.size() - 1);
        parts.push_back(has_past ? op("Concat", {earlier, added}, {{"axis", 2}}) : added);
        results.push_back(parts.back());
      }
      for (const char* name : {"cross_k", "cross_v"}) {
        parts.push_back(has_past ? past(results.size() - 1)
                                 : heads("encoder_hidden_states", name, layer));
        // Exporters give an empty tensor, or what they were given.
        const Name later =
            layer == 0 ? constant(Data(WEFT_F32, {0, kHeads, 1, kHeadSize})) : parts.back();
        results.push_back(has_past ? op("Identity", {later}) : parts.back());
      }
      x = attended(x, heads(x, "q", layer), parts[0], parts[1], bias);
      results[0] = attended(x, heads(x, "cross_q", layer), parts[2], parts[3], "");
    }
    return results;
  }

  Names merged() {
    other_input("encoder_hidden_states", WEFT_F32, {-1, -1, kModelWidth});
    other_input("cache_position", WEFT_I64, {-1});
    other_input("use_cache_branch", WEFT_BOOL, {1});
    cache_inputs({"decoder.key", "decoder.value", "encoder.key", "encoder.value"}, kHeadSize);
    Graph branches[2];
    for (const bool has_past : {false, true}) {
      graph_ = &branches[has_past ? 1 : 0];
      for (const Name& result : branch(has_past)) graph_->output(result);
    }
    graph_ = &top_;
    Names results;
    while (results.size() <= parts_.size()) results.push_back(fresh());
    top_.node("If", {"use_cache_branch"}, results,
              {{"then_branch", branches[1]}, {"else_branch", branches[0]}});
    return results;
  }

  Names builder() {
    other_input("attention_mask", WEFT_I64, {-1, -1});
    cache_inputs({"key", "value"}, -1);
    const Name lengths = op("ReduceSum", {"attention_mask", ints({1})}, {{"keepdims", 0}});
    const Name last = cast(op("Sub", {lengths, number(1)}), WEFT_I32);
    const Name total = cast(extent("attention_mask", 1), WEFT_I32);
    const Shape angles = {DecoderFile::kMaxPositions, kHeadSize / 2};
    Names results = {embedded()};
    for (int layer = 0; layer < kLayers; ++layer) {
      const Name x = results[0];
      const Names outputs = {fresh(), fresh(), fresh()};
      top_.node("com.microsoft.GroupQueryAttention",
                {projected(x, "q", layer), projected(x, "k", layer), projected(x, "v", layer),
                 past(results.size() - 1), past(results.size()), last, total,
                 weight("cosines", angles), weight("sines", angles)},
                outputs,
                {{"num_heads", int{kHeads}},
                 {"kv_num_heads", int{kHeads}},
                 {"do_rotary", 1},
                 {"local_window_size", layer == 0 ? -1 : 5}});
      results[0] = op("Add", {x, outputs[0]});
      results.insert(results.end(), outputs.begin() + 1, outputs.end());
    }
    return results;
  }

  DecoderStyle style_;
  DecoderFile file_;
  Graph top_;
  Graph* graph_ = &top_;  // where nodes go
  Names parts_;           // of the cache, as their names end
  std::set<Name> weights_;
  Random random_{7};
  int count_ = 0;
};

}  // namespace

DecoderFile decoder_file(DecoderStyle style) { return DecoderWriter(style).write(); }

}  // namespace weft_test
