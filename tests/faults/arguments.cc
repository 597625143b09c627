#include "tests/faults/arguments.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tests/api/tiny_decoder.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

const Data& two_floats() {
  static const Data data = f32({2}, {1, 2});
  return data;
}

weft::Variables variables_with_w(const weft::Context& context) {
  weft::Variables variables(context, 1);
  variables.add("w", upload(context, two_floats()));
  return variables;
}

// An output parameter holds its address until the call writes there.
char untouched;

}  // namespace

std::string model_file() {
  Graph graph = Graph().input("x", WEFT_F32, Shape{2}).constant("w", two_floats());
  return graph.node("Add", {"x", "w"}, {"y"}).output("y", WEFT_F32, Shape{2}).model();
}

Home::Home(weft_context_options options) {
  options.memory_limit_bytes = 1 << 20;
  context = weft::Context::create(options);
  const weft::Tensor sample = weft::Tensor::create(context, WEFT_F32, {2, 2, 1});
  batch = weft::Batch(context, {sample, sample});
  const std::string file = model_file();
  model = weft::Model::load_memory(context, file.data(), file.size());
  const std::string decoder_file = tiny_decoder();
  decoder = weft::Model::load_memory(context, decoder_file.data(), decoder_file.size());
}

Arguments::Arguments(const Homes& homes, bool records, const Variant* chosen, size_t index)
    : homes_(homes),
      records_(records),
      chosen_(chosen),
      chosen_index_(index),
      own_scope_(homes.own.context),
      stale_(own_scope_.input("stale", WEFT_F32, {2})) {
  own_scope_.reset();
}

Arguments::~Arguments() {
  for (const Output& output : outputs_) {
    if (*output.slot != nullptr && *output.slot != &untouched) output.release(*output.slot);
  }
}

bool Arguments::varies(Kind kind, const char* what, int64_t value, bool is_size) {
  if (chosen_ != nullptr) return variant_count_++ == chosen_index_;
  variants_.push_back({kind, std::string(what) + " " + std::to_string(value), is_size});
  return false;
}

bool Arguments::is_null(Need need) {
  return varies(need == Need::kRequired ? Kind::kNull : Kind::kOdd, "a pointer is");
}

// ---- Handles

const Home* Arguments::home_of_handle(Need need) {
  ++handle_count_;
  if (is_null(need)) return nullptr;
  return varies(Kind::kForeign, "of another context: handle", handle_count_) ? &homes_.foreign
                                                                             : &homes_.own;
}

weft_context* Arguments::context() {
  const Home* home = home_of_handle();
  return home != nullptr ? home->context.get() : nullptr;
}

weft_model* Arguments::model() {
  const Home* home = home_of_handle();
  return home != nullptr ? home->model.get() : nullptr;
}

weft_batch* Arguments::batch() {
  const Home* home = home_of_handle();
  return home != nullptr ? home->batch.get() : nullptr;
}

weft_scope* Arguments::scope() {
  const Home* home = home_of_handle();
  if (home == nullptr) return nullptr;
  if (home == &homes_.own) return given_scope_ = own_scope_;
  other_scope_ = weft::Scope(home->context);
  return given_scope_ = other_scope_;
}

weft_session* Arguments::session() {
  const Home* home = home_of_handle();
  if (home == nullptr) return nullptr;
  weft::Session& session = sessions_.emplace_back(home->model);
  session.run({upload(home->context, two_floats())});
  return session;
}

weft_session* Arguments::decoder(bool is_tied) {
  const Home* home = home_of_handle();
  if (home == nullptr) return nullptr;
  weft::Session& session = sessions_.emplace_back(home->decoder);
  if (is_tied) {
    session.tie_cache();
    session.run({upload(home->context, Data(WEFT_I64, {1, 2})), {}, {}});
  }
  return session;
}

weft_variables* Arguments::own_variables() {
  if (own_variables_.get() == nullptr) own_variables_ = variables_with_w(homes_.own.context);
  return own_variables_;
}

weft_variables* Arguments::variables() {
  const Home* home = home_of_handle();
  if (home == nullptr) return nullptr;
  if (home == &homes_.own) return own_variables();
  foreign_variables_ = variables_with_w(home->context);
  return foreign_variables_;
}

bool Arguments::is_stale() {
  return varies(Kind::kStale, "from before a reset: handle", handle_count_);
}

weft_tensor* Arguments::keep(weft::Tensor tensor) {
  return tensors_.emplace_back(std::move(tensor));
}

weft_tensor* Arguments::input(weft::Scope& scope, const Data& data) {
  if (&scope == &own_scope_) inputs_.push_back(data);
  return keep(scope.input(std::to_string(tensors_.size()), data.dtype, data.shape));
}

