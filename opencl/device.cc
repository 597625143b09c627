#include "opencl/device.h"

#include <algorithm>
#include <charconv>

#include "opencl/kernels.h"
#include "opencl/self_test.h"
#include "src/ir/visit.h"

namespace weft::opencl {
namespace {

constexpr const char* kTuningExtension = "tuning";
constexpr const char* kPassedExtension = "passed";

template <class Value>
Value ask_queue(cl_command_queue queue, cl_command_queue_info what) {
  return query<Value>("clGetCommandQueueInfo", clGetCommandQueueInfo, queue, what);
}

QueueHandle retain(cl_command_queue queue) {
  if (queue != nullptr) check(clRetainCommandQueue(queue), "clRetainCommandQueue");
  return QueueHandle(queue);
}

ContextHandle open_context(const DeviceOptions& options) {
  if (options.host_queue != nullptr) {
    cl_context context = ask_queue<cl_context>(options.host_queue, CL_QUEUE_CONTEXT);
    check(clRetainContext(context), "clRetainContext");
    return ContextHandle(context);
  }
  cl_int status = CL_SUCCESS;
  ContextHandle context(clCreateContext(nullptr, 1, &options.facts.id, nullptr, nullptr, &status));
  check(status, "clCreateContext");
  return context;
}

DeviceOptions device_of_queue(cl_command_queue queue, const std::vector<DeviceFacts>& devices) {
  const auto properties = ask_queue<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    invalid("opencl: the queue must run its commands in order");
  }
  cl_device_id id = ask_queue<cl_device_id>(queue, CL_QUEUE_DEVICE);
  // A sub-device is not listed.
  const auto listed = std::ranges::find(devices, id, &DeviceFacts::id);
  return {listed == devices.end() ? "opencl" : cat("opencl:", listed - devices.begin()),
          facts_of(id), queue};
}

bool only_moves_bits(const Primitive& op) {
  const auto* resize = std::get_if<Resize>(&op);
  const auto* scatter = std::get_if<Scatter>(&op);
  return is_in(op, Family<Copy, Gather, WriteRows>()) ||
         (resize != nullptr && resize->picks_only) ||
         (scatter != nullptr && scatter->op == ScatterOp::kReplace);
}

bool has_dtypes(const DeviceFacts& device, const KernelSpec& spec) {
  const auto has = [&](DType dtype) {
    return size_of(dtype) < 8 || (is_float(dtype) ? device.has_f64 : device.has_i64);
  };
  if (only_moves_bits(spec.op)) return true;
  if (std::holds_alternative<Scatter>(spec.op)) return has(spec.inputs[0].dtype);
  const auto* attention = std::get_if<Attention>(&spec.op);
  const auto* program = attention ? &attention->adjust : std::get_if<Elementwise>(&spec.op);
  return std::ranges::all_of(spec.inputs, has, &TensorDesc::dtype) &&
         std::ranges::all_of(spec.outputs, has, &TensorDesc::dtype) &&
         (!program || std::ranges::all_of(program->instructions(), has, &Instruction::dtype));
}

bool has_planner(const Primitive& primitive) {
  const auto is_planned = [](const auto& op) {
    return requires(Plan& plan) { jobs_for(op, plan); } ||
           requires(Plan& plan) { add_jobs(op, plan); };
  };
  return visit_kind(is_planned, primitive);
}

// Empty unless the primitive is one that batches are made of.
std::vector<Job> independent_jobs(const KernelSpec& spec, Plan& plan) {
  const auto by_primitive = [&](const auto& op) {
    if constexpr (requires { jobs_for(op, plan); }) return jobs_for(op, plan);
    return std::vector<Job>();
  };
  plan.begin(spec);
  return visit_kind(by_primitive, spec.op);
}

}  // namespace

