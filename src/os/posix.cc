// What Linux, Android and macOS share of system.h and files.h.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <system_error>

#include "src/os/files.h"
#include "src/os/system.h"

namespace weft {
namespace {

FileStatus to_status(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_mtimespec;
#else
  const timespec& time = status.st_mtim;
#endif
  FileStatus result;
  if (S_ISREG(status.st_mode)) result.kind = FileStatus::Kind::kRegular;
  if (S_ISDIR(status.st_mode)) result.kind = FileStatus::Kind::kFolder;
  result.bytes = status.st_size;
  // Unsigned, because a file may claim any date.
  result.modified =
      static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
  return result;
}

template <class Call>
int64_t uninterrupted(const Call& call) {
  while (true) {
    const int64_t result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

int descriptor(intptr_t handle) { return static_cast<int>(handle); }

}  // namespace

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

void* map_pages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void unmap_pages(void* pages, size_t bytes) { munmap(pages, bytes); }

int64_t process_id() { return getpid(); }

bool call_after_fork(void (*handler)()) { return pthread_atfork(nullptr, nullptr, handler) == 0; }

void yield_core() { sched_yield(); }

void sleep_while(std::atomic<int32_t>& word, int32_t value) { word.wait(value); }

void wake_sleepers(std::atomic<int32_t>& word) { word.notify_all(); }

bool Thread::start(void (*body)(void*), void* data) {
  body_ = body;
  data_ = data;
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  pthread_attr_setstacksize(&attributes, std::max(stack_bytes, kMinStackBytes));

  // The thread inherits this mask. Faults stay deliverable, so that a crash reporter sees them.
  sigset_t blocked;
  sigset_t saved;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, &saved);
  const auto enter = [](void* self) -> void* {
    static_cast<Thread*>(self)->body_(static_cast<Thread*>(self)->data_);
    return nullptr;
  };
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, enter, this);
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  pthread_attr_destroy(&attributes);
  handle_ = std::bit_cast<uintptr_t>(thread);
  return status == 0;
}

void Thread::join() const { pthread_join(std::bit_cast<pthread_t>(handle_), nullptr); }

#if WEFT_LOADS_OPENCL
void* find_function(void* library, const char* name) {
  return dlsym(library != nullptr ? library : RTLD_DEFAULT, name);
}
#endif

const char* const kPathSeparators = "/";

bool File::open_to_read(const std::string& path) {
  handle_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  return handle_ >= 0;
}

// Not mkstemp: its mode of 0600 cannot be widened to suit the umask without changing the umask.
bool File::create(const std::string& path, const std::string& model) {
  struct stat old{};
  const bool has_model = stat(model.c_str(), &old) == 0;
  const mode_t mode = has_model ? old.st_mode & 0777 : 0666;
  handle_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  // Some file systems have no permissions to set.
  if (handle_ >= 0 && has_model) fchmod(descriptor(handle_), mode);
  return handle_ >= 0;
}

std::optional<FileStatus> File::status() const {
  struct stat status{};
  return fstat(descriptor(handle_), &status) == 0 ? std::optional(to_status(status)) : std::nullopt;
}

int64_t File::read_some(int64_t offset, void* target, size_t bytes) const {
  return uninterrupted([&] { return pread(descriptor(handle_), target, bytes, offset); });
}

int64_t File::write_some(const void* data, size_t bytes) const {
  return uninterrupted([&] { return write(descriptor(handle_), data, bytes); });
}

bool File::sync() const {
#ifdef __APPLE__
  // There fsync leaves the data in the drive's cache. Not every file system can do more.
  if (fcntl(descriptor(handle_), F_FULLFSYNC) == 0) return true;
#endif
  return fsync(descriptor(handle_)) == 0;
}

bool File::close() { return handle_ < 0 || ::close(descriptor(std::exchange(handle_, -1))) == 0; }

std::optional<FileStatus> status_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(to_status(status)) : std::nullopt;
}

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) == nullptr ? "" : resolved;
}

bool replace_file(const std::string& from, const std::string& to) {
  const std::string folder_path = folder_of(to);
  if (rename(from.c_str(), to.c_str()) != 0) return false;
  // Where a folder cannot be synced, either file is still whole.
  if (File folder; folder.open_to_read(folder_path)) folder.sync();
  return true;
}

void remove_file(const char* path) noexcept { unlink(path); }

void make_folder(const std::string& path) { mkdir(path.c_str(), 0755); }

std::string last_error() { return std::generic_category().message(errno); }

bool last_error_was_taken_path() { return errno == EEXIST; }

}  // namespace weft
