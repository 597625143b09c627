#include "opencl/tuner.h"

#include <algorithm>
#include <cmath>

#include "src/os/system.h"

namespace weft::opencl {
namespace {

constexpr int kRounds = 7;
constexpr int64_t kRoundNs = 5'000'000;
constexpr int64_t kMaxRunsPerRound = 256;
// A challenger must be this much quicker, so that noise does not change a tuning.
constexpr double kMargin = 0.97;

// A square convolution with "same" padding.
struct Layer {
  int64_t images;
  int64_t side;
  int64_t taps;
  int64_t in_channels;
  int64_t out_channels;
  int64_t groups = 1;
};

std::vector<float> noise(int64_t count) {
  std::vector<float> values(static_cast<size_t>(count));
  Hash state;
  for (float& value : values) value = static_cast<float>(state.add(1).high >> 40) * 0x1p-23F - 1;
  return values;
}

// A layer with its data on the device. Its weights are constant, as a model's are.
class Problem final : ConstantInputs {
 public:
  Problem(OpenClDevice& device, const Layer& layer) : device_(device) {
    const int64_t depth = layer.in_channels / layer.groups;
    inputs_ = {
        image(layer, layer.in_channels),
        TensorDesc::row_major(DType::kF32, {layer.taps, layer.taps, depth, layer.out_channels})};
    output_ = image(layer, layer.out_channels);
    const WindowAxis axis{layer.taps, 1, 1, layer.taps / 2, layer.taps / 2};
    op_ = Conv{{{axis, axis}, layer.groups}};
    weights_ = noise(inputs_[1].count());
    x_ = device.memory().allocate(inputs_[0].bytes(), noise(inputs_[0].count()).data());
    y_ = device.allocate(output_.bytes());
  }

  // The quickest run. The first tuning that is timed sets the results that the others must match.
  double seconds(const Tuning& tuning, Queue& queue) {
    const KernelPtr kernel = device_.prepare({op_, inputs_, {&output_, 1}, this}, tuning);
    const BufferPtr scratch = device_.allocate(kernel->scratch_bytes());
    const Binding inputs[] = {{x_.get(), 0}, {}};
    const Binding output{y_.get(), 0};
    const auto time_ns = [&](int64_t runs) {
      const int64_t start_ns = now_ns();
      for (int64_t run = 0; run < runs; ++run) {
        kernel->run({inputs, {&output, 1}, {scratch.get(), 0}, queue});
      }
      queue.finish();
      return std::max<int64_t>(1, (now_ns() - start_ns) / runs);
    };
    std::vector<float> results(static_cast<size_t>(output_.count()), NAN);
    queue.upload(results.data(), output, output_.bytes());
    time_ns(1);
    queue.download(output, results.data(), output_.bytes());
    check_results(results);

    int64_t best_ns = time_ns(1);
    const int64_t runs = std::clamp<int64_t>(kRoundNs / best_ns, 1, kMaxRunsPerRound);
    for (int round = 0; round < kRounds; ++round) best_ns = std::min(best_ns, time_ns(runs));
    return static_cast<double>(best_ns) * 1e-9;
  }

 private:
  static TensorDesc image(const Layer& layer, int64_t channels) {
    return TensorDesc::row_major(DType::kF32, {layer.images, layer.side, layer.side, channels});
  }

  bool is_constant(size_t input) const override { return input == 1; }
  BufferPtr packed(size_t /*input*/, std::string_view /*format*/,
                   FunctionRef<BufferPtr(const Tensor&)> pack) override {
    return pack(
        {inputs_[1], std::make_shared<BorrowedBuffer>(weights_.data(), inputs_[1].bytes())});
  }

  void check_results(const std::vector<float>& results) {
    if (expected_.empty()) expected_ = results;
    float largest = 0;
    for (const float value : expected_) largest = std::max(largest, std::abs(value));
    const auto agree = [&](float a, float b) { return std::abs(a - b) <= 2e-4F * largest; };
    if (!std::ranges::equal(results, expected_, agree)) fail(Code::kDevice, "wrong results");
  }

  OpenClDevice& device_;
  Primitive op_;
  std::vector<TensorDesc> inputs_;
  TensorDesc output_;
  std::vector<float> weights_;
  std::vector<float> expected_;
  BufferPtr x_;
  BufferPtr y_;
};

struct Variant {
  std::string name;
  Tuning tuning;
};

class Tuner {
 public:
  explicit Tuner(OpenClDevice& device)
      : device_(device), queue_(device.create_queue()), best_(device.tuning()) {}

