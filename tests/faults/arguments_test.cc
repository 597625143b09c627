// Every function of the C API, with each of its arguments wrong in turn. coverage_test.py sees that
// none is missing.
#include "tests/faults/arguments.h"

#include <weft/dlpack.h>
#include <weft/opencl.h>

#include <cstdio>

#include "capi/dlpack_abi.h"
#include "tests/onnx/onnx_writer.h"

// Each takes a call whose arguments come from `a`.
#define TRY_AS(kind, text, result)                   \
  calls += try_variants(homes, text, CallKind::kind, \
                        [&]([[maybe_unused]] Arguments& a) { return result; })
#define TRY(...) TRY_AS(kFallible, #__VA_ARGS__, a.outcome(__VA_ARGS__))
#define TRY_REFUSED(...) TRY_AS(kRefused, #__VA_ARGS__, a.outcome(__VA_ARGS__))
#define TRY_GETTER(...) TRY_AS(kGetter, #__VA_ARGS__, Arguments::Outcome{!!(__VA_ARGS__)})
#define TRY_VOID(...) TRY_AS(kVoid, #__VA_ARGS__, (__VA_ARGS__, Arguments::Outcome{true}))

namespace weft_test {
namespace {

namespace dl = weft::capi::dl;

constexpr Need kOptional = Need::kOptional;

weft_context_options on(const char* device) {
  weft_context_options options = weft::context_options();
  options.threads = 1;
  options.device = device;
  return options;
}

struct Table {
  explicit Table(const char* device = "cpu") : homes(on(device)) {}
  ~Table() { std::printf("%d calls with a wrong or odd argument\n", calls); }

