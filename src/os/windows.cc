// Windows 10 and later. Paths go to the system as UTF-16, whatever the process's code page is.
#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <process.h>
#include <windows.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "src/core/error.h"
#include "src/core/function_ref.h"
#include "src/os/files.h"
#include "src/os/system.h"

namespace weft {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr size_t kMaxPathUnits = 1 << 15;
constexpr std::wstring_view kLongPrefix = LR"(\\?\)";
constexpr std::wstring_view kLongNetworkPrefix = LR"(\\?\UNC\)";

HANDLE to_handle(intptr_t handle) { return std::bit_cast<HANDLE>(handle); }

std::string to_utf8(std::wstring_view text) {
  std::string result(3 * text.size(), '\0');
  result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                    result.data(), static_cast<int>(result.size()), nullptr,
                                    nullptr));
  return result;
}

// In the form that has no limit of 260 characters. Empty, which names no file, if it is invalid.
std::wstring to_system_path(const std::string& path) {
  std::wstring given(path.size() + 1, L'\0');
  std::wstring full(kMaxPathUnits, L'\0');
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.c_str(), -1, given.data(),
                          static_cast<int>(given.size())) == 0) {
    return {};
  }
  const DWORD length = GetFullPathNameW(given.c_str(), kMaxPathUnits, full.data(), nullptr);
  if (length == 0 || length >= kMaxPathUnits) return {};
  full.resize(length);
  if (full.starts_with(kLongPrefix) || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? full.replace(0, 2, kLongNetworkPrefix)
                                    : full.insert(0, kLongPrefix);
}

// A handle to a file or a folder that is there. Closing it keeps the last error.
struct OpenPath {
  OpenPath(const std::string& path, DWORD access)
      : handle(CreateFileW(to_system_path(path).c_str(), access, kShareAll, nullptr, OPEN_EXISTING,
                           FILE_FLAG_BACKUP_SEMANTICS, nullptr)) {}
  OpenPath(const OpenPath&) = delete;
  OpenPath& operator=(const OpenPath&) = delete;
  ~OpenPath() {
    const DWORD error = GetLastError();
    if (is_open()) CloseHandle(handle);
    SetLastError(error);
  }
  bool is_open() const { return handle != INVALID_HANDLE_VALUE; }

  HANDLE handle;
};

int64_t from_halves(DWORD high, DWORD low) {
  return static_cast<int64_t>(uint64_t{high} << 32 | low);
}

std::optional<FileStatus> status_of_handle(HANDLE handle) {
  if (GetFileType(handle) != FILE_TYPE_DISK) return FileStatus();
  BY_HANDLE_FILE_INFORMATION info{};
  if (GetFileInformationByHandle(handle, &info) == 0) return std::nullopt;
  const bool is_folder = (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return FileStatus{
      is_folder ? FileStatus::Kind::kFolder : FileStatus::Kind::kRegular,
      from_halves(info.nFileSizeHigh, info.nFileSizeLow),
      from_halves(info.ftLastWriteTime.dwHighDateTime, info.ftLastWriteTime.dwLowDateTime)};
}

using ProcessorInfo = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

void visit_processors(LOGICAL_PROCESSOR_RELATIONSHIP kind,
                      FunctionRef<void(const ProcessorInfo&)> visit) {
  DWORD bytes = 0;
  GetLogicalProcessorInformationEx(kind, nullptr, &bytes);
  std::vector<ProcessorInfo> list(bytes / sizeof(ProcessorInfo) + 1);
  if (GetLogicalProcessorInformationEx(kind, list.data(), &bytes) == 0) return;
  for (DWORD offset = 0; offset < bytes;) {
    const auto& info =
        *reinterpret_cast<const ProcessorInfo*>(reinterpret_cast<char*>(list.data()) + offset);
    visit(info);
    offset += info.Size;
  }
}

}  // namespace

