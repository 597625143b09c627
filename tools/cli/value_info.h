// What a model declares about its inputs and outputs.
#pragma once

#include <cinttypes>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "text.h"

namespace weft::cli {

inline std::vector<weft_value_info> input_infos(const Model& model) {
  std::vector<weft_value_info> infos(model.input_count());
  for (size_t i = 0; i < infos.size(); ++i) {
    infos[i] = model.input_info(i);
  }
  return infos;
}

inline std::vector<weft_value_info> output_infos(const Model& model) {
  std::vector<weft_value_info> infos(model.output_count());
  for (size_t i = 0; i < infos.size(); ++i) {
    infos[i] = model.output_info(i);
  }
  return infos;
}

// "f32[batch,3,?,?]"
inline std::string declared_type(const weft_value_info& info) {
  std::string extents = info.rank < 0 ? "..." : "";
  for (int axis = 0; axis < info.rank; ++axis) {
    if (axis > 0) extents += ',';
    if (info.shape[axis] >= 0) {
      extents += format("%" PRId64, info.shape[axis]);
    } else {
      extents += info.dim_names[axis] ? printable(info.dim_names[axis]) : "?";
    }
  }
  return format("%s[%s]", info.dtype ? weft_dtype_name(info.dtype) : "?", extents.c_str());
}

// "input 'image' f32[batch,3,224,224]"
inline std::string input_text(const weft_value_info& info) {
  return "input " + quote(info.name) + " " + declared_type(info);
}

}  // namespace weft::cli
