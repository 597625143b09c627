// The layers that the compiler finds among plain ops, and the look-alikes that it must leave alone.
#include <algorithm>
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

// A tensor of a scope, with operators so that a formula reads as one.
struct Term {
  Scope scope;
  weft_tensor* tensor;

  Term with(weft_binary_op op, Term y) const {
    return {scope, weft_binary(scope, op, tensor, y.tensor)};
  }
  Term number(double value) const { return {scope, weft_scalar(scope, WEFT_F32, value)}; }
  Term known(const Data& data) const { return {scope, constant(scope, data)}; }
  Term apply(weft_unary_op op) const { return {scope, weft_unary(scope, op, tensor)}; }
  Term power(double exponent) const { return with(WEFT_POW, number(exponent)); }
  Term times(Term y) const { return {scope, weft_matmul(scope, tensor, y.tensor)}; }
  Term softmax(int32_t axis = -1) const { return {scope, weft_softmax(scope, tensor, axis)}; }
  Term mean(const Layout& axes) const {
    return {scope, weft_reduce(scope, WEFT_REDUCE_MEAN, tensor, axes.data(), axes.size(), 1)};
  }
  Term permuted(const Layout& axes) const {
    return {scope, weft_transpose(scope, tensor, axes.data(), axes.size())};
  }
  Term reshaped(const Shape& shape) const {
    return {scope, weft_reshape(scope, tensor, shape.data(), shape.size())};
  }
  Term as(weft_dtype dtype) const { return {scope, weft_cast(scope, tensor, dtype)}; }
  Term spread(const Shape& shape) const {
    return {scope, weft_broadcast(scope, tensor, shape.data(), shape.size())};
  }
  Term part(int32_t axis, int64_t start, int64_t stop) const {
    return {scope, weft_slice(scope, tensor, &axis, &start, &stop, nullptr, 1)};
  }
  Term joined(Term y, int32_t axis = -1) const {
    weft_tensor* const parts[] = {tensor, y.tensor};
    return {scope, weft_concat(scope, parts, 2, axis)};
  }
  Term picks(Term x, Term y) const {
    return {scope, weft_where(scope, tensor, x.tensor, y.tensor)};
  }

  Term operator+(Term y) const { return with(WEFT_ADD, y); }
  Term operator-(Term y) const { return with(WEFT_SUB, y); }
  Term operator*(Term y) const { return with(WEFT_MUL, y); }
  Term operator/(Term y) const { return with(WEFT_DIV, y); }
  Term operator+(double y) const { return *this + number(y); }
  Term operator*(double y) const { return *this * number(y); }
  Term operator/(double y) const { return *this / number(y); }
  friend Term operator+(double x, Term y) { return y.number(x) + y; }
  friend Term operator*(double x, Term y) { return y.number(x) * y; }
};

using Formula = std::function<Term(Term)>;

// The kernels that the CPU runs for a formula, whose result must be that of the eager calls. A
// device may give the CPU's instead, since its erf may miss -1 at -inf.
std::string kernels_of(const Data& x, const Formula& formula, double tolerance = 3e-6) {
  const Op op = [&](Scope s, In in) { return formula({s, in[0]}).tensor; };
  std::string kernels;
  for (const Backend& backend : backends()) {
    weft::Session session(compile(backend.context, Mode::kOptimized, {x}, op));
    const std::vector<weft::Tensor> inputs = {upload(backend.context, x)};
    const Data got = download(session.run(inputs)[0]);
    const auto differs_from = [&](const Backend& eager) {
      return mismatch(got, run(eager.context, Mode::kEager, {x}, op),
                      {tolerance, tolerance, false});
    };
    if (backend.is_cpu || !differs_from(backends()[0]).empty()) CHECK_EQ(differs_from(backend), "");
    if (!backend.is_cpu) continue;
    kernels.clear();
    for (size_t i = 0; i < session.info().step_count; ++i) {
      kernels += (i > 0 ? " " : "") + std::string(session.step_info(i).kernel);
    }
  }
  return kernels;
}

bool runs(const char* kernel, const Data& x, const Formula& formula) {
  return kernels_of(x, formula).find(kernel) != std::string::npos;
}

Data noise(const Shape& shape, uint64_t seed = 1) {
  return Random(seed).values(WEFT_F32, shape, -2, 2);
}

