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
  // Is it a decoder whose cache the command line leaves out?
  bool needs_cache(const Model& model) const;
  // These tie such a cache in the session, and give an empty tensor for each input that the session
  // then supplies. The first fails unless every other input has a file.
  std::vector<Tensor> read(const Context& context, const Model& model, Session& session) const;
  // An input without a file gets floats in [0, 1), or ones. A decoder gets `token_count` tokens.
  std::vector<Tensor> read_or_make_up(const Context& context, const Model& model, Session& session,
                                      int64_t token_count = 1) const;
};

}  // namespace weft::cli