weft_tensor* Arguments::any_tensor(const Data& data, Need need, bool is_symbolic) {
  const Home* home = home_of_handle(need);
  if (home == nullptr) return nullptr;
  if (home != &homes_.own) return keep(upload(home->context, data));
  if (varies(Kind::kWrong, "symbolic in another scope: handle", handle_count_)) {
    other_scope_ = weft::Scope(home->context);
    return input(other_scope_, data);
  }
  Shape emptied = data.shape;
  if (!emptied.empty()) emptied.back() = 0;
  const std::pair<weft_dtype, Shape> others[] = {
      {data.dtype, {}},        {data.dtype, emptied},      {data.dtype, Shape(WEFT_MAX_RANK, 1)},
      {data.dtype, {3, 1, 5}}, {data.dtype, {0, 1 << 30}}, {WEFT_BOOL, data.shape},
      {WEFT_I64, data.shape},  {WEFT_F16, data.shape}};
  Data chosen = data;
  for (const auto& other : others) {
    if (varies(Kind::kOdd, "other tensor", &other - others)) chosen = {other.first, other.second};
  }
  return is_symbolic ? input(own_scope_, chosen) : keep(upload(home->context, chosen));
}

weft_tensor* Arguments::tensor(const Data& data, Need need) {
  if (varies(Kind::kWrong, "symbolic: handle", handle_count_)) return input(own_scope_, data);
  return any_tensor(data, need, false);
}

weft_tensor* Arguments::writable(const Data& data) {
  if (varies(Kind::kWrong, "read-only: handle", handle_count_)) {
    return weft_test::constant(own_scope_, data);
  }
  return tensor(data);
}

weft_tensor* Arguments::operand(const Data& data, Need need) {
  has_operands_ = true;
  if (is_stale()) return stale_;
  return any_tensor(data, need, records_);
}

weft_tensor* Arguments::symbolic(const Data& data) {
  if (is_stale()) return stale_;
  if (varies(Kind::kWrong, "with data: handle", handle_count_)) {
    return keep(upload(homes_.own.context, data));
  }
  return any_tensor(data, Need::kRequired, true);
}

weft_tensor* Arguments::loss() {
  if (is_stale()) return stale_;
  if (varies(Kind::kOdd, "a loss without variables")) return input(own_scope_, f32({}, {1}));
  if (is_null(Need::kRequired)) return nullptr;
  const weft_tensor* w = weft_variable(own_scope_, own_variables(), "w");
  return weft_reduce(own_scope_, WEFT_REDUCE_SUM, w, nullptr, 0, 0);
}

// ---- Numbers and text

size_t Arguments::size(size_t valid, Kind near, bool is_in_bytes) {
  for (const size_t other : {size_t{0}, valid - 1, valid + 1}) {
    if (other != valid && varies(near, "a size is", static_cast<int64_t>(other), true))
      return other;
  }
  // A negative number, one that is negative as a ptrdiff_t, and one whose bytes wrap round.
  const size_t wraps = is_in_bytes ? SIZE_MAX - valid : SIZE_MAX / sizeof(void*) + 1 + valid;
  for (const size_t huge : {SIZE_MAX, SIZE_MAX / 2 + 1 + valid, wraps}) {
    if (varies(Kind::kWrong, "a size is", static_cast<int64_t>(huge), true)) return huge;
  }
  return valid;
}

size_t Arguments::count(size_t valid) { return size(valid, Kind::kOdd, false); }
size_t Arguments::exact(size_t valid) { return size(valid, Kind::kWrong, false); }
size_t Arguments::room(size_t valid) { return size(valid, Kind::kOdd, true); }

size_t Arguments::index(size_t valid, size_t end) {
  for (const size_t other : {end, SIZE_MAX / 2 + 1 + valid, SIZE_MAX}) {
    if (varies(Kind::kOutOfRange, "an index is", static_cast<int64_t>(other))) return other;
  }
  return valid;
}

int32_t Arguments::constant(int32_t valid, int32_t first, int32_t last) {
  for (int32_t other = first; other <= last; ++other) {
    if (varies(Kind::kOdd, "a constant is", other)) return other;
  }
  // Some would be valid again once cut to a narrower type.
  for (const int32_t other :
       {first - 1, last + 1, valid + 256, valid - 65536, INT32_MIN, INT32_MAX}) {
    if (varies(Kind::kOutOfRange, "a constant is", other)) return other;
  }
  return valid;
}

