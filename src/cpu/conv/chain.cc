// Runs a chain of convolutions and pools band by band.
//
// A thread takes some rows of one image's output, and makes them a few at a time. For each band,
// every link makes just the rows that the next one lacks, with an ordinary kernel prepared for that
// many rows. The image between two links is a short buffer, and the rows that the next band needs
// again are moved to its start. Only where two threads' rows meet is anything computed twice.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <utility>

#include "src/core/error.h"
#include "src/cpu/product/pixels.h"

namespace weft::cpu {
namespace dense {
namespace {

// Shows a link's kernel its own inputs among those of the chain.
class LinkConstants final : public ConstantInputs {
 public:
  LinkConstants(const KernelSpec& chain, size_t weights) : chain_(chain), weights_(weights) {}

  bool is_constant(size_t input) const override {
    return input == 1 && chain_.is_constant(weights_);
  }
  BufferPtr packed(size_t /*input*/, std::string_view format,
                   FunctionRef<BufferPtr(const Tensor&)> pack) override {
    return chain_.constants->packed(weights_, format, pack);
  }

 private:
  const KernelSpec& chain_;
  size_t weights_;
};

struct Link {
  std::variant<Conv, Pool> op;
  WindowAxis rows;
  Images input;
  Images output;
  size_t first_operand = 0;  // among the chain's inputs
  size_t operands = 0;       // beside x
  bool has_residual = false;
  int64_t buffer_rows = 0;  // of its input, unless it is the first
  int64_t buffer_offset_bytes = 0;

  int64_t input_row_bytes() const { return input.strides.row * kFloatBytes; }
  int64_t output_row_bytes() const { return output.strides.row * kFloatBytes; }
  int64_t top_of(int64_t output_row) const { return output_row * rows.stride - rows.pad_before; }
  int64_t rows_for(int64_t outputs) const {
    return (outputs - 1) * rows.stride + (rows.size - 1) * rows.dilation + 1;
  }
  Range inputs_of(Range outputs) const {
    const int64_t top = top_of(outputs.begin);
    return {std::max<int64_t>(top, 0), std::min(top + rows_for(outputs.size()), input.dims[1])};
  }
};

// One link's share of one band. Rows count from the start of an image or of a buffer.
struct LinkStep {
  size_t link = 0;
  const Kernel* kernel = nullptr;
  int64_t input_row = 0;
  int64_t output_row = 0;
  int64_t image_row = 0;  // of its first output
  Range kept;             // rows of the output's buffer that first move to its start
};

class ChainKernel final : public Kernel {
 public:
  ChainKernel(const ConvChain& op, const KernelSpec& spec, const Machine& machine)
      : pool_(machine.pool), band_machine_{machine.simd, one_thread_, machine.allocator} {
    add_links(op, spec);
    const Dims& y = spec.outputs[0].dims;
    images_ = y[0];
    const int64_t band = choose_band_rows();
    const int64_t parts = choose_parts();
    const int64_t pairs = ceil_div(y[1], 2);
    for (int64_t part = 0; part < parts; ++part) {
      const Range some = part_of(pairs, parts, part);
      parts_.push_back(plan_part({2 * some.begin, std::min(2 * some.end, y[1])}, band, spec));
    }
    for (const auto& [key, kernel] : kernels_) {
      slot_bytes_ = std::max(slot_bytes_, round_up(kernel->scratch_bytes(), Allocator::kAlignment));
    }
    for (Link& link : links_) {
      link.buffer_offset_bytes = slot_bytes_;
      slot_bytes_ += round_up(link.buffer_rows * link.input_row_bytes(), Allocator::kAlignment);
    }
  }

  int64_t scratch_bytes() const override { return slot_bytes_ * pool_.threads(); }

  std::string variant() const override {
    std::string text;
    for (size_t link = 0; link < links_.size(); ++link) {
      const std::string name = kernels_.lower_bound({link, 0, 0, 0})->second->variant();
      text += cat(link > 0 ? "," : "", name.empty() ? "pool" : name);
    }
    return text;
  }

  void run(const Launch& launch) const override {
    const auto parts = std::ssize(parts_);
    pool_.for_each(images_ * parts, [&](int64_t task, int slot) {
      for (const LinkStep& step : parts_[static_cast<size_t>(task % parts)]) {
        run_step(launch, step, task / parts, moved(launch.scratch, slot * slot_bytes_));
      }
    });
  }

 private:
  // The link, its rows of output and of input, and the padding above those.
  using KernelKey = std::tuple<size_t, int64_t, int64_t, int64_t>;

  static Binding moved(Binding binding, int64_t bytes) {
    return {binding.buffer, binding.offset_bytes + bytes};
  }

  static TensorDesc band_of(const Images& images, int64_t rows) {
    const PixelStrides& strides = images.strides;
    return {DType::kF32,
            {1, rows, images.dims[2], images.dims[3]},
            {rows * strides.row, strides.row, strides.column, 1}};
  }

  void add_links(const ConvChain& op, const KernelSpec& spec) {
    TensorDesc input = spec.inputs[0];
    size_t next_operand = 1;
    for (const ConvChain::Link& given : op.links) {
      const TensorDesc output = &given == &op.links.back()
                                    ? spec.outputs[0]
                                    : TensorDesc::row_major(DType::kF32, given.output);
      const WindowAxis rows = std::visit([](auto& link) { return link.window.height; }, given.op);
      Link link{given.op, rows, Images(input), Images(output), next_operand};
      if (const auto* conv = std::get_if<Conv>(&given.op)) {
        link.has_residual = conv->epilogue.has_residual;
        link.operands = conv->epilogue.end_input() - 1;
      }
      next_operand += link.operands;
      links_.push_back(link);
      input = output;
    }
  }

