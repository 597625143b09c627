#include "opencl/plan.h"

#include <algorithm>
#include <map>

#include "opencl/planned_kernel.h"

namespace weft::opencl {
namespace {

// Sums of a few sizes below this still fit a 32-bit index.
constexpr int64_t kMaxNarrowSize = int64_t{1} << 29;
constexpr int64_t kScratchAlignment = 64;
constexpr int64_t kBytesPerBuffer = 16;  // its handle and its offset

int64_t span_of(const TensorDesc& desc) { return desc.max_offset() - desc.min_offset() + 1; }

// Appends an integer of the device's index size. Host and device are little-endian.
void put(std::string& bytes, int64_t value, bool is_wide) {
  bytes.append(reinterpret_cast<const char*>(&value), is_wide ? 8 : 4);
}

// The slot that holds an operand's buffer, which is added if it is new.
size_t slot_of(Operand operand, std::vector<Operand>& slots) {
  operand.offset_bytes = 0;
  const auto index = static_cast<size_t>(std::ranges::find(slots, operand) - slots.begin());
  if (index == slots.size()) slots.push_back(operand);
  return index;
}

// How many of the first jobs fit this many slots.
size_t jobs_that_fit(std::span<const Job* const> jobs, size_t slot_count) {
  std::vector<Operand> slots;
  for (size_t i = 0; i < jobs.size(); ++i) {
    for (const Operand& operand : jobs[i]->operands) slot_of(operand, slots);
    if (slots.size() > slot_count) return i;
  }
  return jobs.size();
}

}  // namespace

Plan::Plan(const Machine& machine, const Tuning& tuning)
    : machine_(machine), tuning_(tuning), kernel_(std::make_unique<PlannedKernel>()) {
  kernel_->offset_size = device().has_i64 ? 8 : 4;
}

Plan::~Plan() = default;

void Plan::begin(const KernelSpec& spec) {
  if (spec_ != nullptr) {
    first_input_ += spec_->inputs.size();
    first_output_ += spec_->outputs.size();
  }
  spec_ = &spec;
  kernel_->inputs = spec.inputs.size();
  kernel_->outputs = spec.outputs.size();
  for (const std::span<const TensorDesc> operands : {spec.inputs, spec.outputs}) {
    for (const TensorDesc& desc : operands) kernel_->reach(span_of(desc));
  }
}

Operand Plan::scratch(int64_t elements, DType dtype) {
  kernel_->reach(elements);
  const int64_t offset = round_up(kernel_->scratch_size, kScratchAlignment);
  kernel_->scratch_size =
      checked_add(offset, checked_mul(elements, size_of(dtype), "opencl"), "opencl");
  return {Operand::Kind::kScratch, 0, offset};
}

Operand Plan::table(const void* contents, size_t bytes) {
  return own(machine_.memory.allocate(static_cast<int64_t>(bytes), contents));
}

Operand Plan::status(std::string subject) {
  kernel_->subject = std::move(subject);
  kernel_->uses_status = true;
  return {Operand::Kind::kStatus};
}

Operand Plan::own(BufferPtr buffer) {
  kernel_->reach(buffer->bytes() / size_of(DType::kF16));
  kernel_->owned.push_back(std::move(buffer));
  return {Operand::Kind::kOwned, kernel_->owned.size() - 1};
}

Operand Plan::packed(size_t index, std::string_view format, int64_t elements, DType dtype,
                     Packer pack) {
  if (!spec_->is_constant(index)) {
    const Operand target = scratch(elements, dtype);
    pack(*this, spec_->inputs[index], input(index), target);
    return target;
  }
  kernel_->reach(elements);
  const auto pack_now = [&](const Tensor& host) {
    const int64_t size = size_of(host.dtype());
    const int64_t first_byte = host.desc.min_offset() * size;
    const BufferPtr source =
        machine_.memory.allocate(span_of(host.desc) * size, host.data() + first_byte);
    BufferPtr target = machine_.memory.allocate(checked_mul(elements, size_of(dtype), "opencl"));
    Plan packing(machine_, tuning_);
    packing.kernel_->reach(std::max(elements, span_of(host.desc)));
    pack(packing, host.desc, packing.input(0), packing.output());
    const Binding from{source.get(), -first_byte};
    const Binding to{target.get(), 0};
    packing.finish()->run({{&from, 1}, {&to, 1}, {}, machine_.queue});
    machine_.queue.finish();
    return target;
  };
  return own(spec_->constants->packed(index, cat("opencl ", format), pack_now));
}

Operand Plan::packed_on_host(size_t index, std::string_view format, HostPacker pack) {
  const auto pack_now = [&](const Tensor& host) {
    const std::vector<uint32_t> words = pack(host);
    return machine_.memory.allocate(4 * std::ssize(words), words.data());
  };
  return own(spec_->constants->packed(index, cat("opencl ", format), pack_now));
}

Operand Plan::image_over(Operand packed, DType dtype) {
  if (packed.kind != Operand::Kind::kOwned || packed.offset_bytes != 0) return {};
  const BufferPtr buffer = kernel_->owned[packed.index];
  const bool fits = buffer->bytes() / (4 * size_of(dtype)) <= device().max_image_pixels;
  return fits ? own(machine_.memory.image_over(buffer, dtype)) : Operand();
}

Source Plan::team_source(const char* function) const {
  Source team = source(function);
  team.is_cooperative = true;
  team.is_extended = team.group > 1 && device().has_subgroups;
  return team.define("SUBGROUPS", team.is_extended);
}

int Plan::width(DType dtype) const {
  return size_of(dtype) == 8 ? tuning_.vector_width / 2 : tuning_.vector_width;
}

int64_t Plan::block(int64_t count, int width) const {
  constexpr int64_t kLongRun = 4096;
  return tuning_.is_contiguous() ? std::min(round_up(count, width), kLongRun) : width;
}

int64_t Plan::saturating_items() const {
  return int64_t{device().compute_units} * (tuning_.is_contiguous() ? 4 : 512);
}

void Plan::add_together(std::span<const Job> jobs) {
  std::map<Hash, std::vector<const Job*>> by_source;
  for (const Job& job : jobs) {
    if (job.tasks > 0) by_source[jobs.size() > 1 ? job.source.key() : Hash()].push_back(&job);
  }
  for (const auto& [key, alike] : by_source) {
    const EntryPoint entry = entry_for(alike);
    const auto argument_bytes = static_cast<int64_t>((entry.fields + 2) * (entry.is_wide ? 8 : 4) +
                                                     entry.operands * kBytesPerBuffer);
    const bool fits = argument_bytes <= device().argument_bytes || alike[0]->source.ends_in_image;
    if (alike.size() == 1 && fits) {
      add_single(*alike[0], entry);
    } else {
      add_shared(alike, entry);
    }
    kernel_->lone_job.reset();
    if (alike.size() == 1 && kernel_->steps.size() == 1 && may_join())
      kernel_->lone_job = *alike[0];
  }
}

// Eager calls are never joined, and a step with a large result outlasts its launch anyway.
bool Plan::may_join() const {
  constexpr int64_t kMaxJoinedBytes = int64_t{1} << 20;
  return spec_ != nullptr && spec_->constants != nullptr &&
         (spec_->outputs[0].bytes() <= kMaxJoinedBytes ||
          std::holds_alternative<WriteRows>(spec_->op));
}

void Plan::gives_row(const RowRecipe& recipe) { kernel_->given_row = recipe; }
void Plan::takes_row(int64_t length) { kernel_->taken_row = length; }

void Plan::set_undoing(const Job& job) {
  const Job* const jobs[] = {&job};
  add_single(job, entry_for(jobs));
  kernel_->undoing = std::move(kernel_->steps.back());
  kernel_->steps.pop_back();
}

EntryPoint Plan::entry_for(std::span<const Job* const> jobs) const {
  int64_t largest = kernel_->largest_span;
  for (const Job* job : jobs) {
    largest = std::max(largest, job->tasks);
    for (const Field& field : job->shape) {
      if (field.is_size) largest = std::max(largest, std::abs(field.value));
    }
    for (const Operand& operand : job->operands) {
      largest = std::max(largest, std::abs(operand.offset_bytes));
    }
  }
  if (largest > kMaxNarrowSize && !device().has_i64) {
    fail(Code::kLimit, "opencl: a size of ", largest, " is past the limit of ", kMaxNarrowSize,
         " for a device without 64-bit integers");
  }
  const bool is_wide = largest > kMaxNarrowSize || (tuning_.is_contiguous() && device().has_i64);
  return {jobs[0]->operands.size(), jobs[0]->shape.size(), 0, is_wide, tuning_.is_contiguous()};
}

PlannedLaunch Plan::start_step(const Source& source, const EntryPoint& entry) const {
  Program& program = machine_.programs.find_or_build(
      program_key(source, entry), kernel_name(source), source.is_extended,
      [&] { return program_text(source, entry, device()); });
  if (source.group > program.max_group) throw GroupTooLarge{program.max_group};
  return {.program = &program, .group_size = static_cast<size_t>(source.group)};
}

// Enough to balance the load; beyond that, each worker takes several tasks.
int64_t Plan::groups_for(const Job& job) const {
  const int64_t limit = int64_t{device().compute_units} * (tuning_.is_contiguous() ? 32 : 256);
  return std::min(limit, ceil_div(job.tasks, job.source.is_cooperative ? 1 : job.source.group));
}

void Plan::add_single(const Job& job, const EntryPoint& entry) {
  PlannedLaunch step = start_step(job.source, entry);
  step.groups = static_cast<size_t>(groups_for(job));
  step.buffers = job.operands;
  put(step.job, job.tasks, entry.is_wide);
  for (const Field& field : job.shape) put(step.job, field.value, entry.is_wide);
  kernel_->steps.push_back(std::move(step));
}

void Plan::add_shared(std::span<const Job* const> jobs, EntryPoint entry) {
  const auto allowed = static_cast<size_t>(device().argument_bytes / kBytesPerBuffer - 1);
  const bool few_will_do = jobs_that_fit(jobs, kFewSlots) == jobs.size();
  entry.slots = std::max(std::min(allowed, few_will_do ? kFewSlots : kMaxSlots), entry.operands);
  while (!jobs.empty()) {
    const size_t count = jobs_that_fit(jobs, entry.slots);
    PlannedLaunch step = start_step(jobs[0]->source, entry);
    std::string starts;
    std::string records;
    put(starts, static_cast<int64_t>(count), entry.is_wide);
    put(starts, 0, entry.is_wide);
    for (const Job* job : jobs.first(count)) {
      step.groups += static_cast<size_t>(groups_for(*job));
      put(starts, static_cast<int64_t>(step.groups), entry.is_wide);
      put(records, job->tasks, entry.is_wide);
      for (const Operand& operand : job->operands) {
        put(records, static_cast<int64_t>(slot_of(operand, step.buffers)), entry.is_wide);
        put(records, operand.offset_bytes, entry.is_wide);
      }
      for (const Field& field : job->shape) put(records, field.value, entry.is_wide);
    }
    const std::string table = starts + records;
    step.table = machine_.memory.allocate(static_cast<int64_t>(table.size()), table.data());
    step.buffers.resize(entry.slots);
    kernel_->steps.push_back(std::move(step));
    jobs = jobs.subspan(count);
  }
}

void Plan::note_variant(const char* suffix) { kernel_->variant_name = suffix; }

KernelPtr Plan::finish(std::string_view variant) {
  kernel_->variant_name.insert(0, variant);
  return std::move(kernel_);
}

}  // namespace weft::opencl
