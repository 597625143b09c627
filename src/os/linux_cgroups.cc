// /proc/self/cgroup has a line "ID:CONTROLLERS:GROUP" for each hierarchy, with no controllers for
// version 2. /proc/self/mountinfo says which part of each hierarchy is mounted where.
#include "src/os/linux.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include "src/core/function_ref.h"
#include "src/core/shape.h"

namespace weft {
namespace {

// Removes and gives the text before the first `separator`.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

std::string_view field_at(std::string_view line, int index) {
  for (; index > 0; --index) take_until(line, " ");
  return take_until(line, " ");
}

bool lists(std::string_view names, std::string_view name) {
  while (!names.empty()) {
    if (take_until(names, ",") == name) return true;
  }
  return false;
}

// 0 for "max" and for anything else that is no number.
int64_t leading_number(std::string_view text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// A mount's paths have spaces and the like as \040. The result has no slash at its end.
std::string mount_path(std::string_view escaped) {
  std::string path(take_until(escaped, "\\"));
  while (escaped.size() >= 3) {
    int code = 0;
    std::from_chars(escaped.data(), escaped.data() + 3, code, 8);
    escaped.remove_prefix(3);
    path += static_cast<char>(code);
    path += take_until(escaped, "\\");
  }
  return path == "/" ? "" : path;
}

// An empty `controller` stands for version 2.
std::optional<std::string_view> own_group(std::string_view groups, std::string_view controller) {
  while (!groups.empty()) {
    std::string_view line = take_until(groups, "\n");
    take_until(line, ":");
    const std::string_view names = take_until(line, ":");
    if (controller.empty() ? names.empty() : lists(names, controller)) return line;
  }
  return std::nullopt;
}

// The lowest positive `limit_in(folder, is_version_2)` among the groups that apply.
int64_t lowest_limit(const std::string& root, std::string_view controller,
                     FunctionRef<int64_t(const std::string&, bool)> limit_in) {
  const std::string groups = read_kernel_file(root + "/proc/self/cgroup");
  const std::string mounts = read_kernel_file(root + "/proc/self/mountinfo");
  int64_t lowest = INT64_MAX;
  for (std::string_view rest = mounts; !rest.empty();) {
    std::string_view system = take_until(rest, "\n");
    const std::string_view place = take_until(system, " - ");
    const bool is_version_2 = field_at(system, 0) == "cgroup2";
    const bool is_version_1 =
        field_at(system, 0) == "cgroup" && lists(field_at(system, 2), controller);
    if (!is_version_1 && !is_version_2) continue;
    const std::optional<std::string_view> group = own_group(groups, is_version_2 ? "" : controller);
    // A container may see only its own part of the hierarchy.
    const std::string top = mount_path(field_at(place, 3));
    if (!group || group->starts_with("/..") ||
        !(std::string(*group) + '/').starts_with(top + '/')) {
      continue;
    }
    const std::string folder = root + mount_path(field_at(place, 4));
    for (std::string_view path = group->substr(top.size());;) {
      const int64_t limit = limit_in(folder + std::string(path), is_version_2);
      if (limit > 0) lowest = std::min(lowest, limit);
      if (path.size() <= 1) break;
      path = path.substr(0, path.rfind('/'));
    }
  }
  return lowest;
}

}  // namespace

int64_t cgroup_cores(const std::string& root) {
  return lowest_limit(root, "cpu", [](const std::string& folder, bool is_version_2) {
    const std::string text = is_version_2 ? read_kernel_file(folder + "/cpu.max")
                                          : read_kernel_file(folder + "/cpu.cfs_quota_us") + ' ' +
                                                read_kernel_file(folder + "/cpu.cfs_period_us");
    const int64_t quota = leading_number(text);
    const int64_t period = leading_number(field_at(text, 1));
    return quota > 0 && period > 0 ? ceil_div(quota, period) : 0;
  });
}

int64_t cgroup_memory_bytes(const std::string& root) {
  return lowest_limit(root, "memory", [](const std::string& folder, bool is_version_2) {
    return leading_number(
        read_kernel_file(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes")));
  });
}

}  // namespace weft