// The system gives only the order of its kinds of core. The slowest count as two thirds of the
// next.
std::vector<int> core_speeds() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  std::vector<int> speeds;
  visit_processors(RelationProcessorCore, [&](const ProcessorInfo& info) {
    const GROUP_AFFINITY& threads = info.Processor.GroupMask[0];
    if (allowed == all || (threads.Group == 0 && (threads.Mask & allowed) != 0)) {
      // The second byte is EfficiencyClass, which older headers do not name.
      speeds.push_back(2 + reinterpret_cast<const BYTE*>(&info.Processor)[1]);
    }
  });
  return speeds;
}

int64_t core_quota() { return INT64_MAX; }

int64_t usable_memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) != 0 ? static_cast<int64_t>(status.ullTotalPhys) : INT64_MAX;
}

int64_t level2_cache_bytes() {
  int64_t bytes = 0;
  visit_processors(RelationCache, [&](const ProcessorInfo& info) {
    if (bytes == 0 && info.Cache.Level == 2) bytes = info.Cache.CacheSize;
  });
  return bytes;
}

std::string cpu_name() {
  wchar_t name[128] = L"CPU";
  DWORD bytes = sizeof name;
  RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
               L"ProcessorNameString", RRF_RT_REG_SZ, nullptr, name, &bytes);
  return to_utf8(name);
}

ArmExtensions arm_extensions() {
  constexpr DWORD kDotProducts = 43;  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
  return {.dot = IsProcessorFeaturePresent(kDotProducts) != 0};
}

int64_t now_ns() {
  constexpr int64_t kSecondNs = 1'000'000'000;
  LARGE_INTEGER ticks{};
  LARGE_INTEGER rate{};
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * kSecondNs +
         ticks.QuadPart % rate.QuadPart * kSecondNs / rate.QuadPart;
}

void* map_pages(size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void* pages, size_t /*bytes*/) { VirtualFree(pages, 0, MEM_RELEASE); }

void prefer_huge_pages(void* /*pages*/, size_t /*bytes*/) {}

int64_t process_id() { return GetCurrentProcessId(); }

bool call_after_fork(void (* /*handler*/)()) { return true; }

void yield_core() { SwitchToThread(); }

// MinGW's std::atomic::wait loses wake-ups.
void sleep_while(std::atomic<int32_t>& word, int32_t value) {
  while (word.load() == value) WaitOnAddress(&word, &value, sizeof value, INFINITE);
}

void wake_sleepers(std::atomic<int32_t>& word) { WakeByAddressAll(&word); }

bool Thread::start(void (*body)(void*), void* data) {
  body_ = body;
  data_ = data;
  const auto enter = [](void* self) -> unsigned {
    static_cast<Thread*>(self)->body_(static_cast<Thread*>(self)->data_);
    return 0;
  };
  handle_ = _beginthreadex(nullptr, kMinStackBytes, enter, this, STACK_SIZE_PARAM_IS_A_RESERVATION,
                           nullptr);
  return handle_ != 0;
}

void Thread::join() const {
  WaitForSingleObject(std::bit_cast<HANDLE>(handle_), INFINITE);
  CloseHandle(std::bit_cast<HANDLE>(handle_));
}

void name_this_thread(const char* /*name*/) {}

