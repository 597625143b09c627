// Makes a valid call of a C function, and then the same call with one thing wrong at a time.
//
// The call takes each argument from a method of Arguments, which knows the ways in which one of its
// kind can be wrong or odd. A wrong one must be refused; an odd one may be, and must do no harm.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "tests/api/fixture.h"
#include "tests/support/guarded_memory.h"

namespace weft_test {

// A context, with what no call can change.
struct Home {
  explicit Home(weft_context_options options);

  weft::Context context;
  weft::Model model;    // y = x + w for f32[2], loaded from model_file()
  weft::Model decoder;  // tiny_decoder()
  weft::Batch batch;    // two samples of f32[2,2,1]
};
std::string model_file();

// A call's handles come from `own`.
struct Homes {
  explicit Homes(const weft_context_options& options) : own(options), foreign(options) {}

  Home own;
  Home foreign;
};

enum class Need { kRequired, kOptional };

struct Variant {
  enum class Kind {
    kOdd,
    kWrong,
    kNull,        // wrong, and the message says NULL
    kStale,       // wrong, and the message says reset
    kOutOfRange,  // wrong even for a getter
    kForeign,     // wrong beside any other handle
  };
  Kind kind = Kind::kOdd;
  std::string text;
  bool is_size = false;  // then arrays have room for twice as much
};

// The words of an option struct, by offset.
struct Fields {
  std::vector<size_t> constants;  // and reserved ones
  size_t first_pointer = 0;       // from here up to `after_pointers` nothing is changed
  size_t after_pointers = 0;
  size_t last_pointers = SIZE_MAX;  // nor from here up to `after_last_pointers`
  size_t after_last_pointers = SIZE_MAX;
};

class Arguments {
 public:
  // Without `chosen` every argument is valid, and variants() lists the choices.
  Arguments(const Homes& homes, bool records, const Variant* chosen = nullptr, size_t index = 0);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  weft_context* context();
  weft_scope* scope();
  weft_model* model();
  weft_session* session();                     // that has run
  weft_session* decoder(bool is_tied = true);  // then its cache holds two positions
  weft_batch* batch();
  weft_variables* variables();  // with w, of f32[2]
  // One that must hold data; one that must be writable too; one for an op, which is tried both with
  // data and as a symbolic one; and one that must be symbolic.
  weft_tensor* tensor(const Data& data, Need need = Need::kRequired);
  weft_tensor* writable(const Data& data);
  weft_tensor* operand(const Data& data, Need need = Need::kRequired);
  weft_tensor* symbolic(const Data& data);
  weft_tensor* loss();  // of w

  size_t count(size_t valid);  // of an array whose length is free
  size_t exact(size_t valid);
  size_t room(size_t valid);  // in bytes
  size_t index(size_t valid, size_t end);
  int32_t constant(int32_t valid, int32_t first, int32_t last);
  int32_t dtype(weft_dtype valid) { return constant(valid, WEFT_F32, WEFT_BOOL); }
  int32_t axis(int32_t valid, int32_t rank) { return constant(valid, -rank, rank - 1); }
  int32_t int32(int32_t valid);
  int64_t int64(int64_t valid);
  float real(float valid);
  const char* text(const std::string& valid, Need need = Need::kRequired);

  template <class Pointer>
  Pointer pointer(Pointer valid, Need need = Need::kRequired) {
    return is_null(need) ? nullptr : valid;
  }
  // All of these end at a page that may not be touched.
  void* bytes(const std::string& contents, Need need = Need::kRequired);
  template <class T>
  T* place(size_t count = 1, Need need = Need::kRequired) {
    return static_cast<T*>(bytes(std::string(count * sizeof(T[1]), '\0'), need));
  }
  const int32_t* int32s(std::vector<int32_t> valid, Need need = Need::kRequired);
  const int64_t* int64s(std::vector<int64_t> valid, Need need = Need::kRequired);
  const float* reals(std::vector<float> valid);
  const char* const* texts(const std::vector<const char*>& valid, Need need = Need::kRequired);
  weft_tensor* const* tensors(const std::vector<weft_tensor*>& valid);
  template <class Options>
  const Options* options(const Options& valid, const Fields& fields) {
    return static_cast<Options*>(sized_struct(&valid, sizeof valid, &fields));
  }
  template <class Info>
  Info* info() {
    const Info valid{sizeof valid};
    return static_cast<Info*>(sized_struct(&valid, sizeof valid, nullptr));
  }

  // An output parameter, which a failure must clear. A success is undone by `release`.
  template <class Handle>
  Handle** output(void (*release)(Handle*), Need need = Need::kRequired) {
    return static_cast<Handle**>(output_slot(need, [release](void* handle) {
      if (release != nullptr) release(static_cast<Handle*>(handle));
    }));
  }
  weft_tensor** new_tensor() { return output(weft_tensor_release); }
  weft_tensor** scope_tensor() { return output<weft_tensor>(nullptr); }

  struct Outcome {
    bool succeeded = false;
    weft_status code = WEFT_OK;  // also where a function cannot tell why it failed
    std::string message;
  };
  // For a function that gives an error, an op, and another function on a scope.
  Outcome outcome(weft_error* error);
  Outcome outcome(weft_tensor* result);
  Outcome outcome(int succeeded);

  // What is amiss with the outcome of the chosen variant; empty if nothing is.
  std::string fault_in(const Outcome& outcome, bool is_getter) const;
  const std::vector<Variant>& variants() const { return variants_; }
  bool has_operands() const { return has_operands_; }
  // For a function that takes handles of any contexts.
  void allow_foreign() { allows_foreign_ = true; }

 private:
  using Kind = Variant::Kind;
  struct Output {
    void** slot;
    std::function<void(void*)> release;
  };

  bool varies(Kind kind, const char* what, int64_t value = 0, bool is_size = false);
  bool is_null(Need need);
  bool is_stale();
  const Home* home_of_handle(Need need = Need::kRequired);
  size_t size(size_t valid, Kind near, bool is_in_bytes);
  weft_tensor* any_tensor(const Data& data, Need need, bool is_symbolic);
  weft_tensor* keep(weft::Tensor tensor);
  weft_tensor* input(weft::Scope& scope, const Data& data);
  weft_variables* own_variables();
  void* guarded_copy(const void* data, size_t size);
  template <class T>
  const T* array(const std::vector<T>& items, Need need);
  void* sized_struct(const void* valid, size_t size, const Fields* fields);
  void* output_slot(Need need, std::function<void(void*)> release);
  weft_error* evaluate(weft_tensor* result);

  const Homes& homes_;
  const bool records_;
  const Variant* const chosen_;
  const size_t chosen_index_;
  size_t variant_count_ = 0;
  std::vector<Variant> variants_;
  int handle_count_ = 0;
  bool has_operands_ = false;
  bool allows_foreign_ = false;

  std::deque<GuardedMemory> memory_;
  std::vector<Output> outputs_;
  std::vector<weft::Tensor> tensors_;
  std::vector<Data> inputs_;  // of own_scope_
  weft::Scope own_scope_;
  weft::Tensor stale_;
  weft::Scope other_scope_;
  weft_scope* given_scope_ = nullptr;
  std::vector<weft::Session> sessions_;
  weft::Variables own_variables_;
  weft::Variables foreign_variables_;
};

enum class CallKind {
  kFallible,
  kRefused,  // even with its valid arguments
  kGetter,   // it gives 0 for NULL
  kVoid,
};

// Gives the number of calls that it has made.
int try_variants(const Homes& homes, const char* text, CallKind kind,
                 const std::function<Arguments::Outcome(Arguments&)>& call);

}  // namespace weft_test
