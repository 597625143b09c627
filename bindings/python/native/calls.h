// Makes a Python function of a C function, from its declaration alone.
//
// It takes the C function's inputs, counts included, and gives its results: none, one or a tuple.
// For `weft_tensor**` it takes how many tensors come back, and gives a list. Errors are raised,
// also those that an op leaves in its scope. The GIL is released meanwhile.
#pragma once

#include <tuple>

#include "values.h"

namespace native {

template <class T>
struct Parameter {
  static constexpr int kArguments = 1;
  void read(Reader& reader, Arguments& next) { reader.read(*next++, value); }
  T get() { return value; }
  void claim(bool /*is_borrowed*/) {}
  void give(const Reference& /*results*/) {}

  T value{};
};

struct Output {
  static constexpr int kArguments = 0;
  void read(Reader& /*reader*/, Arguments& /*next*/) {}
  void claim(bool /*is_borrowed*/) {}
};

// A number, text or a struct.
template <class T>
  requires(!std::is_const_v<T> && !Object<T> && !Object<std::remove_pointer_t<T>>)
struct Parameter<T*> : Output {
  T* get() {
    if constexpr (std::is_class_v<T>) value.struct_size = sizeof value;
    return &value;
  }
  void give(const Reference& results) { append(results, to_python(value)); }

  T value{};
};

// A rectangle.
template <>
struct Parameter<int32_t*> : Output {
  int32_t* get() { return values; }
  void give(const Reference& results) { append(results, to_python(values)); }

  int32_t values[4] = {};
};

template <>
struct Parameter<weft_string**> : Output {
  weft_string** get() { return &text; }
  void give(const Reference& results) {
    const std::unique_ptr<weft_string, decltype(&weft_string_release)> held(text,
                                                                            weft_string_release);
    append(results, to_python(weft_string_data(text)));
  }

  weft_string* text = nullptr;
};

template <Object T>
struct Parameter<T**> : Output {
  T** get() { return &made; }
  void give(const Reference& results) { append(results, handle_for(Owned<T>(made))); }

  T* made = nullptr;
};

template <>
struct Parameter<weft_tensor**> {
  static constexpr int kArguments = 1;
  void read(Reader& reader, Arguments& next) {
    size_t count = 0;
    reader.read(*next++, count);
    made.resize(count);
    owned.resize(count);
  }
  weft_tensor** get() { return made.data(); }
  void claim(bool is_borrowed) {
    for (size_t i = 0; i < made.size(); ++i)
      owned[i].reset(is_borrowed ? weft_tensor_retain(made[i]) : made[i]);
  }
  void give(const Reference& results) {
    const Reference list = own(PyList_New(0));
    for (Owned<weft_tensor>& tensor : owned) append(list, handle_for(std::move(tensor)));
    append(results, list);
  }

  std::vector<weft_tensor*> made;
  std::vector<Owned<weft_tensor>> owned;
};

template <auto kFunction>
struct Call;

template <class Result, class... Types, Result (*kFunction)(Types...)>
struct Call<kFunction> {
  static constexpr int kArguments = (0 + ... + Parameter<Types>::kArguments);
  static constexpr bool kIsOp = (std::is_same_v<Types, weft_scope*> || ...) &&
                                !std::is_void_v<Result> && !std::is_same_v<Result, weft_error*>;

  static Reference run(Arguments next) {
    Reader reader;
    std::tuple<Parameter<Types>...> parameters;
    const auto for_each = [&](const auto& visit) {
      std::apply([&](auto&... each) { (visit(each), ...); }, parameters);
    };
    const auto call = [&] {
      const WithoutGil unlocked;
      return std::apply([](auto&... each) { return kFunction(each.get()...); }, parameters);
    };
    for_each([&](auto& parameter) { parameter.read(reader, next); });
    const Reference results = own(PyList_New(0));
    if constexpr (std::is_void_v<Result>) {
      call();
    } else if constexpr (std::is_same_v<Result, weft_error*>) {
      check(call());
    } else {
      const Result result = call();
      if constexpr (kIsOp) check(weft_scope_error(std::get<0>(parameters).value));
      if constexpr (std::is_same_v<Result, weft_tensor*>) {
        append(results, handle_for(Owned<weft_tensor>(weft_tensor_retain(result))));
      } else if constexpr (!kIsOp) {
        append(results, to_python(result));
      }
    }
    for_each([](auto& parameter) { parameter.claim(kIsOp); });
    for_each([&](auto& parameter) { parameter.give(results); });
    const Py_ssize_t count = PyList_Size(results.get());
    if (count > 1) return own(PyList_AsTuple(results.get()));
    return share(count == 1 ? PyList_GetItem(results.get(), 0) : Py_None);
  }
};

}  // namespace native