  Homes homes;
  int calls = 0;
  const Data number = f32({}, {0.5});
  const Data pair = f32({2}, {1, 2});
  const Data matrix = f32({2, 2}, {1, 2, 3, 4});
  const Data image = Random(1).values(WEFT_F32, {2, 2, 2, 2});
  const std::string eight_bytes = std::string(8, '\0');
};

// Odd names of files are relative, and so stay in here.
class WorkingFolder : public TemporaryFolder {
 public:
  WorkingFolder() { std::filesystem::current_path(path("")); }
  ~WorkingFolder() { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

const weft_context_options* context_options(Arguments& a) {
  using Options = weft_context_options;
  return a.options(on("cpu"), {{offsetof(Options, max_simd), offsetof(Options, reserved)},
                               offsetof(Options, device),
                               sizeof(Options)});
}

const weft_wrap_options* wrap_options(Arguments& a) {
  weft_wrap_options options = weft::wrap_options();
  options.byte_strides = a.int64s({4}, kOptional);
  return a.options(options, {{}, offsetof(weft_wrap_options, byte_strides), sizeof options});
}

const weft_conv_options* conv_options(Arguments& a, weft_padding padding) {
  using Options = weft_conv_options;
  Options options = weft::conv_options();
  options.padding = padding;
  return a.options(options, {{offsetof(Options, data_format), offsetof(Options, filter_format),
                              offsetof(Options, padding), offsetof(Options, reserved)}});
}

const weft_pool_options* pool_options(Arguments& a, weft_padding padding) {
  using Options = weft_pool_options;
  Options options = weft::pool_options();
  options.padding = padding;
  options.window[0] = options.window[1] = 1;
  return a.options(options, {{offsetof(Options, data_format), offsetof(Options, padding),
                              offsetof(Options, reserved)}});
}

const weft_lrn_options* lrn_options(Arguments& a) {
  return a.options(weft::lrn_options(), {{offsetof(weft_lrn_options, reserved)}});
}

const weft_resize_options* resize_options(Arguments& a) {
  using Options = weft_resize_options;
  return a.options(weft::resize_options(),
                   {{offsetof(Options, interpolation), offsetof(Options, coordinates),
                     offsetof(Options, reserved)}});
}

const weft_frame_options* frame_options(Arguments& a) {
  using Options = weft_frame_options;
  return a.options(weft::frame_options(),
                   {{offsetof(Options, format), offsetof(Options, yuv), offsetof(Options, fit),
                     offsetof(Options, interpolation), offsetof(Options, channels),
                     offsetof(Options, data_format), offsetof(Options, dtype)}});
}

const weft_model_options* model_options(Arguments& a, bool names_outputs) {
  using Options = weft_model_options;
  Options options = weft::model_options();
  if (names_outputs) {
    options.external_data_folder = a.text(".", kOptional);
    options.output_names = a.texts({a.text("y")});
    options.output_count = a.count(1);
  }
  return a.options(options, {{},
                             offsetof(Options, external_data_folder),
                             offsetof(Options, half_storage),
                             offsetof(Options, fed_initializers),
                             offsetof(Options, half_cache)});
}

// Has room for any rank. The tensor that is made of it is not read, since its strides may lie.
dl::View view(Arguments& a) {
  return {.data = a.place<float>(),
          .device_kind = dl::kCpu,
          .rank = a.constant(WEFT_MAX_RANK, 0, WEFT_MAX_RANK),
          .type_code = dl::kFloat,
          .bits = 32,
          .lanes = 1,
          .shape = a.int64s(Shape(WEFT_MAX_RANK, 1)),
          .strides = a.int64s(Shape(WEFT_MAX_RANK, 1), kOptional)};
}

template <class Theirs, class Ours>
Theirs* managed(Arguments& a, const Ours& ours) {
  return static_cast<Theirs*>(a.bytes({reinterpret_cast<const char*>(&ours), sizeof ours}));
}

template <class Theirs, class Ours>
void call_deleter(Theirs* theirs) {
  auto* ours = reinterpret_cast<Ours*>(theirs);
  ours->deleter(ours);
}

weft_tensor* of_any_context(Arguments& a, const Data& data) {
  a.allow_foreign();
  return a.tensor(data);
}

struct TensorTable : Table {
  using Table::Table;

  void try_making() {
    TRY(weft_tensor_create(a.context(), a.dtype(WEFT_F32), a.int64s({2}), a.count(1),
                           a.bytes(eight_bytes), a.exact(8), a.new_tensor()));
    TRY(weft_tensor_create(a.context(), a.dtype(WEFT_F32), a.int64s({2, 3}), a.count(2), nullptr, 0,
                           a.new_tensor()));
    TRY(weft_tensor_create_with_layout(a.context(), a.dtype(WEFT_F32), a.int64s({1, 2}), a.count(2),
                                       a.int32s({0, 1}, kOptional), a.bytes(eight_bytes),
                                       a.exact(8), a.new_tensor()));
    TRY(weft_tensor_wrap(a.context(), a.dtype(WEFT_F32), a.int64s({2}), a.count(1),
                         a.bytes(eight_bytes), a.room(8), wrap_options(a), a.new_tensor()));
    TRY(weft_tensor_from_dlpack(
        a.context(),
        managed<DLManagedTensorVersioned>(a, dl::Versioned{.major_version = 1, .view = view(a)}),
        a.new_tensor()));
    TRY(weft_tensor_from_dlpack_legacy(
        a.context(), managed<DLManagedTensor>(a, dl::Legacy{view(a)}), a.new_tensor()));
    const std::string proto = tensor_proto("name", pair);
    TRY(weft_tensor_parse_onnx(a.context(), a.bytes(proto), a.room(proto.size()), a.new_tensor(),
                               a.output(weft_string_release, kOptional)));
  }

  void try_using() {
    const weft_visit_fn visit = [](void*, const int64_t*, size_t, const void*) { return 0; };
    TRY(weft_tensor_layout(a.tensor(matrix), a.place<int32_t>(2), a.exact(2)));
    TRY(weft_tensor_read(a.tensor(pair), a.place<float>(2), a.exact(8)));
    TRY(weft_tensor_write(a.writable(pair), a.place<float>(2), a.exact(8)));
    TRY(weft_tensor_get(a.tensor(pair), a.int64s({1}), a.exact(1), a.dtype(WEFT_F32),
                        a.place<float>()));
    TRY(weft_tensor_set(a.writable(pair), a.int64s({1}), a.exact(1), a.dtype(WEFT_F32),
                        a.place<float>()));
    TRY(weft_tensor_visit(a.tensor(pair), a.pointer(visit), nullptr));
    TRY(weft_tensor_map(
        a.writable(pair),
        a.constant(WEFT_ACCESS_READ_WRITE, WEFT_ACCESS_READ, WEFT_ACCESS_READ_WRITE),
        a.output<void>(nullptr), a.place<int64_t>(WEFT_MAX_RANK, kOptional)));
    TRY_REFUSED(weft_tensor_unmap(a.tensor(pair), a.place<float>(2, kOptional)));
    TRY(weft_tensor_equal(a.tensor(pair), of_any_context(a, pair), a.place<int>()));
    TRY(weft_tensor_hash(a.tensor(pair), a.place<uint64_t>()));
    TRY(weft_tensor_format(a.tensor(pair), a.constant(0, 0, WEFT_FORMAT_LAYOUT),
                           a.output(weft_string_release)));
    TRY(weft_tensor_to_dlpack(a.tensor(pair),
                              a.output(call_deleter<DLManagedTensorVersioned, dl::Versioned>)));
    TRY(weft_tensor_to_dlpack_legacy(a.tensor(pair),
                                     a.output(call_deleter<DLManagedTensor, dl::Legacy>)));
  }
};

TEST_CASE_FIXTURE(Table, "arguments: errors, strings and constants") {
  weft_error* error = weft_scope_error(nullptr);
  const weft::Tensor x = upload(homes.own.context, pair);
  weft_string* string = nullptr;
  weft::check(weft_tensor_format(x, 0, &string));
  TRY_GETTER(weft_version());
  TRY_VOID(weft_features());
  TRY_GETTER(weft_error_code(a.pointer(error)));
  TRY_GETTER(*weft_error_message(a.pointer(error)));
  TRY_VOID(weft_error_release(weft_scope_error(a.scope())));
  TRY_GETTER(weft_string_data(a.pointer(string)));
  TRY_VOID(weft_string_release(nullptr));
  TRY_GETTER(weft_simd_name(a.constant(WEFT_SIMD_AVX2, WEFT_SIMD_BEST, WEFT_SIMD_NEON)));
  TRY_GETTER(weft_dtype_size(a.dtype(WEFT_F32)));
  TRY_GETTER(weft_dtype_name(a.dtype(WEFT_F32)));
  weft_string_release(string);
  weft_error_release(error);
}

TEST_CASE_FIXTURE(Table, "arguments: the defaults of options") {
#define STRUCT(Options) a.place<Options>(), a.count(sizeof(Options))
  TRY_VOID(weft_context_options_init(STRUCT(weft_context_options)));
  TRY_VOID(weft_wrap_options_init(STRUCT(weft_wrap_options)));
  TRY_VOID(weft_conv_options_init(STRUCT(weft_conv_options)));
  TRY_VOID(weft_pool_options_init(STRUCT(weft_pool_options)));
  TRY_VOID(weft_lrn_options_init(STRUCT(weft_lrn_options)));
  TRY_VOID(weft_lrn_options_init_onnx(STRUCT(weft_lrn_options), a.int64(3), a.real(1)));
  TRY_VOID(weft_resize_options_init(STRUCT(weft_resize_options)));
  TRY_VOID(weft_frame_options_init(STRUCT(weft_frame_options)));
  TRY_VOID(weft_model_options_init(STRUCT(weft_model_options)));
  TRY_VOID(weft_batch_norm_options_init(STRUCT(weft_batch_norm_options)));
  TRY_VOID(weft_optimizer_options_init(STRUCT(weft_optimizer_options)));
#undef STRUCT
  weft_context_options options = weft::context_options();
  weft_context_options_init(&options, SIZE_MAX);
  check_throws([&] { weft::Context::create(options); }, {"struct_size"});
}

TEST_CASE_FIXTURE(Table, "arguments: contexts and scopes") {
  const size_t devices = weft::devices().size();
  TRY(weft_device_count(a.place<size_t>()));
  TRY(weft_device_get_info(a.index(0, devices), a.info<weft_device_info>()));
  TRY(weft_context_create(context_options(a), a.output(weft_context_release)));
  TRY_VOID(weft_context_release(weft_context_retain(a.context())));
  TRY(weft_context_get_info(a.context(), a.info<weft_context_info>()));
  TRY(weft_context_sync(a.context()));
  TRY(weft_scope_create(a.context(), a.output(weft_scope_release)));
  TRY_VOID(weft_scope_release(weft_scope_retain(a.scope())));
  TRY(weft_scope_error(a.scope()));
  TRY_VOID(weft_scope_reset(a.scope()));
  TRY(weft_input(a.scope(), a.text("x"), a.dtype(WEFT_F32), a.int64s({2}),
                 a.texts({a.text("n", kOptional)}, kOptional), a.count(1)));
  TRY(weft_constant(a.scope(), a.dtype(WEFT_F32), a.int64s({1, 2}), a.count(2),
                    a.int32s({0, 1}, kOptional), a.bytes(eight_bytes), a.exact(8)));
  TRY(weft_scalar(a.scope(), a.dtype(WEFT_I32), a.real(1)));
}

TEST_CASE_FIXTURE(TensorTable, "arguments: tensors") {
  try_making();
  try_using();
  const weft::Tensor symbolic = weft::Scope(homes.own.context).input("x", WEFT_F32, {});
  TRY_VOID(weft_tensor_release(weft_tensor_retain(a.tensor(pair))));
  TRY_GETTER(weft_tensor_dtype(a.tensor(pair)));
  TRY_GETTER(weft_tensor_rank(a.tensor(pair)));
  TRY_GETTER(weft_tensor_shape(a.tensor(pair)));
  TRY_GETTER(weft_tensor_element_count(a.tensor(pair)));
  TRY_GETTER(weft_tensor_byte_size(a.tensor(pair)));
  TRY_GETTER(weft_tensor_is_writable(a.tensor(pair)));
  TRY_GETTER(weft_tensor_is_symbolic(a.pointer(symbolic.get())));
}

TEST_CASE_FIXTURE(Table, "arguments: arithmetic") {
  TRY(weft_unary(a.scope(), a.constant(WEFT_NEG, WEFT_NEG, WEFT_NOT), a.operand(pair)));
  TRY(weft_binary(a.scope(), a.constant(WEFT_ADD, WEFT_ADD, WEFT_SHIFT_RIGHT), a.operand(pair),
                  a.operand(pair)));
  TRY(weft_where(a.scope(), a.operand({WEFT_BOOL, {2}}), a.operand(pair), a.operand(pair)));
  TRY(weft_clamp(a.scope(), a.operand(pair), a.operand(number, kOptional),
                 a.operand(number, kOptional)));
  TRY(weft_leaky_relu(a.scope(), a.operand(pair), a.real(1)));
  TRY(weft_elu(a.scope(), a.operand(pair), a.real(1)));
  TRY(weft_hard_sigmoid(a.scope(), a.operand(pair), a.real(1), a.real(1)));
  TRY(weft_cast(a.scope(), a.operand(pair), a.dtype(WEFT_U8)));
  TRY(weft_reduce(a.scope(), a.constant(WEFT_REDUCE_SUM, WEFT_REDUCE_SUM, WEFT_REDUCE_MIN),
                  a.operand(matrix), a.int32s({0}), a.count(1), a.int32(1)));
  TRY(weft_arg_reduce(a.scope(), a.constant(WEFT_REDUCE_MAX, WEFT_REDUCE_MAX, WEFT_REDUCE_MIN),
                      a.operand(matrix), a.axis(1, 2), a.int32(1)));
  TRY(weft_softmax(a.scope(), a.operand(matrix), a.axis(1, 2)));
  TRY(weft_log_softmax(a.scope(), a.operand(matrix), a.axis(1, 2)));
  TRY(weft_matmul(a.scope(), a.operand(matrix), a.operand(matrix)));
}

TEST_CASE_FIXTURE(Table, "arguments: data movement") {
  TRY(weft_reshape(a.scope(), a.operand(matrix), a.int64s({WEFT_DIM_INFER, 4}), a.count(2)));
  TRY(weft_transpose(a.scope(), a.operand(matrix), a.int32s({1, 0}), a.exact(2)));
  TRY(weft_relayout(a.scope(), a.operand(matrix), a.int32s({0, 1}), a.exact(2)));
  TRY(weft_broadcast(a.scope(), a.operand(pair), a.int64s({3, 2}), a.count(2)));
  TRY(weft_slice(a.scope(), a.operand(matrix), a.int32s({1}, kOptional), a.int64s({0}),
                 a.int64s({2}), a.int64s({1}, kOptional), a.count(1)));
  TRY(weft_flip(a.scope(), a.operand(matrix), a.int32s({1}), a.count(1)));
  TRY(weft_concat(a.scope(), a.tensors({a.operand(matrix), a.operand(matrix)}), a.count(2),
                  a.axis(1, 2)));
  TRY(weft_gather(a.scope(), a.operand(matrix), a.operand({WEFT_I32, {3}}), a.axis(1, 2)));
  for (weft_pad_mode mode = WEFT_PAD_CONSTANT; mode <= WEFT_PAD_WRAP; ++mode) {
    TRY(weft_pad(a.scope(), a.operand(matrix), a.int64s({0, 1, 1, 0}), a.exact(2),
                 a.constant(mode, WEFT_PAD_CONSTANT, WEFT_PAD_WRAP),
                 mode == WEFT_PAD_CONSTANT ? a.operand(number, kOptional) : nullptr));
  }
  TRY(weft_space_to_batch_nd(a.scope(), a.operand(image), a.int64s({2}),
                             a.int64s({1, 1}, kOptional), a.count(1)));
  TRY(weft_batch_to_space_nd(a.scope(), a.operand(image), a.int64s({2}),
                             a.int64s({1, 1}, kOptional), a.count(1)));
}

TEST_CASE_FIXTURE(Table, "arguments: images") {
  const Data filter(WEFT_F32, {1, 1, 2, 2});
  for (const weft_padding padding : {WEFT_PADDING_EXPLICIT, WEFT_PADDING_SAME}) {
    TRY(weft_conv2d(a.scope(), a.operand(image), a.operand(filter), a.operand(pair, kOptional),
                    conv_options(a, padding)));
    TRY(weft_conv2d_backprop_input(a.scope(), a.operand(image), a.operand(filter),
                                   a.int64s(image.shape), conv_options(a, padding)));
    TRY(weft_conv2d_backprop_filter(a.scope(), a.operand(image), a.operand(image),
                                    a.int64s(filter.shape), conv_options(a, padding)));
    TRY(weft_max_pool(a.scope(), a.operand(image), pool_options(a, padding)));
    TRY(weft_avg_pool(a.scope(), a.operand(image), pool_options(a, padding)));
    TRY(weft_max_pool_grad(a.scope(), a.operand(image), a.operand(image),
                           pool_options(a, padding)));
    TRY(weft_avg_pool_grad(a.scope(), a.operand(image), a.int64s(image.shape),
                           pool_options(a, padding)));
  }
  TRY(weft_conv2d_backprop_bias(a.scope(), a.operand(image), conv_options(a, WEFT_PADDING_VALID)));
  TRY(weft_lrn(a.scope(), a.operand(image), lrn_options(a)));
  TRY(weft_lrn_grad(a.scope(), a.operand(image), a.operand(image), a.operand(image),
                    lrn_options(a)));
  TRY(weft_batch_norm(a.scope(), a.operand(image), a.operand(pair), a.operand(pair),
                      a.operand(pair), a.operand(pair), a.axis(3, 4), a.real(1e-5F)));
  TRY(weft_resize(a.scope(), a.operand(matrix), a.int64s({1, 3}), a.exact(2), resize_options(a)));
  TRY(weft_frame_to_input(a.scope(), a.tensors({a.operand({WEFT_U8, {2, 4, 3}})}), a.exact(1),
                          a.int64(3), a.int64(2), frame_options(a)));
  TRY(weft_frame_placement(a.int64(2), a.int64(4), a.int64(3), a.int64(2), frame_options(a),
                           a.place<int32_t>(4), a.place<int32_t>(4)));
}

TEST_CASE_FIXTURE(Table, "arguments: batches") {
  const Data sample(WEFT_F32, {2, 2, 1});
  const auto result = [](Arguments& a) { return a.output(weft_batch_release); };
  TRY(weft_batch_create(a.context(), a.tensors({a.tensor(sample), a.tensor(sample)}), a.count(2),
                        a.text("HWC", kOptional), result(a)));
  TRY_VOID(weft_batch_release(weft_batch_retain(a.batch())));
  TRY_GETTER(weft_batch_size(a.batch()));
  TRY_GETTER(weft_batch_layout(a.batch()));
  TRY_GETTER(weft_batch_sample(a.batch(), a.index(1, 2)));
  TRY(weft_batch_flip(a.batch(), a.int32s({1}), a.count(1), a.int32s({1, 0}), a.count(2),
                      a.int32s({1}), a.count(1), result(a)));
  TRY(weft_batch_crop(a.batch(), a.int64s({0, 1, 1, 1}), a.count(1), result(a)));
  TRY(weft_batch_pad(a.batch(), a.int64s({0, 1, 1, 1}), a.count(1),
                     a.constant(WEFT_PAD_CONSTANT, WEFT_PAD_CONSTANT, WEFT_PAD_WRAP),
                     a.tensor(number, kOptional), result(a)));
  TRY(weft_batch_resize(a.batch(), a.int64s({1, 3}), a.count(1), resize_options(a), result(a)));
  TRY(weft_batch_normalize(a.batch(), a.reals({1}), a.reals({2}), a.exact(1), a.count(1),
                           result(a)));
  TRY(weft_batch_stack(a.batch(), a.text("CHW", kOptional), a.new_tensor()));
}

TEST_CASE_FIXTURE(Table, "arguments: models") {
  const auto model = [](Arguments& a) { return a.output(weft_model_release); };
  TRY(weft_model_compile(a.scope(), a.tensors({a.operand(pair)}),
                         a.texts({a.text("y", kOptional)}, kOptional), a.count(1),
                         model_options(a, false), model(a)));
  TRY_VOID(weft_model_release(weft_model_retain(a.model())));
  TRY_GETTER(weft_model_input_count(a.model()));
  TRY_GETTER(weft_model_output_count(a.model()));
  TRY(weft_model_input_info(a.model(), a.index(0, 1), a.info<weft_value_info>()));
  TRY(weft_model_output_info(a.model(), a.index(0, 1), a.info<weft_value_info>()));
  TRY(weft_model_find_input(a.model(), a.text("x"), a.place<size_t>()));
  TRY(weft_model_find_output(a.model(), a.text("y"), a.place<size_t>()));
  TRY(weft_model_run(a.model(), a.tensors({a.tensor(pair)}), a.exact(1), a.new_tensor(),
                     a.exact(1)));
  TRY(weft_model_apply(a.scope(), a.model(), a.tensors({a.operand(pair)}), a.exact(1),
                       a.scope_tensor(), a.exact(1)));
  const WorkingFolder folder;
  const std::string file = model_file();
  folder.write("model", file);
  TRY(weft_model_load(a.context(), a.text("model"), model_options(a, true), model(a)));
  TRY(weft_model_load_memory(a.context(), a.bytes(file), a.room(file.size()),
                             model_options(a, true), model(a)));
  TRY(weft_model_load_borrowed(a.context(), a.bytes(file), a.room(file.size()), nullptr, nullptr,
                               model_options(a, true), model(a)));
  TRY_GETTER(weft_model_value_count(a.model()));
  TRY(weft_model_value_info(a.model(), a.index(0, 2), a.info<weft_value_info>()));
  TRY_GETTER(weft_model_needs(a.model()));
  TRY_GETTER(weft_model_metadata(a.model(), a.index(0, 100), a.place<const char*>(1, kOptional),
                                 a.place<const char*>(1, kOptional)));
}

const weft_attribute* slope_attribute(Arguments& a) {
  const weft_attribute attribute{a.text("alpha"), WEFT_ATTRIBUTE_FLOAT, 1, a.reals({0.5})};
  return static_cast<const weft_attribute*>(
      a.bytes({reinterpret_cast<const char*>(&attribute), sizeof attribute}));
}

const weft_custom_op* custom_op(Arguments& a) {
  static int count = 0;
  weft_custom_op op;
  weft_custom_op_init(&op, sizeof op);
  op.domain = a.text("domain" + std::to_string(++count), kOptional);
  op.name = "Name";
  op.compute = [](void*, weft_op_call*) -> weft_status { return WEFT_OK; };
  return static_cast<const weft_custom_op*>(
      a.bytes({reinterpret_cast<const char*>(&op), sizeof op}));
}

TEST_CASE_FIXTURE(Table, "arguments: ops by name, and of one's own") {
  TRY(weft_call(a.scope(), a.text("Elu"), a.tensors({a.operand(pair)}), a.exact(1),
                slope_attribute(a), 1, a.scope_tensor(), a.exact(1)));
  TRY(weft_context_register_op(a.context(), custom_op(a)));
  TRY_VOID(weft_custom_op_init(a.place<weft_custom_op>(), a.count(sizeof(weft_custom_op))));
  const weft_attribute attribute{"n", WEFT_ATTRIBUTE_INT, 1, &calls};
  const weft_op_call call{.attributes = &attribute, .attribute_count = 1};
  TRY_GETTER(weft_op_attribute(a.pointer(&call), a.text("n"), WEFT_ATTRIBUTE_INT,
                               a.place<size_t>(1, kOptional)));
}

TEST_CASE_FIXTURE(Table, "arguments: sessions") {
  TRY(weft_session_create(a.model(), a.output(weft_session_release)));
  TRY_VOID(weft_session_release(weft_session_retain(a.session())));
  TRY(weft_session_prepare(a.session(), a.tensors({a.tensor(pair)}), a.exact(1)));
  TRY(weft_session_run(a.session(), a.tensors({a.tensor(pair)}), a.exact(1), a.new_tensor(),
                       a.exact(1)));
  TRY(weft_session_run_selected(a.session(), a.tensors({a.tensor(pair)}), a.exact(1),
                                a.place<size_t>(), a.new_tensor(), a.count(1)));
  TRY(weft_session_run_into(a.session(), a.tensors({a.tensor(pair)}), a.exact(1),
                            a.tensors({a.writable(pair)}), a.exact(1)));
  TRY_VOID(weft_session_set_cancelled(a.session(), a.int32(1)));
  TRY_VOID(weft_session_set_profiling(a.session(), a.int32(1)));
  TRY(weft_session_tie(a.session(), a.index(0, 1), a.index(0, 1), a.tensor(pair)));
  TRY(weft_session_reset_state(a.session()));
  TRY(weft_session_get_info(a.session(), a.info<weft_session_info>()));
  TRY(weft_session_output_info(a.session(), a.index(0, 1), a.info<weft_value_info>()));
  TRY(weft_session_step_info(a.session(), a.index(0, 1), a.info<weft_step_info>()));
  TRY(weft_session_describe(a.session(),
                            a.constant(WEFT_DESCRIBE_TEXT, WEFT_DESCRIBE_TEXT, WEFT_DESCRIBE_DOT),
                            a.output(weft_string_release)));
}

TEST_CASE_FIXTURE(Table, "arguments: decoders") {
  const Data token(WEFT_I64, {1, 1});
  TRY(weft_session_tie_cache(a.decoder(false)));
  TRY(weft_session_reserve(a.decoder(), a.tensors({a.tensor(token), nullptr, nullptr}), a.exact(3),
                           a.int64(8)));
  TRY(weft_session_cache_length(a.decoder(), a.place<int64_t>()));
  TRY(weft_session_truncate_cache(a.decoder(), a.int64(1)));
  TRY(weft_session_copy_state(a.decoder(), a.decoder()));
  TRY_REFUSED(weft_session_tie_cache(a.session()));
  TRY_REFUSED(weft_session_copy_state(a.decoder(), a.session()));
}

TEST_CASE_FIXTURE(Table, "arguments: variables and saving") {
  const WorkingFolder folder;
  TRY(weft_variables_create(a.context(), a.int64(1), a.output(weft_variables_release)));
  TRY_VOID(weft_variables_release(weft_variables_retain(a.variables())));
  TRY(weft_variables_add(a.variables(), a.text("v"), a.tensor(pair), a.int32(1)));
  TRY(weft_variables_set_trainable(a.variables(), a.text("*"), a.int32(1)));
  TRY(weft_variables_get(a.variables(), a.text("w"), a.new_tensor()));
  TRY(weft_variables_set(a.variables(), a.text("w"), a.tensor(pair)));
  TRY_GETTER(weft_variables_count(a.variables()));
  TRY(weft_variables_get_info(a.variables(), a.index(1, 2), a.info<weft_variable_info>()));
  TRY(weft_variables_save(a.variables(), a.text("checkpoint")));
  TRY(weft_variables_load(a.variables(), a.text("checkpoint")));
  // The set has the model's one weight already.
  TRY_REFUSED(weft_variables_add_weights(a.variables(), a.model(), a.text("*")));
  TRY(weft_model_save(a.model(), a.text("model")));
}

TEST_CASE_FIXTURE(Table, "arguments: training") {
  const Fields norm_fields{{offsetof(weft_batch_norm_options, reserved)}};
  const Fields optimizer_fields{{offsetof(weft_optimizer_options, optimizer)}};
  TRY(weft_variable(a.scope(), a.variables(), a.text("w")));
  TRY(weft_assign(a.scope(), a.variables(), a.text("w"), a.operand(pair)));
  TRY(weft_parameter(a.scope(), a.variables(), a.text("v"), a.int64s({2, 3}), a.count(2),
                     a.constant(WEFT_INIT_GLOROT, WEFT_INIT_CONSTANT, WEFT_INIT_GLOROT),
                     a.real(1)));
  TRY(weft_model_apply_variables(a.scope(), a.model(), a.variables(), a.tensors({a.operand(pair)}),
                                 a.exact(1), a.scope_tensor(), a.exact(1)));
  TRY(weft_random_like(a.scope(), a.variables(), a.operand(pair),
                       a.constant(WEFT_UNIFORM, WEFT_UNIFORM, WEFT_NORMAL)));
  TRY(weft_dropout(a.scope(), a.variables(), a.operand(pair), a.real(0.5)));
  TRY(weft_batch_norm_layer(a.scope(), a.variables(), a.text("norm"), a.operand(matrix),
                            a.options(weft::batch_norm_options(), norm_fields)));
  TRY(weft_cross_entropy(a.scope(), a.operand(matrix), a.operand({WEFT_I32, {2}})));
  TRY(weft_squared_error(a.scope(), a.operand(pair), a.operand(pair)));
  TRY(weft_stop_gradient(a.scope(), a.operand(pair)));
  TRY(weft_gradients(a.scope(), a.symbolic(pair), a.tensors({a.symbolic(pair)}), a.count(1),
                     a.scope_tensor()));
  TRY(weft_minimize(a.scope(), a.variables(), a.loss(), a.operand(number),
                    a.options(weft::optimizer_options(), optimizer_fields)));
}

struct DeviceTable : TensorTable {
  DeviceTable() : TensorTable("opencl") {}

  void try_interop() {
    const weft::Tensor x = upload(homes.own.context, pair);
    _cl_command_queue* queue = nullptr;
    _cl_mem* memory = nullptr;
    size_t offset = 0;
    weft::check(weft_opencl_context_queue(homes.own.context, &queue));
    weft::check(weft_opencl_tensor_memory(x, &memory, &offset, nullptr));
    TRY(weft_opencl_context_create(a.pointer(queue), context_options(a),
                                   a.output(weft_context_release)));
    TRY(weft_opencl_context_queue(a.context(), a.output<_cl_command_queue>(nullptr)));
    TRY(weft_opencl_tensor_wrap(a.context(), a.dtype(WEFT_F32), a.int64s({2}), a.count(1),
                                a.pointer(memory), a.index(0, 4), a.new_tensor()));
    TRY(weft_opencl_tensor_memory(a.tensor(pair), a.output<_cl_mem>(nullptr), a.place<size_t>(),
                                  a.place<int64_t>(WEFT_MAX_RANK, kOptional)));
    // The context has no cache folder.
    TRY_REFUSED(weft_opencl_tune(a.context(), a.output(weft_string_release, kOptional)));
  }
};

TEST_CASE("arguments: OpenCL") {
  if (backends().back().is_cpu) {
    std::puts("SKIPPED: arguments on OpenCL, because there is no device");
    return;
  }
  DeviceTable table;
  table.try_making();
  table.try_using();
  table.try_interop();
}

TEST_CASE("arguments: one array may hold the inputs and take the outputs") {
  const Homes homes(on("cpu"));
  const weft::Tensor x = upload(homes.own.context, f32({2}, {1, 2}));
  const weft::Tensor want = homes.own.model.run({x})[0];
  weft::Scope scope(homes.own.context);
  weft_tensor* tensor = x;
  REQUIRE(weft_model_apply(scope, homes.own.model, &tensor, 1, &tensor, 1) == 1);
  CHECK_UNARY(scope.keep(tensor) == want);
  tensor = x;
  weft::check(weft_model_run(homes.own.model, &tensor, 1, &tensor, 1));
  CHECK_UNARY(weft::Tensor::adopt(tensor) == want);
}

}  // namespace
}  // namespace weft_test
