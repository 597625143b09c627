// A sequence of op calls runs eagerly. Those that succeed are then recorded, with gradients, and
// compiled with and without optimisation. Results must agree as far as rounding allows.
#include <algorithm>
#include <cmath>

#include "tests/fuzz/op_step.h"

namespace weft_fuzz {
namespace {

constexpr size_t kMaxSteps = 16;
constexpr int64_t kMaxElements = 4096;
constexpr weft_test::Tolerance kEqual{0, 0, false};
constexpr weft_test::Tolerance kClose{1e-2, 1e-2, false};

// How far a compiled result may lie from the eager one.
struct Trust {
  static constexpr int kUnknown = 6;
  int drift = 0;  // the ops that it has passed since it was last exact
  bool has_steady_gradient = true;
};

struct EagerStep {
  std::string_view bytes;
  weft_test::Data result;
  Trust trust;
  bool is_moderate = false;
  bool is_read = false;
};

bool is_half(weft_dtype dtype) { return dtype == WEFT_F16 || dtype == WEFT_BF16; }

bool is_moderate(const weft_test::Data& data) {
  if (data.dtype != WEFT_F32 && data.dtype != WEFT_F64) return false;
  return std::ranges::all_of(data.values(), [](double value) { return std::abs(value) <= 32; });
}

Trust trust_in(const OpCall& call, const std::vector<EagerStep>& earlier, weft_dtype dtype) {
  using enum Behaviour;
  Trust trust;
  bool is_tame = !call.has_special_values;
  for (const size_t index : call.operands) {
    const EagerStep& operand = earlier[index];
    trust.drift = std::max(trust.drift, operand.trust.drift);
    trust.has_steady_gradient &= operand.trust.has_steady_gradient;
    is_tame &= operand.is_moderate;
  }
  const Behaviour behaviour = call.behaviour;
  const bool is_exact = trust.drift == 0;
  const bool is_continuous = behaviour != kJumps && behaviour != kWild;
  trust.has_steady_gradient &= is_tame && is_continuous && (is_exact || behaviour != kKinked);
  if (behaviour == kMoves) return trust;
  // An optimised model may skip the rounding to 16 bits.
  if (is_exact && behaviour != kRounded && behaviour != kWild && !is_half(dtype)) return trust;
  trust.drift = is_tame && is_continuous ? trust.drift + 1 : Trust::kUnknown;
  return trust;
}

std::vector<EagerStep> run_eagerly(std::string_view bytes) {
  std::vector<EagerStep> steps;
  std::vector<weft::Tensor> values;
  weft::Scope scope(small_context());
  for (size_t at = 0; at < std::min(bytes.size(), kMaxSteps * kStepBytes); at += kStepBytes) {
    EagerStep step{bytes.substr(at, kStepBytes)};
    scope.reset();
    succeeds([&] {
      Feeds feeds;
      const OpCall call = call_op(scope, step.bytes, values, feeds);
      const weft::Tensor result = scope.keep(call.result);
      if (result.element_count() > kMaxElements) return;
      step.result = read_tensor(result);
      step.trust = trust_in(call, steps, result.dtype());
      step.is_moderate = is_moderate(step.result);
      for (const size_t operand : call.operands) steps[operand].is_read = true;
      values.push_back(result);
      steps.push_back(std::move(step));
    });
  }
  return steps;
}

void require_agreement(const weft_test::Data& got, const weft_test::Data& want, Trust trust,
                       const char* what) {
  require(got.dtype == want.dtype && got.shape == want.shape, std::string(what) + ": its type");
  if (trust.drift >= Trust::kUnknown) return;
  const std::string failure = weft_test::mismatch(got, want, trust.drift == 0 ? kEqual : kClose);
  require(failure.empty(), std::string(what) + " " + failure);
}

// Empty if the model is refused. One whose eager calls ran may only be too large.
std::vector<weft_test::Data> run_compiled(const weft::Scope& scope,
                                          const std::vector<weft::Tensor>& outputs,
                                          const Feeds& feeds, int optimize) {
  weft_model_options options = weft::model_options();
  options.optimize = optimize;
  std::vector<weft_test::Data> results;
  try {
    for (const weft::Tensor& y :
         weft::Model::compile(scope, outputs, {}, options).run(feeds.data)) {
      results.push_back(read_tensor(y));
    }
  } catch (const weft::Error& error) {
    require(error.code() == WEFT_ERROR_OUT_OF_MEMORY, error.what());
  }
  return results;
}

void check_gradients(weft::Scope& scope, const weft::Tensor& y, Trust trust, const Feeds& feeds) {
  std::vector<weft_tensor*> xs;
  for (const weft::Tensor& x : feeds.symbols) {
    if (weft_test::is_float(x.dtype())) xs.push_back(x);
  }
  std::vector<weft_tensor*> borrowed(xs.size());
  std::vector<std::vector<weft_test::Data>> results;
  const bool has_gradients = !xs.empty() && succeeds([&] {
    weft_gradients(scope, y, xs.data(), xs.size(), borrowed.data());
    std::vector<weft::Tensor> gradients;
    for (weft_tensor* gradient : borrowed) gradients.push_back(scope.keep(gradient));
    for (const int optimize : {0, 1}) {
      results.push_back(run_compiled(scope, gradients, feeds, optimize));
    }
  });
  if (!has_gradients || results[0].size() != results[1].size()) return;
  for (size_t i = 0; i < results[0].size(); ++i) {
    require(results[0][i].shape == weft::Tensor::retain(xs[i]).shape(), "a gradient's shape");
    const bool is_steady = trust.has_steady_gradient && is_moderate(results[0][i]);
    require_agreement(results[1][i], results[0][i], {is_steady ? trust.drift + 1 : Trust::kUnknown},
                      "the optimised gradient");
  }
}

void check_recording(const std::vector<EagerStep>& steps) {
  weft::Scope scope(small_context());
  Feeds feeds{.are_symbolic = true};
  std::vector<weft::Tensor> values;
  // Only results that nothing reads are outputs, which leaves the others free to be fused.
  std::vector<weft::Tensor> outputs;
  std::vector<const EagerStep*> wanted;
  for (const EagerStep& step : steps) {
    values.push_back(scope.keep(call_op(scope, step.bytes, values, feeds).result));
    if (step.is_read) continue;
    outputs.push_back(values.back());
    wanted.push_back(&step);
  }
  for (const int optimize : {0, 1}) {
    const std::vector<weft_test::Data> got = run_compiled(scope, outputs, feeds, optimize);
    for (size_t i = 0; i < got.size(); ++i) {
      require_agreement(got[i], wanted[i]->result, wanted[i]->trust,
                        optimize != 0 ? "the optimised result" : "the unoptimised result");
    }
  }
  check_gradients(scope, values.back(), steps.back().trust, feeds);
}

bool run_ops(std::string_view bytes) {
  bool has_steps = false;
  succeeds_without_leak([&] {
    const std::vector<EagerStep> steps = run_eagerly(bytes);
    has_steps = !steps.empty();
    try {
      if (has_steps) check_recording(steps);
    } catch (const weft::Error& error) {
      require(error.code() == WEFT_ERROR_OUT_OF_MEMORY,
              std::string("it runs eagerly, but cannot be recorded: ") + error.what());
    }
  });
  return has_steps;
}

std::string random_step(weft_test::Random& random) {
  std::string bytes(kStepBytes, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.next());
  // Most steps should read the last value, which makes chains.
  if (random.integer(0, 3) > 0) bytes[1] = 0;
  return bytes;
}

Seeds ops_seeds() {
  Seeds seeds;
  weft_test::Random random(1);
  while (seeds.size() < 40) {
    std::string& seed = seeds.emplace_back(std::string{0, 0, 4, 1, 4, 5, 3});  // f32[2,5,6,4]
    seed.resize(kStepBytes);
    for (int step = 0; step < 4; ++step) seed += random_step(random);
  }
  return seeds;
}

// Steps stay aligned, so that one change leaves the others as they are.
std::string mutate_ops(std::string_view bytes, unsigned seed) {
  weft_test::Random random(seed);
  std::string result(bytes);
  result.resize(std::clamp<size_t>(bytes.size() / kStepBytes, 1, kMaxSteps) * kStepBytes);
  const size_t start = random.next() % (result.size() / kStepBytes) * kStepBytes;
  switch (random.integer(0, 5)) {
    case 0: return result.erase(start, kStepBytes);
    case 1: return result.insert(start + kStepBytes, random_step(random));
    case 2: return result + random_step(random);
    default: result[start + random.next() % 16] = static_cast<char>(random.next()); return result;
  }
}

}  // namespace

Target ops_target() { return {"ops", run_ops, ops_seeds, mutate_ops}; }

}  // namespace weft_fuzz
