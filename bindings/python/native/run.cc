#include "run.h"

#include <atomic>
#include <csignal>
#include <utility>
#include <vector>

#include "arrays.h"

namespace native {
namespace {

// While it lives on the main thread, SIGINT cancels the session before it reaches Python's handler.
class Interruption {
 public:
  explicit Interruption(weft_session* session) {
    if (PyThread_get_thread_ident() != hooks.main_thread || watched != nullptr) return;
    sigaction(SIGINT, nullptr, &previous);
    if ((previous.sa_flags & SA_SIGINFO) != 0 || previous.sa_handler == SIG_DFL ||
        previous.sa_handler == SIG_IGN) {
      return;
    }
    has_come = false;
    watched = session;
    struct sigaction action = previous;
    action.sa_handler = handle;
    is_watching_ = sigaction(SIGINT, &action, nullptr) == 0;
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { end(); }

  // True if the signal came.
  bool end() {
    if (!std::exchange(is_watching_, false)) return false;
    struct sigaction current;
    sigaction(SIGINT, &previous, &current);
    // An op in Python may have set another meanwhile.
    if (current.sa_handler != handle) sigaction(SIGINT, &current, nullptr);
    watched = nullptr;
    while (handlers > 0) {
      // One may still be at work on another thread.
    }
    return has_come;
  }

 private:
  static void handle(int number) {
    ++handlers;
    previous.sa_handler(number);
    has_come = true;
    weft_session_set_cancelled(watched, 1);
    --handlers;
  }

  static inline struct sigaction previous;
  static inline std::atomic<weft_session*> watched;
  static inline std::atomic<bool> has_come;
  static inline std::atomic<int> handlers;
  bool is_watching_ = false;
};

// A cancelled run changes nothing, so it starts again if the signal's handler does not raise.
template <class Run>
void run_interruptibly(Handle& handle, const Run& run) {
  auto* const session = static_cast<weft_session*>(handle.object);
  while (true) {
    Interruption interruption(session);
    weft_error* const error = (WithoutGil(), run(session));
    if (!interruption.end()) return check(error);
    weft_session_set_cancelled(session, handle.is_cancelled ? 1 : 0);
    if (weft_error_code(error) != WEFT_ERROR_CANCELLED || handle.is_cancelled) return check(error);
    weft_error_release(error);
    if (PyErr_CheckSignals() != 0) throw Raised();
  }
}

class TensorList {
 public:
  // Without `convert` they are written to.
  TensorList(weft_context* context, PyObject* list, PyObject* convert) {
    const Py_ssize_t count = PyList_Size(list);
    if (count < 0) throw Raised();
    kept_.resize(static_cast<size_t>(count));
    for (Py_ssize_t i = 0; i < count; ++i) {
      PyObject* const item = PyList_GetItem(list, i);
      auto& [keeper, tensor] = kept_[static_cast<size_t>(i)];
      if (item != Py_None) tensor = borrow_array(context, item, convert == nullptr, keeper);
      if (item != Py_None && !tensor) {
        if (convert == nullptr) {
          raise(PyExc_ValueError, "an output needs a writable numpy array of its dtype");
        }
        const Reference made = own(PyObject_CallFunction(convert, "nO", i, item));
        tensor.reset(weft_tensor_retain(object_of<weft_tensor>(made.get())));
      }
      pointers_.push_back(tensor.get());
    }
  }

  weft_tensor* const* data() const { return pointers_.data(); }
  size_t size() const { return pointers_.size(); }

 private:
  std::vector<std::pair<Reference, Owned<weft_tensor>>> kept_;
  std::vector<weft_tensor*> pointers_;
};

}  // namespace

Reference run(Arguments arguments) {
  Handle& handle = handle_of(arguments[0], release<weft_session>);
  const Turn turn(handle);
  const TensorList inputs(object_of<weft_context>(arguments[1]), arguments[2], arguments[3]);
  const Py_ssize_t count = PyTuple_Size(arguments[4]);
  std::vector<size_t> wanted;
  for (Py_ssize_t i = 0; i < count; ++i)
    wanted.push_back(PyLong_AsSize_t(PyTuple_GetItem(arguments[4], i)));
  if (PyErr_Occurred() != nullptr) throw Raised();

  std::vector<weft_tensor*> made(wanted.size());
  std::vector<Owned<weft_tensor>> outputs(wanted.size());
  run_interruptibly(handle, [&](weft_session* session) {
    return weft_session_run_selected(session, inputs.data(), inputs.size(), wanted.data(),
                                     made.data(), made.size());
  });
  for (size_t i = 0; i < made.size(); ++i) outputs[i].reset(made[i]);
  Reference arrays = own(PyList_New(count));
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyList_SetItem(arrays.get(), i,
                   array_of(std::move(outputs[static_cast<size_t>(i)]), true).release());
  }
  return arrays;
}

Reference run_into(Arguments arguments) {
  Handle& handle = handle_of(arguments[0], release<weft_session>);
  const Turn turn(handle);
  weft_context* const context = object_of<weft_context>(arguments[1]);
  const TensorList inputs(context, arguments[2], arguments[3]);
  const TensorList outputs(context, arguments[4], nullptr);
  run_interruptibly(handle, [&](weft_session* session) {
    return weft_session_run_into(session, inputs.data(), inputs.size(), outputs.data(),
                                 outputs.size());
  });
  return share(Py_None);
}

Reference set_cancelled(Arguments arguments) {
  Handle& handle = handle_of(arguments[0], release<weft_session>);
  handle.is_cancelled = arguments[1] == Py_True;
  weft_session_set_cancelled(static_cast<weft_session*>(handle.object),
                             handle.is_cancelled ? 1 : 0);
  return share(Py_None);
}

}  // namespace native
