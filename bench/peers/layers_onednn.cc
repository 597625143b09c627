// oneDNN's side of the layer benchmark. Every operand, the weights too, is reordered beforehand.
#include <dlfcn.h>

#include <dnnl.hpp>
#include <stdexcept>

#include "bench/programs/layers.h"

namespace layers {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Arguments = std::unordered_map<int, dnnl::memory>;
constexpr auto kF32 = dnnl::memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

void execute(const dnnl::primitive& primitive, const Arguments& arguments) {
  static dnnl::stream stream(engine());
  primitive.execute(stream, arguments);
  stream.wait();
}

void reorder(const dnnl::memory& from, const dnnl::memory& to) {
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

dnnl::memory load(std::vector<float>& values, const Desc& plain, const Desc& wanted) {
  dnnl::memory memory(wanted, engine());
  reorder({plain, engine(), values.data()}, memory);
  return memory;
}

// Adds the output, which is argument `output`, to the others.
Runner make_runner(const dnnl::primitive_desc& plan, Arguments arguments, int output,
                   const Desc& plain) {
  const dnnl::memory result(plan.query_md(dnnl::query::exec_arg_md, output), engine());
  arguments[output] = result;
  const auto read = [=] {
    std::vector<float> values(plain.get_size() / sizeof(float));
    reorder(result, {plain, engine(), values.data()});
    return values;
  };
  const dnnl::primitive primitive(plan);
  return {plan.impl_info_str(), [=] { execute(primitive, arguments); }, read};
}

Desc images(const Problem& problem, int64_t channels, int64_t side, Tag tag) {
  return {{problem.batch, channels, side, side}, kF32, tag};
}

Runner conv_runner(Problem& problem, Tag tag) {
  const Layer& layer = problem.layer;
  const int64_t groups = layer.groups;
  dnnl::memory::dims filter = {layer.out_channels / groups, layer.channels / groups, layer.window,
                               layer.window};
  if (groups > 1) filter.insert(filter.begin(), groups);
  const Desc plain_w(filter, kF32, groups > 1 ? Tag::hwigo : Tag::hwio);
  const Desc plain_x = images(problem, layer.channels, layer.side, Tag::nhwc);
  const Desc plain_y = images(problem, layer.out_channels, layer.out_side(), Tag::nhwc);
  const Desc w(filter, kF32, Tag::any);
  const Desc x(plain_x.get_dims(), kF32, tag);
  const Desc y(plain_y.get_dims(), kF32, tag);
  const dnnl::memory::dims strides(2, layer.stride);
  const dnnl::memory::dims pads(2, layer.pad());
  const auto algorithm = dnnl::algorithm::convolution_auto;
  const auto kind = problem.op == Op::kConv ? dnnl::prop_kind::forward_inference
                                            : dnnl::prop_kind::forward_training;
  const dnnl::convolution_forward::primitive_desc forward(engine(), kind, algorithm, x, w, y,
                                                          strides, pads, pads);
  if (problem.op == Op::kConv) {
    return make_runner(forward,
                       {{DNNL_ARG_SRC, load(problem.x, plain_x, forward.src_desc())},
                        {DNNL_ARG_WEIGHTS, load(problem.w, plain_w, forward.weights_desc())}},
                       DNNL_ARG_DST, plain_y);
  }
  if (problem.op == Op::kConvInputGradient) {
    const dnnl::convolution_backward_data::primitive_desc plan(engine(), algorithm, x, w, y,
                                                               strides, pads, pads, forward);
    return make_runner(plan,
                       {{DNNL_ARG_DIFF_DST, load(problem.dy, plain_y, plan.diff_dst_desc())},
                        {DNNL_ARG_WEIGHTS, load(problem.w, plain_w, plan.weights_desc())}},
                       DNNL_ARG_DIFF_SRC, plain_x);
  }
  const dnnl::convolution_backward_weights::primitive_desc plan(engine(), algorithm, x, w, y,
                                                                strides, pads, pads, forward);
  return make_runner(plan,
                     {{DNNL_ARG_SRC, load(problem.x, plain_x, plan.src_desc())},
                      {DNNL_ARG_DIFF_DST, load(problem.dy, plain_y, plan.diff_dst_desc())}},
                     DNNL_ARG_DIFF_WEIGHTS, plain_w);
}

Runner lrn_runner(Problem& problem, Tag tag) {
  const Layer& layer = problem.layer;
  const Desc plain = images(problem, layer.channels, layer.side, Tag::nhwc);
  const Desc desc(plain.get_dims(), kF32, tag);
  const auto algorithm = dnnl::algorithm::lrn_across_channels;
  const auto kind = problem.op == Op::kLrn ? dnnl::prop_kind::forward_inference
                                           : dnnl::prop_kind::forward_training;
  const dnnl::lrn_forward::primitive_desc forward(engine(), kind, algorithm, desc, desc,
                                                  layer.window, kLrnAlpha, kLrnBeta, 1);
  Arguments arguments = {{DNNL_ARG_SRC, load(problem.x, plain, desc)}};
  if (problem.op == Op::kLrn) return make_runner(forward, arguments, DNNL_ARG_DST, plain);

  const dnnl::lrn_backward::primitive_desc plan(engine(), algorithm, desc, desc, desc, layer.window,
                                                kLrnAlpha, kLrnBeta, 1, forward);
  arguments[DNNL_ARG_WORKSPACE] = {forward.workspace_desc(), engine()};
  make_runner(forward, arguments, DNNL_ARG_DST, plain).run();
  arguments[DNNL_ARG_DIFF_DST] = load(problem.dy, plain, desc);
  return make_runner(plan, arguments, DNNL_ARG_DIFF_SRC, plain);
}

}  // namespace

std::string start_onednn() {
  const dnnl::version_t& version = *dnnl::version();
  if (version.cpu_runtime != DNNL_RUNTIME_SEQ) {
    // Looked up, so as to reach whichever OpenMP library oneDNN brought along.
    void* set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    if (version.cpu_runtime != DNNL_RUNTIME_OMP || set_threads == nullptr) {
      throw std::runtime_error("this oneDNN cannot be held to one thread; use an OpenMP build");
    }
    reinterpret_cast<void (*)(int)>(set_threads)(1);
  }
  return std::to_string(version.major) + "." + std::to_string(version.minor);
}

std::vector<Runner> onednn_runners(Problem& problem) {
  const bool is_lrn = problem.op == Op::kLrn || problem.op == Op::kLrnGradient;
  std::vector<Runner> runners;
  std::vector<Runner> plain;
  for (const Tag tag : {is_lrn ? Tag::nchw : Tag::any, Tag::nhwc, Tag::nChw8c, Tag::nChw16c}) {
    try {
      Runner runner = is_lrn ? lrn_runner(problem, tag) : conv_runner(problem, tag);
      const bool is_plain =
          runner.algorithm.starts_with("ref") || runner.algorithm.starts_with("lrn_ref");
      (is_plain ? plain : runners).push_back(std::move(runner));
    } catch (const dnnl::error& error) {
      if (error.status != dnnl_unimplemented) throw;
    }
  }
  if (!runners.empty()) return runners;
  // Its reference code is slow, so it is tried only where there is no other, and in one layout.
  if (plain.empty()) throw std::runtime_error("oneDNN has no kernel for this layer");
  return {plain.back()};
}

}  // namespace layers