DeviceOptions choose_device(std::string_view id, cl_command_queue host_queue) {
  size_t index = 0;
  if (id != "opencl") {
    const std::string_view number = id.substr(std::min(id.size(), sizeof "opencl"));
    const char* end = number.data() + number.size();
    const auto parsed = std::from_chars(number.data(), end, index);
    if (!id.starts_with("opencl:") || parsed.ec != std::errc() || parsed.ptr != end) {
      invalid("device ", Quoted{id}, " is unknown; use cpu, opencl or opencl:N");
    }
  }
  const std::vector<DeviceFacts> devices = find_devices();
  if (host_queue != nullptr) return device_of_queue(host_queue, devices);
  if (index >= devices.size()) {
    fail(Code::kDevice, "device ", Quoted{id}, " does not exist: ",
         devices.empty() ? "no OpenCL driver with a device of version 1.2 or later is installed"
                         : cat("the last OpenCL device is opencl:", devices.size() - 1));
  }
  return {cat("opencl:", index), devices[index]};
}

OpenClDevice::OpenClDevice(DeviceOptions options)
    : options_(std::move(options)),
      folder_(options_.cache_folder),
      host_queue_(retain(options_.host_queue)),
      memory_(std::make_shared<Memory>(open_context(options_),
                                       std::min(facts().memory_bytes, options_.memory_limit_bytes),
                                       facts().max_buffer_bytes)),
      programs_(facts(), memory_->context(), folder_, options_.log),
      packing_queue_(new_queue(true)),
      machine_{facts(), *memory_, programs_, *packing_queue_} {
  const std::string stored = folder_.read(tuning_key(), kTuningExtension).value_or("");
  const Tuning usual = default_tuning(facts());
  set_tuning(parse_tuning(stored, usual).value_or(usual));
  if (!options_.is_trusted) require_right_results();
}

// Only a pass is remembered, so a passing fault does not bar the device for good.
void OpenClDevice::require_right_results() {
  const Hash key = self_test_key(facts());
  if (folder_.read(key, kPassedExtension)) return;
  const KernelPtr kernel = plan_within_limits(tuning(), [](Plan& plan) {
    add_self_test(plan);
    return std::string();
  });
  run_self_test(*kernel, machine_, *new_queue());
  try {
    if (folder_.is_set()) folder_.write(key, kPassedExtension, "");
  } catch (const Error& error) {
    log()(cat("opencl: the self-test's result stays out of the cache: ", error.what()));
  }
}

std::unique_ptr<CommandQueue> OpenClDevice::new_queue(bool is_eager) const {
  require_unforked();
  cl_int status = CL_SUCCESS;
  QueueHandle queue(clCreateCommandQueue(memory_->context(), facts().id, 0, &status));
  check(status, "clCreateCommandQueue");
  return std::make_unique<CommandQueue>(std::move(queue), memory_, is_eager);
}

std::unique_ptr<Queue> OpenClDevice::create_queue() { return new_queue(); }

std::unique_ptr<Queue> OpenClDevice::create_eager_queue() {
  if (!host_queue_) return new_queue(true);
  return std::make_unique<CommandQueue>(retain(host_queue_.get()), memory_, true);
}

BufferPtr OpenClDevice::allocate_for(Queue& queue, int64_t bytes) {
  const bool is_eager = static_cast<CommandQueue&>(queue).is_eager();
  return is_eager ? memory_->allocate_pooled(bytes) : allocate(bytes);
}

// A small tensor is copied in less time than a driver takes to make a buffer.
BufferPtr OpenClDevice::share(std::byte* memory, int64_t bytes, bool is_written) {
  constexpr int64_t kLeastBytes = 64 << 10;
  const bool suits = facts().shares_host_memory && reinterpret_cast<uintptr_t>(memory) % 64 == 0 &&
                     bytes >= kLeastBytes && bytes <= max_buffer_bytes();
  return suits ? memory_->borrow(memory, bytes, is_written) : nullptr;
}

