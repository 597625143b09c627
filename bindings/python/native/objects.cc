#include "objects.h"

#include <utility>

namespace native {
namespace {

PyTypeObject* handle_type = nullptr;

void free_handle(PyObject* self) {
  const auto* handle = reinterpret_cast<Handle*>(self);
  handle->release(handle->object);
  PyObject_Free(self);
  Py_DECREF(handle_type);
}

void set_exception(PyObject* exception) {
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception)), exception);
}

}  // namespace

Reference own(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Reference(object);
}

Reference share(PyObject* object) { return Reference(Py_NewRef(object)); }

void raise(PyObject* type, const char* message) {
  PyErr_SetString(type, message);
  throw Raised();
}

void check(weft_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<weft_error, decltype(&weft_error_release)> held(error, weft_error_release);
  const Reference exception = own(PyObject_CallFunction(
      hooks.make_error, "iy", weft_error_code(error), weft_error_message(error)));
  set_exception(exception.get());
  throw Raised();
}

void drop_keeper(void* keeper) {
  with_gil([&] { Py_DECREF(static_cast<PyObject*>(keeper)); });
}

PyObject* take_exception() {
  PyObject* type = nullptr;
  PyObject* exception = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &exception, &traceback);
  PyErr_NormalizeException(&type, &exception, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(exception, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return exception;
}

bool is_exit(PyObject* exception) {
  return PyErr_GivenExceptionMatches(exception, PyExc_Exception) == 0;
}

PyObject* pass_on_callback_exception(PyObject* result) {
  Reference raised(std::exchange(callback_exception, nullptr));
  if (!raised) return result;
  if (is_exit(raised.get())) {
    Py_XDECREF(result);
    set_exception(raised.get());
    return nullptr;
  }
  if (result == nullptr) {
    const Reference error(take_exception());
    PyException_SetCause(error.get(), raised.release());
    set_exception(error.get());
  }
  return result;
}

void add_handle_type() {
  static PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(free_handle)}, {}};
  static PyType_Spec spec = {"weft._native.Handle", sizeof(Handle), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  handle_type = reinterpret_cast<PyTypeObject*>(own(PyType_FromSpec(&spec)).release());
}

bool is_handle(PyObject* object) { return Py_TYPE(object) == handle_type; }

Handle& handle_of(PyObject* object, void (*release)(void*)) {
  auto* handle = reinterpret_cast<Handle*>(object);
  if (!is_handle(object) || handle->release != release) {
    raise(PyExc_TypeError, "an argument is not the kind of weft object that is needed");
  }
  return *handle;
}

Reference new_handle(void* object, void (*release)(void*)) {
  Reference made = own(PyType_GenericAlloc(handle_type, 0));
  auto* handle = reinterpret_cast<Handle*>(made.get());
  handle->object = object;
  handle->release = release;
  return made;
}

Turn::Turn(Handle& handle) : handle_(handle) {
  if (handle.is_busy) {
    raise(PyExc_RuntimeError, "a session or a recording is in use by another thread");
  }
  handle.is_busy = true;
}

}  // namespace native
