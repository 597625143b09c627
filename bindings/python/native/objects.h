// What the module's parts share: references, errors, and the Python objects that hold weft's.
#pragma once

#include <Python.h>
#include <unistd.h>
#include <weft/dlpack.h>
#include <weft/train.h>

#include <memory>
#include <new>
#include <type_traits>

namespace native {

// Thrown once Python's error has been set.
struct Raised {};

struct Dereference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Dereference>;

// Takes what a function of Python's API gave.
Reference own(PyObject* object);
Reference share(PyObject* object);
[[noreturn]] void raise(PyObject* type, const char* message);
// Raises the error unless it is null, and releases it.
void check(weft_error* error);

// What the package's Python code lends the module.
struct Hooks {
  PyObject* make_error = nullptr;  // of a status and a message
  PyObject* to_status = nullptr;   // the reverse
  PyObject* as_array = nullptr;
  PyObject* widen_bf16 = nullptr;  // from the bits, which numpy has no dtype for
  unsigned long main_thread = 0;
};
inline Hooks hooks;

// While the interpreter ends, it makes any other thread that wants the GIL exit. That would unwind
// through weft's frames and abort the process, so the thread sleeps instead.
template <class Body>
auto or_sleep(const Body& body) {
  try {
    return body();
  } catch (...) {
    while (true) pause();
  }
}

// From any thread, and perhaps after the interpreter has ended. Then it does nothing.
template <class Body>
void with_gil(const Body& body) {
  if (Py_IsInitialized() == 0) return;
  or_sleep([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    body();
    PyGILState_Release(state);
  });
}

// The release function for a reference that weft holds.
void drop_keeper(void* keeper);

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    or_sleep([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Clears Python's error, and gives it as a new reference.
PyObject* take_exception();
// KeyboardInterrupt, SystemExit and their like.
bool is_exit(PyObject* exception);
// What an op in Python last raised during this thread's call of the module, or null.
inline thread_local PyObject* callback_exception = nullptr;
// Ends such a call. An exit replaces its result; anything else is the cause of its error, if any.
PyObject* pass_on_callback_exception(PyObject* result);

using Arguments = PyObject* const*;

// A function of the module, with this many arguments.
template <Reference (*kFunction)(Arguments), Py_ssize_t kCount>
PyObject* entry(PyObject* /*module*/, Arguments arguments, Py_ssize_t count) {
  PyObject* result = nullptr;
  try {
    if (count != kCount) raise(PyExc_TypeError, "wrong number of arguments");
    result = kFunction(arguments).release();
  } catch (const Raised&) {
    result = nullptr;
  } catch (const std::bad_alloc&) {
    result = PyErr_NoMemory();
  }
  return pass_on_callback_exception(result);
}

// ---- Handles ----

template <class T>
inline constexpr void (*kRelease)(T*) = nullptr;
// clang-format off
template <> inline constexpr auto kRelease<weft_batch> = weft_batch_release;
template <> inline constexpr auto kRelease<weft_context> = weft_context_release;
template <> inline constexpr auto kRelease<weft_model> = weft_model_release;
template <> inline constexpr auto kRelease<weft_scope> = weft_scope_release;
template <> inline constexpr auto kRelease<weft_session> = weft_session_release;
template <> inline constexpr auto kRelease<weft_tensor> = weft_tensor_release;
template <> inline constexpr auto kRelease<weft_variables> = weft_variables_release;
// clang-format on

template <class T>
concept Object = std::is_same_v<T, weft_batch> || std::is_same_v<T, weft_context> ||
                 std::is_same_v<T, weft_model> || std::is_same_v<T, weft_scope> ||
                 std::is_same_v<T, weft_session> || std::is_same_v<T, weft_tensor> ||
                 std::is_same_v<T, weft_variables>;

template <Object T>
void release(void* object) {
  kRelease<T>(static_cast<T*>(object));
}

template <Object T>
struct Releaser {
  void operator()(T* object) const { kRelease<T>(object); }
};
template <Object T>
using Owned = std::unique_ptr<T, Releaser<T>>;

struct Handle {
  PyObject base;
  void* object;
  void (*release)(void*);  // which also tells its type
  bool is_busy;            // a scope or a session is in a call
  bool is_cancelled;       // of a session, by its user
};

void add_handle_type();
bool is_handle(PyObject* object);
Handle& handle_of(PyObject* object, void (*release)(void*));
Reference new_handle(void* object, void (*release)(void*));

template <Object T>
T* object_of(PyObject* handle) {
  return handle == Py_None ? nullptr : static_cast<T*>(handle_of(handle, release<T>).object);
}

template <Object T>
Reference handle_for(Owned<T> object) {
  if (!object) return share(Py_None);
  Reference handle = new_handle(object.get(), release<T>);
  static_cast<void>(object.release());
  return handle;
}

// A scope or a session belongs to one thread at a time.
class Turn {
 public:
  explicit Turn(Handle& handle);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { handle_.is_busy = false; }

 private:
  Handle& handle_;
};

}  // namespace native