int32_t Arguments::int32(int32_t valid) {
  for (const int32_t other : {INT32_MIN, -1, 0, WEFT_MAX_RANK, 64, INT32_MAX}) {
    if (varies(Kind::kOdd, "an int32 is", other)) return other;
  }
  return valid;
}

int64_t Arguments::int64(int64_t valid) {
  constexpr int64_t kOthers[] = {INT64_MIN,        INT64_MIN + 1,    -3,       -2, -1, 0, INT32_MAX,
                                 int64_t{1} << 32, int64_t{1} << 62, INT64_MAX};
  for (const int64_t other : kOthers) {
    if (varies(Kind::kOdd, "an int64 is", other)) return other;
  }
  return valid;
}

float Arguments::real(float valid) {
  constexpr float kOthers[] = {NAN, INFINITY, -INFINITY, FLT_MAX, FLT_TRUE_MIN, 0, -1};
  for (const float& other : kOthers) {
    if (varies(Kind::kOdd, "other float", &other - kOthers)) return other;
  }
  return valid;
}

const char* Arguments::text(const std::string& valid, Need need) {
  const std::string others[] = {"", std::string(5000, 'W'), "\xff\x1b%s%n", valid + valid};
  const std::string* chosen = &valid;
  for (const std::string& other : others) {
    if (varies(Kind::kOdd, "other text", &other - others)) chosen = &other;
  }
  return static_cast<const char*>(bytes(*chosen + '\0', need));
}

// ---- Memory

void* Arguments::guarded_copy(const void* data, size_t size) {
  const size_t copies = chosen_ != nullptr && chosen_->is_size ? 2 : 1;
  std::byte* memory = memory_.emplace_back(copies * size).data();
  for (size_t i = 0; i < copies; ++i) std::memcpy(memory + i * size, data, size);
  return memory;
}

void* Arguments::bytes(const std::string& contents, Need need) {
  return is_null(need) ? nullptr : guarded_copy(contents.data(), contents.size());
}

template <class T>
const T* Arguments::array(const std::vector<T>& items, Need need) {
  if (is_null(need)) return nullptr;
  return static_cast<const T*>(guarded_copy(items.data(), items.size() * sizeof(T[1])));
}

const int32_t* Arguments::int32s(std::vector<int32_t> valid, Need need) {
  for (int32_t& item : valid) item = int32(item);
  return array(valid, need);
}

const int64_t* Arguments::int64s(std::vector<int64_t> valid, Need need) {
  for (int64_t& item : valid) item = int64(item);
  return array(valid, need);
}

const float* Arguments::reals(std::vector<float> valid) {
  for (float& item : valid) item = real(item);
  return array(valid, Need::kRequired);
}

const char* const* Arguments::texts(const std::vector<const char*>& valid, Need need) {
  return array(valid, need);
}

weft_tensor* const* Arguments::tensors(const std::vector<weft_tensor*>& valid) {
  return array(valid, Need::kRequired);
}

void* Arguments::sized_struct(const void* valid, size_t size, const Fields* fields) {
  if (is_null(fields != nullptr ? Need::kOptional : Need::kRequired)) return nullptr;
  auto* words = static_cast<uint32_t*>(guarded_copy(valid, size));
  for (const uint32_t other : {0U, 3U, words[0] - 1, words[0] + 1, 1U << 20, UINT32_MAX}) {
    if (varies(Kind::kWrong, "struct_size is", other)) words[0] = other;
  }
  for (size_t offset = 4; fields != nullptr && offset < size; offset += 4) {
    if ((offset >= fields->first_pointer && offset < fields->after_pointers) ||
        (offset >= fields->last_pointers && offset < fields->after_last_pointers)) {
      const bool cuts_pointer = offset % sizeof(void*) != 0;
      if (cuts_pointer && varies(Kind::kWrong, "struct_size is", static_cast<int64_t>(offset))) {
        words[0] = static_cast<uint32_t>(offset);
      }
      continue;
    }
    const Kind kind = std::ranges::count(fields->constants, offset) > 0 ? Kind::kWrong : Kind::kOdd;
    const auto position = static_cast<int64_t>(offset);
    uint32_t& word = words[offset / 4];
    // Extreme as integers, as their halves, and as floats.
    for (const uint32_t other : {0x80000000U, 0xffffffffU, 0x7fffffffU, 0x7f800000U, word + 256}) {
      if (varies(kind, "extreme: the option at", position)) word = other;
    }
    for (const uint32_t other : {0U, 1U, 2U}) {
      if (varies(Kind::kOdd, "small: the option at", position)) word = other;
    }
    const int64_t largest = INT64_MAX;
    if (offset % 8 == 0 && varies(kind, "INT64_MAX: the option at", position)) {
      std::memcpy(&word, &largest, sizeof largest);
    }
  }
  return words;
}

