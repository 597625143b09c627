#include "custom_ops.h"

#include <cstdio>
#include <span>

#include "values.h"

namespace native {
namespace {

size_t byte_size(const weft_operand& operand) {
  size_t bytes = weft_dtype_size(operand.dtype);
  for (int axis = 0; axis < operand.rank; ++axis) bytes *= static_cast<size_t>(operand.shape[axis]);
  return bytes;
}

template <class T, class Convert>
Reference list_of(const T* items, size_t count, const Convert& convert) {
  Reference list = own(PyList_New(0));
  for (const T& item : std::span(items, count)) append(list, convert(item));
  return list;
}

template <class T>
Reference plain_list(const void* items, size_t count) {
  return list_of(static_cast<const T*>(items), count, [](T item) { return to_python(item); });
}

Reference operand_list(const void* operands, size_t count, bool with_data) {
  const auto convert = [&](const weft_operand& operand) {
    const Reference shape = plain_list<int64_t>(operand.shape, static_cast<size_t>(operand.rank));
    const auto bytes = static_cast<Py_ssize_t>(with_data ? byte_size(operand) : 0);
    const Reference data =
        own(PyByteArray_FromStringAndSize(static_cast<const char*>(operand.data), bytes));
    return own(Py_BuildValue("iOO", operand.dtype, shape.get(), data.get()));
  };
  return list_of(static_cast<const weft_operand*>(operands), count, convert);
}

Reference values_of(const weft_attribute& attribute) {
  switch (attribute.type) {
    case WEFT_ATTRIBUTE_FLOAT:
    case WEFT_ATTRIBUTE_FLOATS: return plain_list<float>(attribute.values, attribute.count);
    case WEFT_ATTRIBUTE_INT:
    case WEFT_ATTRIBUTE_INTS: return plain_list<int64_t>(attribute.values, attribute.count);
    case WEFT_ATTRIBUTE_TENSOR: return operand_list(attribute.values, attribute.count, true);
    default: return plain_list<const char*>(attribute.values, attribute.count);
  }
}

void ask(PyObject* function, weft_op_call& call, bool with_data) {
  const Reference inputs = operand_list(call.inputs, call.input_count, with_data);
  const Reference outputs = operand_list(call.outputs, call.output_count, false);
  const Reference attributes =
      list_of(call.attributes, call.attribute_count, [](const weft_attribute& each) {
        return own(
            Py_BuildValue("OiO", to_python(each.name).get(), each.type, values_of(each).get()));
      });
  const Reference results = own(or_sleep([&] {
    return PyObject_CallFunctionObjArgs(function, inputs.get(), outputs.get(), attributes.get(),
                                        nullptr);
  }));
  Reader reader;
  for (size_t i = 0; i < call.output_count; ++i) {
    weft_operand given{};
    reader.read(own(PySequence_GetItem(results.get(), static_cast<Py_ssize_t>(i))).get(), given);
    if (!with_data) {
      call.outputs[i] = given;
    } else if (const size_t bytes = byte_size(call.outputs[i]); bytes > 0) {
      std::memcpy(call.outputs[i].data, given.data, bytes);
    }
  }
}

// Turns Python's error into the call's.
weft_status report(weft_op_call& call, bool has_python_caller) {
  PyObject* const exception = take_exception();
  weft_status status = WEFT_ERROR_INTERNAL;
  const char* message = "it raised an exception that cannot be shown";
  PyObject* const pair = PyObject_CallFunctionObjArgs(hooks.to_status, exception, nullptr);
  if (pair == nullptr || PyArg_ParseTuple(pair, "iy", &status, &message) == 0) PyErr_Clear();
  std::snprintf(call.message, sizeof call.message, "%s", message);
  Py_XDECREF(pair);
  Py_XDECREF(has_python_caller ? std::exchange(callback_exception, exception) : exception);
  return status;
}

template <bool kIsCompute>
weft_status answer(void* functions, weft_op_call* call) {
  if (Py_IsInitialized() == 0) return WEFT_ERROR_CANCELLED;
  const bool has_python_caller = PyGILState_GetThisThreadState() != nullptr;
  weft_status status = WEFT_ERROR_CANCELLED;
  with_gil([&] {
    // weft passes over some failures, but Ctrl-C must not be lost.
    if (callback_exception != nullptr && is_exit(callback_exception)) return;
    try {
      ask(PyTuple_GetItem(static_cast<PyObject*>(functions), kIsCompute), *call, kIsCompute);
      status = WEFT_OK;
      return;
    } catch (const std::bad_alloc&) {
      PyErr_NoMemory();
    } catch (const Raised&) {
      // Python's error is set.
    }
    status = report(*call, has_python_caller);
  });
  return status;
}

}  // namespace

Reference register_op(Arguments arguments) {
  Reference functions = own(PyTuple_Pack(2, arguments[3], arguments[4]));
  weft_custom_op op;
  weft_custom_op_init(&op, sizeof op);
  Reader reader;
  reader.read(arguments[1], op.domain);
  reader.read(arguments[2], op.name);
  op.shape = arguments[3] != Py_None ? answer<false> : nullptr;
  op.compute = answer<true>;
  op.user_data = functions.get();
  op.release = drop_keeper;
  check(weft_context_register_op(object_of<weft_context>(arguments[0]), &op));
  static_cast<void>(functions.release());
  return share(Py_None);
}

}  // namespace native
