// Fourier transforms, window functions and mel filters.
#include <cmath>
#include <numbers>

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/fourier.h"
#include "src/ops/indexing.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

ReplayFn dft_rule(Node& node) {
  const int64_t default_axis = node.opset() < 20 ? node.integer("axis", 1) : -2;
  const bool inverse = node.flag("inverse");
  const bool one_sided = node.flag("onesided");
  return [=](Builder& b, Inputs in, Outputs out) {
    const int rank = in[0].rank();
    const int axis = resolve_axis("dft", in[2] ? host_int(b, in[2], "axis") : default_axis, rank);
    if (axis == rank - 1) invalid("the last axis holds real and imaginary parts");
    const Value moved = move_axis(b, widen(b, in[0]), axis, rank - 2);
    const Value rows = merge_axes(b, moved, 0, rank - 2);
    const int64_t given = rows.dim(1);
    const int64_t usual = inverse && one_sided ? 2 * (given - 1) : given;
    const int64_t n = in[1] ? host_int(b, in[1], "dft_length") : usual;
    if (n < 1) invalid("the length ", n, " is below 1");
    Value result;
    if (inverse && one_sided) {
      result = inverse_real_dft(b, rows, n);
    } else {
      const Value signal = pad_axis(b, rows, 1, 0, n - given);
      result = inverse ? inverse_dft(b, signal) : dft(b, signal, one_sided ? n / 2 + 1 : n);
    }
    result = split_axis(b, result, 0, moved.dims().slice(0, rank - 2));
    out[0] = narrow(b, move_axis(b, result, rank - 2, axis), in[0].dtype());
  };
}

ReplayFn stft_rule(Node& node) {
  return [one_sided = node.flag("onesided", true)](Builder& b, Inputs in, Outputs out) {
    // PyTorch's exporter leaves out the last axis of a real signal.
    const Value signal = widen(b, in[0].rank() == 2 ? unsqueeze(b, in[0], 2) : in[0]);
    require_rank("stft", "the signal", signal.dims(), 3);
    const int64_t step = host_int(b, in[1], "frame_step");
    const int64_t usual = in[2] ? in[2].count() : signal.dim(1);
    const int64_t n = in[3] ? host_int(b, in[3], "frame_length") : usual;
    if (step < 1 || n < 1 || n > signal.dim(1)) {
      invalid("frames of ", n, " every ", step, " samples do not suit the signal ", in[0].dims());
    }
    const int64_t count = (signal.dim(1) - n) / step + 1;
    const Value starts = mul(b, positions(b, count, 0, 2), static_cast<double>(step));
    Value frames = gather(b, signal, add(b, starts, iota(b, n)), 1);
    if (in[2]) {
      require_shape("stft", "the window", in[2], {n});
      frames = mul(b, frames, unsqueeze(b, widen(b, in[2]), 1));
    }
    const Value spectra = dft(b, merge_axes(b, frames, 0, 2), one_sided ? n / 2 + 1 : n);
    out[0] = narrow(b, split_axis(b, spectra, 0, {signal.dim(0), count}), in[0].dtype());
  };
}

// a0 - a1 * cos(angle) + a2 * cos(2 * angle)
ReplayFn replay_cosine_window(Node& node, double a0, double a1, double a2) {
  const DType dtype = node.dtype("output_datatype").value_or(DType::kF32);
  const bool periodic = node.flag("periodic", true);
  return [=](Builder& b, Inputs in, Outputs out) {
    const int64_t size = host_int(b, in[0], "size");
    out[0] = tabulate(b, dtype, {size}, [&](int64_t i) {
      const auto period = static_cast<double>(periodic ? size : size - 1);
      if (period == 0) return 1.0;
      const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
      return a0 + a2 * std::cos(2 * angle) - a1 * std::cos(angle);
    });
  };
}

ReplayFn hann_rule(Node& node) { return replay_cosine_window(node, 0.5, 0.5, 0); }
ReplayFn blackman_rule(Node& node) { return replay_cosine_window(node, 0.42, 0.5, 0.08); }

ReplayFn hamming_rule(Node& node) {
  if (node.opset() < 29) return replay_cosine_window(node, 25.0 / 46, 21.0 / 46, 0);
  return replay_cosine_window(node, node.real("alpha", 0.54F), node.real("beta", 0.46F), 0);
}

// Triangles whose corners lie on whole bins, evenly spaced on the mel scale.
ReplayFn mel_rule(Node& node) {
  node.mark_inputs(0);
  const DType dtype = node.dtype("output_datatype").value_or(DType::kF32);
  return [=](Builder& b, Inputs in, Outputs out) {
    const int64_t bands = host_int(b, in[0], "num_mel_bins");
    const int64_t length = host_int(b, in[1], "dft_length");
    const double rate = host_real(b, in[2], "sample_rate");
    // The mel scale, but for a constant factor.
    const double low = std::log1p(host_real(b, in[3], "lower_edge_hertz") / 700);
    const double high = std::log1p(host_real(b, in[4], "upper_edge_hertz") / 700);
    if (length < 1 || rate <= 0 || !(low >= 0 && low <= high)) {
      invalid("the length and the rate must be positive, and the edges in order");
    }
    const auto corner = [&](int64_t index) {
      const double share = static_cast<double>(index) / (static_cast<double>(bands) + 2);
      const double hertz = 700 * std::expm1(low + (high - low) * share);
      return std::floor((static_cast<double>(length) + 1) * hertz / rate);
    };
    out[0] = tabulate(b, dtype, {length / 2 + 1, bands}, [&](int64_t position) {
      const int64_t row = position / bands;
      const auto bin = static_cast<double>(row);
      const double peak = corner(position % bands + 1);
      if (bin == peak) return 1.0;
      const double foot = corner(position % bands + (bin < peak ? 0 : 2));
      return foot == peak ? 0.0 : std::max(0.0, (bin - foot) / (peak - foot));
    });
  };
}

}  // namespace

RuleFamily signal_rules() {
  static constexpr Rule kRules[] = {
      {"BlackmanWindow", 17, 1, 1, 1, blackman_rule}, {"DFT", 17, 1, 3, 1, dft_rule},
      {"HammingWindow", 17, 1, 1, 1, hamming_rule},   {"HannWindow", 17, 1, 1, 1, hann_rule},
      {"MelWeightMatrix", 17, 5, 5, 1, mel_rule},     {"STFT", 17, 2, 4, 1, stft_rule},
  };
  return {"Signals", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