TEST_CASE("gelu is found however its factors are grouped") {
  const Data in = f32({9}, {-kInf, -5, -1, -0.1, 0, 0.7, 3, kInf, kNan});
  const auto gate = [](Term x) { return (x / 1.4142135).apply(WEFT_ERF) + 1; };
  CHECK_EQ(kernels_of(in, [&](Term x) { return x * gate(x) * 0.5; }), "gelu");
  CHECK_EQ(kernels_of(in, [&](Term x) { return 0.5 * x * gate(x); }), "gelu");
  CHECK_EQ(kernels_of(in, [](Term x) { return x * ((1 + (x * M_SQRT1_2).apply(WEFT_ERF)) / 2); }),
           "gelu");
  const auto tanh_form = [&](const Formula& inner) {
    return kernels_of(in, [&](Term x) { return x * (0.5 * (1 + inner(x).apply(WEFT_TANH))); });
  };
  CHECK_EQ(tanh_form([](Term x) { return 0.7978846 * (x + 0.044715 * x.power(3)); }), "gelu_tanh");
  CHECK_EQ(tanh_form([](Term x) { return 0.7978846 * (x + x * (x * (0.044715 * x))); }),
           "gelu_tanh");
  CHECK_EQ(tanh_form([](Term x) { return x * 0.7978846 * (1 + 0.044715 * x * x); }), "gelu_tanh");

  CHECK_NE(tanh_form([](Term x) { return 0.8 * (x + 0.044715 * x.power(3)); }), "gelu_tanh");
  CHECK_NE(tanh_form([](Term x) { return 0.7978846 * (x + 0.044715 * x.power(2)); }), "gelu_tanh");
  CHECK_FALSE(runs("gelu", in, [&](Term x) { return x * gate(x) * 0.4; }));
  CHECK_FALSE(runs("gelu", in, [&](Term x) { return x * gate(x + 1) * 0.5; }));
  CHECK_FALSE(runs("gelu", in, [&](Term x) { return x * (gate(x) + 1) * 0.5; }));
}

Term standardized(Term x, const Layout& axes) {
  const Term centered = x - x.mean(axes);
  return centered / (centered.power(2).mean(axes) + 1e-5).apply(WEFT_SQRT);
}

TEST_CASE("layer norm is found over any axes, with or without its scale and bias") {
  Data in = noise({2, 5, 19});
  in.set(3, kNan);
  const auto affine = [](const Layout& axes, const Shape& shape) {
    return [=](Term x) {
      return standardized(x, axes) * x.known(noise(shape, 2)) + x.known(noise(shape, 3));
    };
  };
  CHECK_EQ(kernels_of(in, affine({2}, {19})), "layer_norm");
  CHECK_EQ(kernels_of(in, affine({1, 2}, {5, 19})), "layer_norm");
  CHECK_EQ(kernels_of(in, affine({1, 2}, {19})), "layer_norm");
  CHECK(runs("layer_norm", in, affine({1}, {5, 1})));
  CHECK(runs("layer_norm", in, affine({0, 2}, {2, 1, 19})));
  CHECK_EQ(kernels_of(in, affine({2}, {5, 1})), "layer_norm mul+add");
  CHECK_EQ(kernels_of(in, [](Term x) { return standardized(x, {2}); }), "layer_norm");
  // A scale or a bias that broadcasts the rows is no part of the layer.
  CHECK_FALSE(runs("layer_norm", noise({2, 1, 4}), affine({1, 2}, {3, 4})));
  CHECK_EQ(kernels_of(noise({1, 4}), affine({1}, {3, 4})), "layer_norm mul+add");
  const auto with_rsqrt = [](Term x) {
    const Term c = x - x.mean({2});
    return x.known(noise({19})) * (c * (1e-3 + (c * c).mean({2})).apply(WEFT_RSQRT));
  };
  CHECK_EQ(kernels_of(in, with_rsqrt), "layer_norm");
  const auto centers_twice = [](Term x) {
    return (x - x.mean({2})) / ((x - x.mean({2})).power(2).mean({2}) + 1).apply(WEFT_SQRT);
  };
  CHECK_EQ(kernels_of(in, centers_twice), "layer_norm");

  const auto look_alike = [&](const Formula& centered, const Formula& spread) {
    return runs("layer_norm", in, [&](Term x) {
      const Term c = centered(x);
      return c / (spread(c) + 1).apply(WEFT_SQRT);
    });
  };
  const Formula centered = [](Term x) { return x - x.mean({2}); };
  const Formula variance = [](Term c) { return (c * c).mean({2}); };
  CHECK(look_alike(centered, variance));
  CHECK_FALSE(look_alike([](Term x) { return x - x.mean({1}); }, variance));
  CHECK_FALSE(look_alike([](Term x) { return x - (x * 2).mean({2}); }, variance));
  CHECK_FALSE(look_alike(centered, [](Term c) { return (c * c * 2).mean({2}); }));
  CHECK_FALSE(look_alike(centered, [](Term c) { return (c * c.apply(WEFT_TANH)).mean({2}); }));
}