bool OpenClDevice::supports(const Primitive& op, const ValueType& x) const {
  if (!is_optional(op) || is_in(op, Family<WriteRows, QuantizedConv, ByteTable>())) return true;
  if (std::holds_alternative<CheckRange>(op)) return facts().has_i64;
  if (x.dtype != DType::kF32 || !has_planner(op)) return false;
  const auto* norm = std::get_if<Norm>(&op);
  return norm == nullptr || (x.rank() > 0 && norm->axes == axis_bit(x.rank() - 1));
}

KernelPtr OpenClDevice::prepare(const KernelSpec& spec) { return prepare(spec, tuning()); }

KernelPtr OpenClDevice::prepare(const KernelSpec& spec, const Tuning& tuning) {
  if (!has_planner(spec.op) || !has_dtypes(facts(), spec)) return nullptr;
  if (std::holds_alternative<Attention>(spec.op) && !can_attend(spec)) return nullptr;
  return plan_within_limits(tuning, [&](Plan& plan) {
    const std::vector<Job> jobs = independent_jobs(spec, plan);
    plan.add_together(jobs);
    const auto by_primitive = [&](const auto& op) -> std::string {
      if constexpr (requires { add_jobs(op, plan); }) return add_jobs(op, plan);
      return !jobs.empty() && std::string_view(jobs[0].source.function) == "interpret"
                 ? "interpreted"
                 : "";
    };
    return visit_kind(by_primitive, spec.op);
  });
}

Joint OpenClDevice::join(std::span<const JoinedStep> steps) {
  const Tuning current = tuning();
  Plan plan(machine_, current);
  try {
    const size_t count = plan.join(steps);
    return {count > 0 ? plan.finish() : nullptr, count};
  } catch (const GroupTooLarge&) {
    return {};
  }
}

void OpenClDevice::run_batch(std::span<const BatchItem> items, Queue& queue) {
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  for (const BatchItem& item : items) {
    if (!has_dtypes(facts(), item.spec)) prepare_or_fail(item.spec);
    inputs.insert(inputs.end(), item.inputs.begin(), item.inputs.end());
    outputs.insert(outputs.end(), item.outputs.begin(), item.outputs.end());
  }
  // One generated kernel serves all the samples, however small each is.
  Tuning generating = tuning();
  if (items.size() > 1) generating.interpreted_work = 0;
  const KernelPtr kernel = plan_within_limits(generating, [&](Plan& plan) {
    std::vector<Job> jobs;
    for (const BatchItem& item : items) {
      for (Job& job : independent_jobs(item.spec, plan)) jobs.push_back(std::move(job));
    }
    plan.add_together(jobs);
    return std::string();
  });
  kernel->run({inputs, outputs, {}, queue});
}

KernelPtr OpenClDevice::plan_within_limits(Tuning tuning,
                                           FunctionRef<std::string(Plan&)> add_all_jobs) {
  while (true) {
    try {
      Plan plan(machine_, tuning);
      return plan.finish(add_all_jobs(plan));
    } catch (const GroupTooLarge& refusal) {
      tuning = fit(tuning, refusal.limit, facts().local_bytes);
    }
  }
}

Tuning OpenClDevice::tuning() const {
  require_unforked();
  const std::lock_guard lock(tuning_mutex_);
  return tuning_;
}

void OpenClDevice::set_tuning(const Tuning& tuning) {
  const std::lock_guard lock(tuning_mutex_);
  tuning_ = fit(tuning, facts().max_group, facts().local_bytes);
}

Hash OpenClDevice::tuning_key() const { return Hash().add(facts().identity); }

std::string OpenClDevice::tuning_path() const {
  return folder_.is_set() ? folder_.path_of(tuning_key(), kTuningExtension) : "";
}

void OpenClDevice::store_tuning() const {
  folder_.write(tuning_key(), kTuningExtension, format(tuning()));
}

}  // namespace weft::opencl
