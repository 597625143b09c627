// The ops that a host program has registered with a context.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "src/ir/program.h"
#include "src/os/fork_safe.h"

namespace weft {

// The values are those of ONNX's AttributeProto.AttributeType, and of the C API.
enum class AttributeType : uint8_t {
  kOther = 0,
  kFloat = 1,
  kInt = 2,
  kString = 3,
  kTensor = 4,
  kGraph = 5,
  kFloats = 6,
  kInts = 7,
  kStrings = 8,
};

// An attribute that passes between the host and an op. A single value is a list of one.
struct HostAttribute {
  std::string name;
  AttributeType type = AttributeType::kOther;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  Tensor tensor;  // row-major, on the host
};

// Thread-safe.
class CustomOps {
 public:
  // Makes the call for one node.
  using Rule = std::function<ReplayFn(std::vector<HostAttribute> attributes)>;

  ~CustomOps() { mutex_.forget_if_abandoned(rules_); }

  // An op outside the default domain is named DOMAIN.OP. False if the name is taken.
  bool add(const std::string& name, const Rule& rule) {
    const std::lock_guard lock(mutex_);
    is_empty_ = false;
    return rules_.try_emplace(name, rule).second;
  }
  // Null if there is none. It lives as long as this object.
  const Rule* find(const std::string& name) {
    if (is_empty_) return nullptr;
    const std::lock_guard lock(mutex_);
    const auto found = rules_.find(name);
    return found != rules_.end() ? &found->second : nullptr;
  }

 private:
  Mutex mutex_;
  std::atomic<bool> is_empty_ = true;
  std::map<std::string, Rule> rules_;
};

}  // namespace weft
