// The options that say where and how a model runs, and the objects made from them.
#pragma once

#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "command.h"

namespace weft::cli {

struct PortChoice {
  std::vector<std::string> outputs;           // unless empty, they replace the model's own
  std::vector<std::string> fed_initializers;  // further inputs
};

struct RuntimeSettings {
  std::string device = "cpu";
  int threads = 0;
  std::string simd = "best";
  std::string precision = "default";
  int memory_limit_mib = 0;
  bool no_optimize = false;
  bool direct_convolution = false;
  bool half_storage = false;
  bool half_cache = false;
  bool last_logits_only = false;
  std::string cache_folder;
  bool no_cache = false;
  bool verbose = false;

  void declare(Options& options);
  Context create_context() const;
  Model load_model(const Context& context, const std::string& path,
                   const PortChoice& ports = {}) const;
};

}  // namespace weft::cli