TEST_CASE("rms norm is found however it divides") {
  Data in = noise({2, 5, 19});
  in.set(3, kInf);
  const auto root = [](Term x) { return (x.power(2).mean({2}) + 1e-5).apply(WEFT_SQRT); };
  const auto gain = [](Term x) { return x.known(noise({19}, 2)); };
  CHECK_EQ(kernels_of(in, [&](Term x) { return gain(x) * (x * (x.number(1) / root(x))); }),
           "rms_norm");
  CHECK_EQ(kernels_of(in, [&](Term x) { return x / root(x) * gain(x); }), "rms_norm");
  CHECK_EQ(kernels_of(in, [](Term x) { return ((x * x).mean({2}) + 1).apply(WEFT_RSQRT) * x; }),
           "rms_norm");
  CHECK_FALSE(runs("rms_norm", in, [&](Term x) { return x * (x.number(2) / root(x)); }));
  CHECK_FALSE(runs("rms_norm", in, [&](Term x) { return (x + 1) / root(x); }));
}

TEST_CASE("rotary embedding is found by features and by pairs") {
  Data in = noise({2, 3, 5, 8});
  in.set(2, kInf);
  const auto by_features = [](int64_t cut, int32_t axis, const Shape& angles) {
    return [=](Term x) {
      const Term turned = x.part(axis, cut, 8).apply(WEFT_NEG).joined(x.part(axis, 0, cut), axis);
      return x * x.known(noise(angles, 2)) + turned * x.known(noise(angles, 3));
    };
  };
  const auto by_pairs = [](int64_t second) {
    return [=](Term x) {
      const Term cos = x.known(noise({5, 4}, 2));
      const Term sin = x.known(noise({5, 4}, 3));
      const Term a = x.part(3, 0, 4);
      const Term b = x.part(3, second, second + 4);
      return (a * cos - b * sin).joined(a * sin + b * cos);
    };
  };
  CHECK_EQ(kernels_of(in, by_features(4, 3, {2, 1, 5, 8})), "rotary");
  CHECK_EQ(kernels_of(in, by_pairs(4)), "rotary");
  CHECK_FALSE(runs("rotary", in, by_features(3, 3, {5, 8})));
  CHECK_FALSE(runs("rotary", in, by_features(4, 3, {5, 1})));
  CHECK_FALSE(runs("rotary", noise({1, 1, 8, 8}), by_features(4, 2, {8, 8})));
  CHECK_FALSE(runs("rotary", in, by_pairs(3)));
}

// Self-attention of [2, 9, 12] in three heads, with weights made of the queries and the keys.
Formula attending(const std::function<Term(Term q, Term k)>& weights) {
  return [=](Term x) {
    const Term heads = x.reshaped({2, 9, 3, 4});
    const Term q = heads.permuted({0, 2, 1, 3});
    return weights(q, heads.permuted({0, 2, 3, 1})).times(q).permuted({0, 2, 1, 3});
  };
}

TEST_CASE("attention is found wherever its scale stands, and its heads need no copy") {
  const Data in = noise({2, 9, 12});
  Data mask = noise({2, 1, 1, 9});
  mask.set(4, -kInf);
  const auto kernels = [&](const auto& weights) { return kernels_of(in, attending(weights)); };
  CHECK_EQ(kernels([](Term q, Term k) { return q.times(k).softmax(); }), "attention");
  CHECK_EQ(kernels([](Term q, Term k) { return (q * 0.5).times(0.7 * k).softmax(); }), "attention");
  CHECK_EQ(kernels([&](Term q, Term k) { return (q.times(k) / 2 + q.known(mask)).softmax(); }),
           "attention");
  CHECK_EQ(kernels([&](Term q, Term k) { return (q.known(mask) + q.times(k)).softmax(); }),
           "attention");

  const auto fuses = [&](const auto& weights) { return runs("attention", in, attending(weights)); };
  CHECK_FALSE(fuses([](Term q, Term k) { return q.times(k).softmax(2); }));
  CHECK_FALSE(fuses([](Term q, Term k) {
    const Term scores = q.times(k);
    return (scores - scores.mean({2})).softmax();
  }));
  CHECK_FALSE(fuses([](Term q, Term k) { return q.times(k).softmax() * 2; }));
}

