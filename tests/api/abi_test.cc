// Constants and option structs. tests/faults has each function's wrong arguments.
#include "tests/api/fixture.h"
#include "tests/support/guarded_memory.h"

namespace weft_test {
namespace {

using weft::Tensor;

TEST_CASE("constants have names, and unknown ones do not") {
  std::string names;
  for (const weft_dtype dtype : all_dtypes()) {
    names += std::string(weft_dtype_name(dtype)) + " ";
    CHECK(weft_dtype_size(dtype) == Data(dtype, {}).bytes.size());
  }
  CHECK(names == "f32 f64 f16 bf16 i8 u8 i16 u16 i32 u32 i64 u64 bool ");
  for (const int32_t unknown : {-1, 14, 257, INT32_MIN, INT32_MAX}) {
    CHECK(weft_dtype_name(unknown) == nullptr);
    CHECK(weft_dtype_size(unknown) == 0);
    CHECK(weft_simd_name(unknown) == nullptr);
  }
  CHECK(weft_version() == std::to_string(WEFT_VERSION_MAJOR) + "." +
                              std::to_string(WEFT_VERSION_MINOR) + "." +
                              std::to_string(WEFT_VERSION_PATCH));
  CHECK(std::string(weft::devices().at(0).id) == "cpu");
}

// Calls `use` as an older and a newer program would. The struct ends at a guard page, so reading or
// writing past `struct_size` faults.
template <class Options>
void check_option_sizes(void (*init)(Options*, size_t), size_t old_size,
                        const std::function<void(Options*)>& use) {
  init(nullptr, sizeof(Options));
  for (const size_t size : {old_size, sizeof(Options), sizeof(Options) + 16}) {
    CAPTURE(size);
    const GuardedMemory memory(size);
    auto* options = reinterpret_cast<Options*>(memory.data());
    init(options, size);
    CHECK(options->struct_size == size);
    use(options);
    if (size <= sizeof(Options)) continue;
    memory.data()[size - 1] = std::byte{1};
    check_throws([&] { use(options); }, {"options"}, WEFT_ERROR_UNSUPPORTED);
    options->struct_size = 0;
    check_throws([&] { use(options); }, {"struct_size"});
  }
}

TEST_CASE("option structs may be shorter or longer than the library's") {
  const weft::Context& context = backends()[0].context;
  const Data x = f32({1, 1, 2, 1}, {3, 4});
  const auto result_of = [&](const Op& op) { return run(context, Mode::kEager, {x}, op).values(); };
  using Values = std::vector<double>;
  check_option_sizes<weft_context_options>(weft_context_options_init, 8, [](auto* options) {
    options->threads = 5;
    weft::Context created;
    weft::check(weft_context_create(options, created.put()));
    CHECK(created.info().threads == 5);
  });
  check_option_sizes<weft_wrap_options>(weft_wrap_options_init, 8, [&](auto* options) {
    float value = 2;
    Tensor tensor;
    weft::check(weft_tensor_wrap(context, WEFT_F32, nullptr, 0, &value, 4, options, tensor.put()));
    CHECK(tensor.to_string() == "f32[] 2");
  });
  check_option_sizes<weft_conv_options>(weft_conv_options_init, 16, [&](auto* options) {
    const Data w = f32({1, 2, 1, 1}, {1, 10});
    options->padding = WEFT_PADDING_SAME;
    CHECK(result_of([&](Scope s, In in) {
            return weft_conv2d(s, in[0], constant(s, w), nullptr, options);
          }) == Values{43, 4});
  });
  check_option_sizes<weft_pool_options>(weft_pool_options_init, 40, [&](auto* options) {
    options->window[0] = 1;
    options->window[1] = 2;
    CHECK(result_of([&](Scope s, In in) { return weft_avg_pool(s, in[0], options); }) ==
          Values{3.5});
  });
  check_option_sizes<weft_lrn_options>(weft_lrn_options_init, 8, [&](auto* options) {
    options->axis = 2;
    const Values y = result_of([&](Scope s, In in) { return weft_lrn(s, in[0], options); });
    CHECK(y[0] * y[0] == doctest::Approx(9.0 / 26));
  });
  check_option_sizes<weft_resize_options>(weft_resize_options_init, 8, [&](auto* options) {
    options->interpolation = WEFT_NEAREST;
    CHECK(result_of([&](Scope s, In in) {
            return weft_resize(s, in[0], Shape{1, 1, 4, 1}.data(), 4, options);
          }) == Values{3, 3, 4, 4});
  });
  check_option_sizes<weft_model_options>(weft_model_options_init, 8, [&](auto* options) {
    weft::Scope scope(context);
    weft_tensor* output = weft_input(scope, "x", WEFT_F32, x.shape.data(), nullptr, 4);
    weft::Model model;
    weft::check(weft_model_compile(scope, &output, nullptr, 1, options, model.put()));
    CHECK(download(model.run({upload(context, x)})[0]).values() == x.values());
  });
}

TEST_CASE("an info struct is filled as far as its size goes") {
  weft_context_options options = weft::context_options();
  options.threads = 5;
  const weft::Context context = weft::Context::create(options);
  for (const size_t size : {size_t{8}, sizeof(weft_context_info) + 16}) {
    const GuardedMemory memory(size);
    auto* info = reinterpret_cast<weft_context_info*>(memory.data());
    info->struct_size = static_cast<uint32_t>(size);
    weft::check(weft_context_get_info(context, info));
    CHECK(info->threads == 5);
    info->struct_size = 0;
    check_error(weft_context_get_info(context, info), {"struct_size"});
  }
}

TEST_CASE("invalid context options are refused") {
  const auto refused = [](const std::vector<std::string>& words,
                          const std::function<void(weft_context_options&)>& change) {
    weft_context_options options = weft::context_options();
    change(options);
    check_throws([&] { weft::Context::create(options); }, words);
  };
  refused({"threads", "-1"}, [](auto& o) { o.threads = -1; });
  refused({"max_simd", "6"}, [](auto& o) { o.max_simd = 6; });
  refused({"abacus"}, [](auto& o) { o.device = "abacus"; });
  refused({"reserved"}, [](auto& o) { o.reserved = 1; });
  refused({"allocate", "free"}, [](auto& o) { o.free = [](void*, void*, size_t, size_t) {}; });
}

}  // namespace
}  // namespace weft_test
