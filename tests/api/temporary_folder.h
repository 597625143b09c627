#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace weft_test {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;  // where MinGW cannot make symbolic links
#else
inline constexpr bool kIsWindows = false;
#endif

// From UTF-8, on any system.
inline std::filesystem::path to_path(const std::string& text) {
  return std::u8string(text.begin(), text.end());
}

// A folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name) const {
    const std::u8string text = (root_ / to_path(name)).u8string();
    return {text.begin(), text.end()};
  }
  // These give the new file's path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string link(const std::string& name, const std::string& target) const;
  int64_t file_count() const;

 private:
  std::filesystem::path root_;
};

}  // namespace weft_test
