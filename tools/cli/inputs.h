// A model's inputs: read from the files that the command line names, or made up for a given shape.
#pragma once

#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "command.h"
#include "preprocess.h"
#include "runtime.h"

namespace weft::cli {

struct InputSettings {
  std::vector<std::string> files;   // [NAME=]FILE
  std::vector<std::string> shapes;  // [NAME=]EXTENTS
  ImageSettings image;

  void declare_files(Options& options);
  void declare_shapes(Options& options);

  // An initializer that one of the files is named for becomes an input.
  Model load_model(const RuntimeSettings& runtime, const Context& context, const std::string& path,
                   const std::vector<std::string>& output_names = {}) const;
  // Fails unless every input has a file.
  std::vector<Tensor> read(const Context& context, const Model& model) const;
  // An input without a file gets floats in [0, 1), or ones.
  std::vector<Tensor> read_or_make_up(const Context& context, const Model& model) const;
};

}  // namespace weft::cli