  std::string run() {
    const int64_t large_batch = best_.is_contiguous() ? 1 : 16;
    tune_tile("large products", &Tuning::large,
              {{large_batch, 28, 3, 128, 128}, {large_batch, 28, 1, 512, 256}});
    tune_tile("small products", &Tuning::small, {{1, 7, 3, 256, 256}, {1, 14, 1, 384, 96}});
    tune_tile("narrow products", &Tuning::narrow, {{1, 56, 3, 16, 8}, {1, 112, 1, 32, 8}});
    tune_images();
    tune_depthwise();
    tune_winograd();
    device_.set_tuning(best_);
    device_.store_tuning();
    return cat(report_, "stored in ", printable(device_.tuning_path()), "\n");
  }

 private:
  // The current tuning must come first. Gives the index of the winner.
  size_t race(const std::string& title, const std::vector<Layer>& layers,
              const std::vector<Variant>& variants) {
    std::vector<Problem> problems;
    problems.reserve(layers.size());
    for (const Layer& layer : layers) problems.emplace_back(device_, layer);
    std::vector<std::string> outcomes;
    size_t winner = 0;
    double best_seconds = INFINITY;
    for (const Variant& variant : variants) {
      device_.log()(cat("opencl: timing ", title, ": ", variant.name));
      try {
        double seconds = 0;
        for (Problem& problem : problems) seconds += problem.seconds(variant.tuning, *queue_);
        if (seconds < best_seconds * kMargin) {
          winner = outcomes.size();
          best_seconds = seconds;
        }
        outcomes.push_back(cat(std::llround(seconds * 1e6), " us"));
      } catch (const Error& error) {
        if (outcomes.empty() || error.code() != Code::kDevice) throw;
        outcomes.push_back(cat("passed over: ", error.what()));
      }
    }
    report_ += title + "\n";
    for (size_t i = 0; i < variants.size(); ++i) {
      report_ += cat(i == winner ? "* " : "  ", variants[i].name, ": ", outcomes[i], "\n");
    }
    return winner;
  }

  void tune_tile(const char* title, Tile Tuning::* chosen, const std::vector<Layer>& layers) {
    std::vector<Tile> tiles = candidate_tiles(best_);
    tiles.insert(tiles.begin(), best_.*chosen);
    std::vector<Variant> variants;
    for (const Tile& tile : tiles) {
      Tuning forced = best_;
      forced.large = forced.small = forced.narrow = tile;
      forced.winograd_channels = 0;
      forced = fit(forced, device_.facts().max_group, device_.facts().local_bytes);
      // The narrow tile's panel also says which products count as narrow.
      const bool is_too_wide = chosen == &Tuning::narrow && tile.panel(best_.vector_width) > 16;
      if (!variants.empty() && is_too_wide) continue;
      if (std::ranges::count(variants, forced, &Variant::tuning) > 0) continue;
      const Tile& fitted = forced.large;
      const std::string detail = cat(" (", fitted.group(), " items, slice ", fitted.slice, ")");
      variants.push_back(
          {name_of(fitted, best_.vector_width) + (fitted.uses_local_memory() ? detail : ""),
           forced});
    }
    best_.*chosen = variants[race(title, layers, variants)].tuning.large;
  }

  void tune_images() {
    if (best_.is_contiguous() || best_.large.uses_local_memory()) return;
    std::vector<Variant> variants(2, {{}, best_});
    variants[1].tuning.image_weights ^= 1;
    for (Variant& variant : variants) {
      variant.name = variant.tuning.image_weights != 0 ? "images" : "buffers";
    }
    best_ = variants[race("weights", {{4, 28, 1, 512, 256}}, variants)].tuning;
  }

  void tune_depthwise() {
    std::vector<Variant> variants;
    for (const int pixels : {best_.depthwise_pixels, 2, 4, 7}) {
      if (!variants.empty() && pixels == best_.depthwise_pixels) continue;
      variants.push_back({cat(pixels, " pixels"), best_});
      variants.back().tuning.depthwise_pixels = pixels;
    }
    const std::vector<Layer> layers = {{1, 56, 3, 144, 144, 144}, {1, 20, 5, 240, 240, 240}};
    best_ = variants[race("depthwise", layers, variants)].tuning;
  }

  // Winograd gains with the channels, so it is used from the fewest at which it keeps winning.
  void tune_winograd() {
    std::vector<Variant> variants = {{"direct", best_}, {"winograd4", best_}};
    variants[0].tuning.winograd_channels = 0;
    variants[1].tuning.winograd_channels = 1;
    best_.winograd_channels = 0;
    for (const int channels : {128, 64, 32, 16}) {
      const Layer layer{1, channels > 64 ? 28 : 56, 3, channels, channels};
      if (race(cat("3x3 with ", channels, " channels"), {layer}, variants) == 0) break;
      best_.winograd_channels = channels;
    }
  }

  OpenClDevice& device_;
  std::unique_ptr<Queue> queue_;
  Tuning best_;
  std::string report_;
};

}  // namespace

std::string tune(OpenClDevice& device) {
  if (device.tuning_path().empty()) invalid("tune: the context has no cache folder to store in");
  return Tuner(device).run();
}

}  // namespace weft::opencl