TEST_CASE("attention takes over whatever is done to its scores, special values included") {
  Data in = noise({2, 9, 12});
  in.set(5, kNan);
  const auto kernels = [&](const auto& weights) { return kernels_of(in, attending(weights)); };
  // Some queries see no key.
  const auto visible = [](Term x) {
    return x.known(noise({9, 1}, 2)).with(WEFT_LESS, x.known(noise({9}, 3)) * 0.5);
  };
  const auto hidden = [&](Term scores) {
    return visible(scores).picks(scores, scores.number(-kInf));
  };
  CHECK_EQ(kernels([&](Term q, Term k) { return hidden(q.times(k) * 0.5).softmax(); }),
           "attention");
  CHECK_EQ(kernels([&](Term q, Term k) {
             const Term weights = hidden(q.times(k)).softmax();
             return weights.apply(WEFT_IS_NAN).picks(q.number(0), weights);
           }),
           "attention");
  CHECK_EQ(
      kernels([](Term q, Term k) { return ((q.times(k) / 3).apply(WEFT_TANH) * 3).softmax(); }),
      "attention");
  // A program has room for only so many steps.
  const auto squashed = [&](int times) {
    return runs("attention", in, attending([=](Term q, Term k) {
                  Term scores = q.times(k);
                  for (int i = 0; i < times; ++i) scores = scores.apply(WEFT_TANH);
                  return scores.softmax();
                }));
  };
  CHECK(squashed(16));
  CHECK_FALSE(squashed(17));
}

TEST_CASE("attention is found in 16 bits, but keeps a rounding that the model asks for") {
  const Data in = Random(1).values(WEFT_F16, {2, 9, 12});
  const Formula biased = attending([](Term q, Term k) {
    return (q.times(k) + q.known(noise({9, 9}, 2)).as(WEFT_F16)).softmax();
  });
  // The eager calls round each intermediate to f16.
  CHECK_NE(kernels_of(in, biased, 0x1p-9).find("attention"), std::string::npos);
  CHECK_FALSE(runs("attention", noise({2, 9, 12}), attending([](Term q, Term k) {
                     return (q.times(k) * 0).softmax().as(WEFT_F16).as(WEFT_F32);
                   })));
}

TEST_CASE("attention repeats no keys or values for a group of heads") {
  // Six heads of queries, two of keys and two of values.
  const auto grouped = [](const Shape& once, const Shape& repeated) {
    return [=](Term x) {
      const auto repeat = [&](int64_t first) {
        return x.part(1, first, first + 2).reshaped(once).spread(repeated).reshaped({2, 6, 5, 4});
      };
      const Term scores = x.part(1, 0, 6).times(repeat(6).permuted({0, 1, 3, 2}) * 0.5);
      return (scores + x.known(noise({6, 1, 5}, 2))).softmax().times(repeat(8));
    };
  };
  const Data in = noise({2, 10, 5, 4});
  CHECK_EQ(kernels_of(in, grouped({2, 2, 1, 5, 4}, {2, 2, 3, 5, 4})), "attention");
  CHECK_EQ(kernels_of(in, grouped({2, 1, 2, 5, 4}, {2, 3, 2, 5, 4})), "attention");
}

TEST_CASE("attention is found across the windows of Swin, and transposed as in Keras") {
  const auto windowed = [](Term q, Term k) {
    const Term scores = (q.times(k) + q.known(noise({3, 9, 9}, 2))).reshaped({1, 2, 3, 9, 9});
    return (scores + q.known(noise({2, 1, 9, 9}, 3))).reshaped({2, 3, 9, 9}).softmax();
  };
  CHECK_EQ(kernels_of(noise({2, 9, 12}), attending(windowed)), "attention");
  // The scores are [sample, head, key, query, 1] at first, as tf2onnx expands an Einsum.
  const auto turned = [](const Layout& axes) {
    return runs("attention", noise({2, 10, 5, 4}), [=](Term x) {
      const Term q = x.part(1, 0, 5).reshaped({10, 5, 4}) * 0.5;
      const Term k = x.part(1, 5, 10).reshaped({10, 5, 4});
      const Term scores = k.times(q.permuted({0, 2, 1})).reshaped({2, 5, 5, 5, 1}).permuted(axes);
      const Term biased = scores.reshaped({2, 5, 5, 5}) + x.known(noise({2, 1, 1, 5}, 2));
      return biased.softmax().reshaped({2, 5, 5, 1, 5}).reshaped({10, 5, 5}).times(k);
    });
  };
  CHECK(turned({0, 1, 3, 4, 2}));
  CHECK(turned({0, 4, 1, 2, 3}));
  CHECK_FALSE(turned({0, 2, 1, 4, 3}));
}

TEST_CASE("attention keeps rows of zero weights, which do not hide a value that is not finite") {
  Data in = noise({2, 9, 12});
  in.set(5, kInf);
  const auto weights = [](Term q, Term k) {
    const Term is_blind = q.known(noise({9, 1})).with(WEFT_LESS, q.number(0));
    const Term all = q.times(k).softmax();
    return is_blind.picks(q.number(0), all);
  };
  CHECK(runs("attention", in, attending(weights)));
}

}  // namespace
}  // namespace weft_test