  int64_t buffer_bytes_for(int64_t band) const {
    int64_t bytes = 0;
    for (size_t link = links_.size(); link-- > 1;) {
      band = links_[link].rows_for(band);
      bytes += band * links_[link].input_row_bytes();
    }
    return bytes;
  }

  // An even count, since depthwise tiles are two rows high.
  int64_t choose_band_rows() const {
    int64_t band = 2;
    const int64_t most = 3 * cache_block_bytes();
    while (band < links_.back().output.dims[1] && buffer_bytes_for(band + 2) <= most) band += 2;
    return band;
  }

  // Of each image. More parts even out the threads' work, but each repeats a few rows.
  int64_t choose_parts() const {
    constexpr int64_t kTasksPerThread = 4;
    constexpr int64_t kMinRows = 6;
    const int64_t threads = pool_.pieces();
    if (threads == 1) return 1;
    const int64_t rows = links_.back().output.dims[1];
    const int64_t tasks_per_thread =
        std::clamp<int64_t>(images_ * rows / threads / kMinRows, 1, kTasksPerThread);
    return std::min(ceil_div(threads * tasks_per_thread, images_), ceil_div(rows, 2));
  }

  std::vector<LinkStep> plan_part(Range rows, int64_t band, const KernelSpec& spec) {
    std::vector<LinkStep> steps;
    std::vector<Range> held(links_.size());  // by link: the rows of input in its buffer
    for (int64_t row = rows.begin; row < rows.end; row += band) {
      const size_t first_step = steps.size();
      Range wanted{row, std::min(row + band, rows.end)};
      LinkStep step{.output_row = row};
      for (size_t index = links_.size(); index-- > 0;) {
        Link& link = links_[index];
        const Range inputs = link.inputs_of(wanted);
        step.link = index;
        step.image_row = wanted.begin;
        step.input_row = index == 0 ? inputs.begin : 0;
        if (wanted.size() > 0) step.kernel = &kernel_for(index, wanted, spec);
        steps.push_back(step);
        if (index == 0 || wanted.size() == 0) break;
        link.buffer_rows = std::max(link.buffer_rows, inputs.size());
        const Range before = std::exchange(held[index], inputs);
        wanted = {std::max(before.end, inputs.begin), inputs.end};
        step = {.output_row = wanted.begin - inputs.begin,
                .kept = {inputs.begin - before.begin, wanted.begin - before.begin}};
      }
      std::reverse(steps.begin() + static_cast<ptrdiff_t>(first_step), steps.end());
    }
    return steps;
  }

  const Kernel& kernel_for(size_t index, Range outputs, const KernelSpec& chain) {
    const Link& link = links_[index];
    const Range inputs = link.inputs_of(outputs);
    const int64_t pad = inputs.begin - link.top_of(outputs.begin);
    KernelPtr& kernel = kernels_[{index, outputs.size(), inputs.size(), pad}];
    if (kernel) return *kernel;

    const TensorDesc output = band_of(link.output, outputs.size());
    const auto operands = chain.inputs.subspan(link.first_operand, link.operands);
    std::vector<TensorDesc> descs = {band_of(link.input, inputs.size())};
    descs.insert(descs.end(), operands.begin(), operands.end());
    if (link.has_residual) descs.back() = output;
    LinkConstants constants(chain, link.first_operand);
    const auto prepare_band = [&]<class Op>(Op op) {
      op.window.height.pad_before = pad;
      if constexpr (std::is_same_v<Op, Conv>) op.direct_only = true;
      return cpu::prepare(op, {op, descs, {&output, 1}, &constants}, band_machine_);
    };
    kernel = std::visit(prepare_band, link.op);
    return *kernel;
  }

  void run_step(const Launch& launch, const LinkStep& step, int64_t image, Binding scratch) const {
    const Link& link = links_[step.link];
    const int64_t row_bytes = link.output_row_bytes();
    const int64_t image_bytes = image * link.output.strides.image * kFloatBytes;
    Binding output = step.link + 1 == links_.size()
                         ? moved(launch.outputs[0], image_bytes)
                         : moved(scratch, links_[step.link + 1].buffer_offset_bytes);
    if (step.kept.size() > 0) {
      std::memmove(output.as(), output.as() + step.kept.begin * row_bytes,
                   static_cast<size_t>(step.kept.size() * row_bytes));
    }
    if (step.kernel == nullptr) return;
    output.offset_bytes += step.output_row * row_bytes;

    std::array<Binding, 4> inputs;
    inputs[0] = step.link == 0
                    ? moved(launch.inputs[0], image * link.input.strides.image * kFloatBytes)
                    : moved(scratch, link.buffer_offset_bytes);
    inputs[0].offset_bytes += step.input_row * link.input_row_bytes();
    std::ranges::copy(launch.inputs.subspan(link.first_operand, link.operands), &inputs[1]);
    if (link.has_residual) {
      inputs[link.operands].offset_bytes += image_bytes + step.image_row * row_bytes;
    }
    step.kernel->run({{inputs.data(), 1 + link.operands}, {&output, 1}, scratch, launch.queue});
  }

  ThreadPool& pool_;
  ThreadPool one_thread_{1};
  const Machine band_machine_;
  std::vector<Link> links_;
  std::map<KernelKey, KernelPtr> kernels_;
  std::vector<std::vector<LinkStep>> parts_;  // of each image
  int64_t images_ = 0;
  int64_t slot_bytes_ = 0;
};

}  // namespace
}  // namespace dense

KernelPtr prepare(const ConvChain& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<dense::ChainKernel>(op, spec, machine);
}

}  // namespace weft::cpu