void* Arguments::output_slot(Need need, std::function<void(void*)> release) {
  if (is_null(need)) return nullptr;
  const void* const contents = &untouched;
  auto* slot =
      static_cast<void**>(guarded_copy(static_cast<const void*>(&contents), sizeof contents));
  outputs_.push_back({slot, std::move(release)});
  return static_cast<void*>(slot);
}

// ---- Outcomes

Arguments::Outcome Arguments::outcome(weft_error* error) {
  Outcome result{error == nullptr, weft_error_code(error), weft_error_message(error)};
  weft_error_release(error);
  return result;
}

Arguments::Outcome Arguments::outcome(int succeeded) {
  if (given_scope_ == nullptr) return {succeeded != 0};
  const Outcome result = outcome(weft_scope_error(given_scope_));
  if (result.succeeded == (succeeded != 0)) return result;
  return {false, WEFT_ERROR_INTERNAL, "the result and the scope's error disagree"};
}

// An op that was accepted must also bear being compiled and run.
Arguments::Outcome Arguments::outcome(weft_tensor* result) {
  Outcome called = outcome(result != nullptr ? 1 : 0);
  if (!called.succeeded) return called;
  const Outcome evaluated = outcome(evaluate(result));
  if (!evaluated.succeeded) called = {true, evaluated.code, evaluated.message};
  return called;
}

weft_error* Arguments::evaluate(weft_tensor* result) {
  uint64_t hash = 0;
  if (weft_tensor_is_symbolic(result) == 0) return weft_tensor_hash(result, &hash);
  weft::Model model;
  weft_error* error = weft_model_compile(given_scope_, &result, nullptr, 1, nullptr, model.put());
  if (error != nullptr || model.input_count() != inputs_.size()) return error;
  std::vector<weft_tensor*> in;
  for (const Data& data : inputs_) in.push_back(keep(upload(homes_.own.context, data)));
  weft::Tensor y;
  return weft_model_run(model, in.data(), in.size(), y.put(), 1);
}

std::string Arguments::fault_in(const Outcome& outcome, bool is_getter) const {
  // The bare text is that of an allocation which no limit has stopped.
  if (outcome.code == WEFT_ERROR_INTERNAL || outcome.message == "out of memory") return "bad error";
  const bool is_size = chosen_ != nullptr && chosen_->is_size;
  for (const Output& output : outputs_) {
    if (!outcome.succeeded && !is_size && *output.slot != nullptr) return "an output is not NULL";
  }
  Kind kind = chosen_ != nullptr ? chosen_->kind : Kind::kOdd;
  if (kind == Kind::kForeign && (handle_count_ == 1 || allows_foreign_)) kind = Kind::kOdd;
  if (kind == Kind::kOdd || (is_getter && kind == Kind::kWrong)) return "";
  if (outcome.succeeded) return "it is accepted";
  if (outcome.code == WEFT_OK) return "";
  if (outcome.code != WEFT_ERROR_INVALID_ARGUMENT && outcome.code != WEFT_ERROR_LIMIT) {
    return "the code is " + std::to_string(outcome.code);
  }
  const std::string word = kind == Kind::kNull ? "NULL" : (kind == Kind::kStale ? "reset" : "");
  return outcome.message.find(word) == std::string::npos ? "the message lacks " + word : "";
}

int try_variants(const Homes& homes, const char* text, CallKind kind,
                 const std::function<Arguments::Outcome(Arguments&)>& call) {
  int calls = 0;
  for (const bool records : {false, true}) {
    INFO(std::string(text), records ? std::string(", recorded") : std::string());
    Arguments valid(homes, records);
    const Arguments::Outcome first = call(valid);
    const bool works = first.succeeded && first.code == WEFT_OK;
    CHECK_MESSAGE(works == (kind != CallKind::kRefused), first.message);
    for (size_t index = 0; index < valid.variants().size(); ++index, ++calls) {
      const Variant& variant = valid.variants()[index];
      INFO("variant ", index, ": ", variant.text);
      Arguments arguments(homes, records, &variant, index);
      const Arguments::Outcome outcome = call(arguments);
      const std::string fault =
          kind == CallKind::kVoid ? "" : arguments.fault_in(outcome, kind == CallKind::kGetter);
      if (!fault.empty()) FAIL_CHECK(fault, ": ", outcome.message);
    }
    if (!valid.has_operands()) break;
  }
  return calls;
}

}  // namespace weft_test
