#include "tests/api/fixture.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>

#include "tests/support/guarded_memory.h"

namespace weft_test {
namespace {

constexpr Placement kPlacements[] = {Placement::kCreated, Placement::kAnyLayout,
                                     Placement::kGuarded, Placement::kStrided};
constexpr const char* kPlacementNames[] = {"created", "shuffled", "guarded", "strided"};

std::vector<Backend> make_backends() {
  const char* only = std::getenv("WEFT_TEST_BACKEND");
  const auto wanted = [&](const std::string& name) {
    return only == nullptr || name.starts_with(only);
  };
  std::vector<Backend> all;
  const auto add_cpu = [&](const std::string& name, weft_simd simd, int threads) {
    weft_context_options options = weft::context_options();
    options.max_simd = simd;
    options.threads = threads;
    const weft::Context context = weft::Context::create(options);
    if (wanted(name) && context.info().simd == simd) all.push_back({name, true, options, context});
  };
  for (const weft_simd simd :
       {WEFT_SIMD_AVX512, WEFT_SIMD_AVX2, WEFT_SIMD_SSE4, WEFT_SIMD_NEON, WEFT_SIMD_FALLBACK}) {
    add_cpu(weft_simd_name(simd), simd, 1);
  }
  const weft_simd best = weft::Context::create().info().simd;
  add_cpu(std::string(weft_simd_name(best)) + " on 3 threads", best, 3);

  if (wanted("opencl") && weft::devices().size() > 1) {
    weft_context_options options = weft::context_options();
    options.device = "opencl";
    options.cache_folder = WEFT_TEST_CACHE;
    all.push_back({"opencl", false, options, weft::Context::create(options)});
  }
  if (all.empty()) throw std::runtime_error("WEFT_TEST_BACKEND matches no back end");
  return all;
}

// The tensor owns the memory, through its release callback.
weft::Tensor wrap_guarded(const weft::Context& context, const Data& data,
                          const std::vector<int64_t>& byte_strides) {
  const size_t element_bytes = weft_dtype_size(data.dtype);
  const auto offset_of = [&](int64_t position) {
    int64_t offset = 0;
    for (size_t axis = data.shape.size(); axis-- > 0; position /= data.shape[axis]) {
      offset += position % data.shape[axis] * byte_strides[axis];
    }
    return static_cast<size_t>(offset);
  };
  const int64_t count = data.count();
  const bool dense = byte_strides.empty() || count == 0;
  const size_t bytes = dense ? data.bytes.size() : offset_of(count - 1) + element_bytes;
  auto memory = std::make_unique<GuardedMemory>(bytes);
  if (dense && count > 0) std::memcpy(memory->data(), data.bytes.data(), bytes);
  for (int64_t i = 0; !dense && i < count; ++i) {
    std::memcpy(memory->data() + offset_of(i), &data.bytes[i * element_bytes], element_bytes);
  }
  weft_wrap_options options = weft::wrap_options();
  options.byte_strides = byte_strides.empty() ? nullptr : byte_strides.data();
  options.release = [](void* owned) {
    std::default_delete<GuardedMemory>()(static_cast<GuardedMemory*>(owned));
  };
  options.release_data = memory.get();
  weft::Tensor tensor =
      weft::Tensor::wrap(context, data.dtype, data.shape, memory->data(), bytes, options);
  static_cast<void>(memory.release());
  return tensor;
}

// Half of the time the axes keep their order, as those of an image with a row pitch do.
std::vector<int64_t> strides_with_gaps(const Data& data, Random& random) {
  const size_t rank = data.shape.size();
  const Layout shuffled = random.permutation(rank);
  const bool row_major = random.coin();
  const auto element_bytes = static_cast<int64_t>(weft_dtype_size(data.dtype));
  std::vector<int64_t> strides(rank);
  int64_t stride = element_bytes * random.pick<int64_t>({1, 1, 2});
  for (size_t i = 0; i < rank; ++i) {
    const size_t axis = row_major ? rank - 1 - i : static_cast<size_t>(shuffled[i]);
    strides[axis] = stride;
    stride = stride * data.shape[axis] + element_bytes * random.integer(0, 3);
  }
  return strides;
}

// Depends on the case alone, so that a failure shows again when its test runs by itself.
uint64_t seed_of(const std::vector<Data>& inputs) {
  uint64_t seed = 0;
  for (const Data& input : inputs) {
    seed = seed * 31 + input.bytes.size();
    if (!input.bytes.empty()) seed = seed * 31 + input.bytes[0];
  }
  return seed;
}

Data run_into_guarded(const weft::Context& context, const weft::Model& model,
                      const std::vector<weft::Tensor>& inputs) {
  weft::Session session(model);
  session.prepare(inputs);
  const weft_value_info info = session.output_info(0);
  Data stale(info.dtype, Shape(info.shape, info.shape + info.rank));
  stale.bytes.assign(stale.bytes.size(), 0xff);
  const weft::Tensor output = upload(context, stale, Placement::kGuarded);
  const std::vector<weft_tensor*> in(inputs.begin(), inputs.end());
  weft_tensor* out = output;
  weft::check(weft_session_run_into(session, in.data(), in.size(), &out, 1));
  return download(output);
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all = make_backends();
  return all;
}

weft::Tensor upload(const weft::Context& context, const Data& data, Placement placement,
                    uint64_t seed) {
  Random random(seed);
  if (placement == Placement::kGuarded) return wrap_guarded(context, data, {});
  if (placement == Placement::kStrided) {
    return wrap_guarded(context, data, strides_with_gaps(data, random));
  }
  const bool shuffle = placement == Placement::kAnyLayout;
  return weft::Tensor::create(context, data.dtype, data.shape, data.bytes.data(), data.bytes.size(),
                              shuffle ? random.permutation(data.shape.size()) : Layout());
}

Data download(const weft_tensor* tensor) {
  if (tensor == nullptr) throw std::logic_error("download of a null tensor");
  const int64_t* shape = weft_tensor_shape(tensor);
  Data data(weft_tensor_dtype(tensor), Shape(shape, shape + weft_tensor_rank(tensor)));
  weft::check(weft_tensor_read(tensor, data.bytes.data(), data.bytes.size()));
  return data;
}

std::string name_of(Mode mode) {
  static constexpr const char* kNames[] = {"eager", "optimised", "unoptimised", "with constants"};
  return kNames[static_cast<int>(mode)];
}

weft_tensor* constant(Scope scope, const Data& data) {
  return weft_constant(scope, data.dtype, data.shape.data(), data.shape.size(), nullptr,
                       data.bytes.data(), data.bytes.size());
}

weft::Model compile(const weft::Context& context, Mode mode, const std::vector<Data>& inputs,
                    const Op& op) {
  weft::Scope scope(context);
  std::vector<weft::Tensor> operands;
  for (const Data& input : inputs) {
    const bool constant = mode == Mode::kConstants && !operands.empty();
    const std::string name = "input_" + std::to_string(operands.size());
    operands.push_back(constant ? upload(context, input, Placement::kAnyLayout, seed_of(inputs))
                                : scope.input(name, input.dtype, input.shape));
  }
  const std::vector<weft_tensor*> in(operands.begin(), operands.end());
  weft_model_options options = weft::model_options();
  options.optimize = mode == Mode::kUnoptimized ? 0 : 1;
  return weft::Model::compile(scope, {scope.keep(op(scope, in.data()))}, {}, options);
}

Data run(const weft::Context& context, Mode mode, const std::vector<Data>& inputs, const Op& op,
         Placement placement) {
  std::vector<weft::Tensor> tensors(mode == Mode::kConstants ? 1 : inputs.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = upload(context, inputs[i], placement, seed_of(inputs) + i);
  }
  if (mode == Mode::kEager) {
    weft::Scope scope(context);
    const std::vector<weft_tensor*> in(tensors.begin(), tensors.end());
    return download(scope.keep(op(scope, in.data())).get());
  }
  const weft::Model model = compile(context, mode, inputs, op);
  if (mode == Mode::kOptimized) return run_into_guarded(context, model, tensors);
  return download(model.run(tensors)[0]);
}

std::string first_failure(const std::vector<Data>& inputs, const Op& op, const Data& want,
                          Tolerance tolerance) {
  Random random(seed_of(inputs));
  for (const Backend& backend : backends()) {
    for (const Mode mode : kModes) {
      if (mode == Mode::kConstants && inputs.size() == 1) continue;
      const uint64_t chosen = random.next() % std::size(kPlacements);
      for (size_t i = 0; i < std::size(kPlacements); ++i) {
        if (mode != Mode::kEager && i != chosen) continue;
        std::string failure;
        try {
          const Data got = run(backend.context, mode, inputs, op, kPlacements[i]);
          failure = mismatch(got, want, tolerance);
        } catch (const weft::Error& error) {
          failure = std::string("error: ") + error.what();
        }
        if (failure.empty()) continue;
        return backend.name + ", " + name_of(mode) + ", " + kPlacementNames[i] + ": " + failure;
      }
    }
  }
  return "";
}

void check_op(const std::vector<Data>& inputs, const Op& op, const Data& want,
              Tolerance tolerance) {
  const std::string failure = first_failure(inputs, op, want, tolerance);
  std::string operands;
  for (const Data& input : inputs) {
    operands += weft_dtype_name(input.dtype) + text_of(input.shape) + " ";
  }
  CHECK_MESSAGE(failure.empty(), operands, "on ", failure);
}

void check_adjoint(const Data& x, const Op& f, const Op& adjoint) {
  for (const Backend& backend : backends()) {
    const Data y = run(backend.context, Mode::kEager, {x}, f);
    const Data v = Random(seed_of({x})).values(y.dtype, y.shape);
    const Data back = run(backend.context, Mode::kEager, {v}, adjoint);
    // Either side is a sum of terms with random signs, so its own size is no measure of its error.
    const double scale = std::sqrt(dot(y, y)) + std::sqrt(dot(back, back));
    CHECK_MESSAGE(std::abs(dot(y, v) - dot(x, back)) <= 1e-5 * scale, backend.name);
  }
}

void check_throws(const std::function<void()>& call, const std::vector<std::string>& words,
                  weft_status code) {
  std::string expected;
  for (const std::string& word : words) expected += " '" + word + "'";
  try {
    call();
  } catch (const weft::Error& error) {
    const std::string message = error.what();
    bool has_words = !message.empty();
    for (const std::string& word : words) has_words &= message.find(word) != std::string::npos;
    CHECK_MESSAGE(has_words, "\"", message, "\" should name", expected);
    CHECK_MESSAGE(error.code() == code, message);
    return;
  }
  FAIL_CHECK("no error, where one should name", expected);
}

void check_error(weft_error* error, const std::vector<std::string>& words, weft_status code) {
  check_throws([&] { weft::check(error); }, words, code);
}

std::string test_model_folder(const std::string& name) {
  const char* folder = std::getenv("WEFT_TEST_MODELS");
  if (folder != nullptr && *folder != '\0') return std::string(folder) + "/" + name;
  std::printf("SKIPPED: %s, because WEFT_TEST_MODELS is not set\n", name.c_str());
  return "";
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

}  // namespace weft_test