// Never from the current folder, where anyone might have put one.
void* open_opencl_library() {
  return LoadLibraryExW(L"OpenCL.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void* find_function(void* library, const char* name) {
  if (library == nullptr) return nullptr;  // loading a library again finds the program's
  return std::bit_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

const char* const kPathSeparators = "/\\";

bool File::open_to_read(const std::string& path) {
  OpenPath file(path, GENERIC_READ);
  handle_ = std::bit_cast<intptr_t>(std::exchange(file.handle, INVALID_HANDLE_VALUE));
  return handle_ != -1;
}

bool File::create(const std::string& path, const std::string& model) {
  std::vector<char> permissions(1 << 16);  // the most that a list of them takes
  DWORD bytes = 0;
  SECURITY_ATTRIBUTES attributes{.nLength = sizeof attributes};
  if (GetFileSecurityW(to_system_path(model).c_str(), DACL_SECURITY_INFORMATION, permissions.data(),
                       static_cast<DWORD>(permissions.size()), &bytes) != 0) {
    attributes.lpSecurityDescriptor = permissions.data();
  }
  handle_ =
      std::bit_cast<intptr_t>(CreateFileW(to_system_path(path).c_str(), GENERIC_WRITE, kShareAll,
                                          &attributes, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr));
  return handle_ != -1;
}

std::optional<FileStatus> File::status() const { return status_of_handle(to_handle(handle_)); }

int64_t File::read_some(int64_t offset, void* target, size_t bytes) const {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD done = 0;
  if (ReadFile(to_handle(handle_), target, static_cast<DWORD>(bytes), &done, &place) != 0) {
    return done;
  }
  return GetLastError() == ERROR_HANDLE_EOF ? 0 : -1;
}

int64_t File::write_some(const void* data, size_t bytes) const {
  DWORD done = 0;
  const BOOL wrote = WriteFile(to_handle(handle_), data, static_cast<DWORD>(bytes), &done, nullptr);
  return wrote != 0 ? int64_t{done} : -1;
}

bool File::sync() const { return FlushFileBuffers(to_handle(handle_)) != 0; }

bool File::close() {
  return handle_ == -1 || CloseHandle(to_handle(std::exchange(handle_, -1))) != 0;
}

std::optional<FileStatus> status_of(const std::string& path) {
  const OpenPath file(path, 0);
  return file.is_open() ? status_of_handle(file.handle) : std::nullopt;
}

std::string real_path(const std::string& path) {
  const OpenPath file(path, 0);
  if (!file.is_open()) return {};
  std::wstring name(kMaxPathUnits, L'\0');
  const DWORD length = GetFinalPathNameByHandleW(file.handle, name.data(), kMaxPathUnits, 0);
  name.resize(length < kMaxPathUnits ? length : 0);
  if (name.starts_with(kLongNetworkPrefix)) name.replace(0, kLongNetworkPrefix.size(), LR"(\\)");
  if (name.starts_with(kLongPrefix)) name.erase(0, kLongPrefix.size());
  std::ranges::replace(name, L'\\', L'/');
  return to_utf8(name);
}

bool replace_file(const std::string& from, const std::string& to) {
  const std::wstring target = to_system_path(to);
  if (MoveFileExW(to_system_path(from).c_str(), target.c_str(),
                  MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0) {
    return true;
  }
  if (GetLastError() != ERROR_ACCESS_DENIED) return false;
  // The old file is open, as that of a loaded model is. Only this newer call replaces such a one.
  constexpr auto kFileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceAsPosix = 3;
  const size_t name_bytes = target.size() * sizeof(wchar_t);
  std::vector<FILE_RENAME_INFO> request(2 + name_bytes / sizeof(FILE_RENAME_INFO));
  auto* const bytes = reinterpret_cast<char*>(request.data());
  std::memcpy(bytes, &kReplaceAsPosix, sizeof kReplaceAsPosix);
  request[0].FileNameLength = static_cast<DWORD>(name_bytes);
  std::memcpy(bytes + offsetof(FILE_RENAME_INFO, FileName), target.data(), name_bytes);
  const OpenPath file(from, DELETE);
  if (SetFileInformationByHandle(file.handle, kFileRenameInfoEx, bytes,
                                 static_cast<DWORD>(request.size() * sizeof request[0])) != 0) {
    return true;
  }
  SetLastError(ERROR_ACCESS_DENIED);
  return false;
}

void remove_file(const char* path) noexcept try {
  DeleteFileW(to_system_path(path).c_str());
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the file stays
}

void make_folder(const std::string& path) {
  CreateDirectoryW(to_system_path(path).c_str(), nullptr);
}

std::string last_error() {
  const DWORD error = GetLastError();
  wchar_t text[256];
  const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                                      nullptr, error, 0, text, std::size(text), nullptr);
  const std::wstring_view line(text, length);
  return length == 0 ? cat("error ", error)
                     : to_utf8(line.substr(0, line.find_last_not_of(L". \r\n") + 1));
}

bool last_error_was_taken_path() { return GetLastError() == ERROR_FILE_EXISTS; }

}  // namespace weft
