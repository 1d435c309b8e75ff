#include "file_calls.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <mutex>

namespace upwell::faults {
namespace {

// Constant-initialized, because libraries make file calls before this program's constructors run.
constinit std::atomic<bool> is_intercepting = false;
constinit std::mutex mutex;
constinit thread_local bool is_inside_call = false;

std::string watched_folder;
Interception::Judge current_judge;

// A path that is relative to an open folder, or with no path the open file itself.
struct Target {
    int descriptor = AT_FDCWD;
    const char* path = nullptr;
};

Target named(const char* path) { return {AT_FDCWD, path}; }

// Asking the kernel covers descriptors that libc opens for itself.
std::string path_of(const Target& target) {
    if (target.path != nullptr && (target.path[0] == '/' || target.descriptor == AT_FDCWD)) return target.path;
    std::array<char, PATH_MAX> buffer{};
    const auto link = "/proc/self/fd/" + std::to_string(target.descriptor);
    if (readlink(link.c_str(), buffer.data(), buffer.size() - 1) < 0) return "";
    return target.path != nullptr ? std::string(buffer.data()) + "/" + target.path : buffer.data();
}

// The span of one call: it holds the lock and the verdict if the call is watched.
class Call {
public:
    Call(std::string_view function, const Target& target, Effect effect = Effect::Other) {
        if (!is_intercepting || is_inside_call) return;
        const int earlier_error = errno;
        auto path = path_of(target);
        std::unique_lock lock(mutex);
        if (is_intercepting && (path + "/").starts_with(watched_folder + "/")) {
            lock_ = std::move(lock);
            is_inside_call = true;
            if (effect == Effect::AddsName && access(path.c_str(), F_OK) == 0) effect = Effect::Other;
            verdict_ = current_judge({function, std::move(path), effect, target.path ? -1 : target.descriptor});
        }
        errno = earlier_error;
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
        if (lock_) is_inside_call = false;
    }

    // Sets errno if so.
    bool fails() const {
        if (verdict_.error != 0) errno = verdict_.error;
        return verdict_.error != 0;
    }
    bool is_short() const { return verdict_.is_short; }
    size_t allowed(size_t bytes) const { return is_short() ? (bytes + 1) / 2 : bytes; }

private:
    std::unique_lock<std::mutex> lock_;
    Verdict verdict_;
};

// The definition that ours hides: a sanitizer's, or libc's.
template <auto* Ours>
auto next_definition(const char* name) {
    static const auto next = reinterpret_cast<decltype(Ours)>(dlsym(RTLD_NEXT, name));
    return next;
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }
Effect effect_of_open(int flags) { return (flags & O_CREAT) != 0 ? Effect::AddsName : Effect::Other; }

}  // namespace

Interception::Interception(std::string folder, Judge judge) {
    const std::scoped_lock lock(mutex);
    watched_folder = std::move(folder);
    current_judge = std::move(judge);
    is_intercepting = true;
}

Interception::~Interception() {
    const std::scoped_lock lock(mutex);
    is_intercepting = false;
    current_judge = nullptr;
}

}  // namespace upwell::faults

using upwell::faults::Call;
using upwell::faults::Effect;
using upwell::faults::effect_of_open;
using upwell::faults::named;
using upwell::faults::takes_mode;

#define NEXT(function) upwell::faults::next_definition<function>(#function)

// libc's attributes are no part of the functions' types.
#pragma GCC diagnostic ignored "-Wignored-attributes"

extern "C" {

// Opening and closing.

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return Call("open", named(path), effect_of_open(flags)).fails() ? -1 : NEXT(open)(path, flags, mode);
}

int openat(int folder, const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return Call("openat", {folder, path}, effect_of_open(flags)).fails() ? -1 : NEXT(openat)(folder, path, flags, mode);
}

FILE* fopen(const char* path, const char* mode) {
    const auto effect = mode[0] == 'r' ? Effect::Other : Effect::AddsName;
    return Call("fopen", named(path), effect).fails() ? nullptr : NEXT(fopen)(path, mode);
}

// Only a file that was written can fail to close, and it is closed all the same.
int close(int file) {
    if ((fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY) return NEXT(close)(file);
    const Call call("close", {file});
    const int result = NEXT(close)(file);
    return call.fails() ? -1 : result;
}

// Content.

ssize_t read(int file, void* data, size_t bytes) {
    return Call("read", {file}).fails() ? -1 : NEXT(read)(file, data, bytes);
}

ssize_t pread(int file, void* data, size_t bytes, off_t offset) {
    return Call("pread", {file}).fails() ? -1 : NEXT(pread)(file, data, bytes, offset);
}

ssize_t write(int file, const void* data, size_t bytes) {
    const Call call("write", {file}, bytes > 0 ? Effect::Writes : Effect::Other);
    return call.fails() ? -1 : NEXT(write)(file, data, call.allowed(bytes));
}

ssize_t pwrite(int file, const void* data, size_t bytes, off_t offset) {
    const Call call("pwrite", {file}, bytes > 0 ? Effect::Writes : Effect::Other);
    return call.fails() ? -1 : NEXT(pwrite)(file, data, call.allowed(bytes), offset);
}

ssize_t writev(int file, const iovec* parts, int count) {
    const Call call("writev", {file}, Effect::Writes);
    if (call.fails()) return -1;
    for (int part = 0; call.is_short() && part < count; ++part) {
        if (parts[part].iov_len > 0) return NEXT(write)(file, parts[part].iov_base, call.allowed(parts[part].iov_len));
    }
    return NEXT(writev)(file, parts, count);
}

int ftruncate(int file, off_t bytes) noexcept {
    return Call("ftruncate", {file}).fails() ? -1 : NEXT(ftruncate)(file, bytes);
}

int fsync(int file) { return Call("fsync", {file}, Effect::Syncs).fails() ? -1 : NEXT(fsync)(file); }

int fdatasync(int file) { return Call("fdatasync", {file}, Effect::Syncs).fails() ? -1 : NEXT(fdatasync)(file); }

// Names.

int mkdir(const char* path, mode_t mode) noexcept {
    return Call("mkdir", named(path), Effect::AddsName).fails() ? -1 : NEXT(mkdir)(path, mode);
}

int link(const char* from, const char* to) noexcept {
    return Call("link", named(to), Effect::AddsName).fails() ? -1 : NEXT(link)(from, to);
}

int rename(const char* from, const char* to) noexcept {
    return Call("rename", named(to), Effect::AddsName).fails() ? -1 : NEXT(rename)(from, to);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
    const Call call("renameat2", {to_folder, to}, Effect::AddsName);
    return call.fails() ? -1 : NEXT(renameat2)(from_folder, from, to_folder, to, flags);
}

int unlink(const char* path) noexcept { return Call("unlink", named(path)).fails() ? -1 : NEXT(unlink)(path); }

int unlinkat(int folder, const char* path, int flags) noexcept {
    return Call("unlinkat", {folder, path}).fails() ? -1 : NEXT(unlinkat)(folder, path, flags);
}

int remove(const char* path) noexcept { return Call("remove", named(path)).fails() ? -1 : NEXT(remove)(path); }

int rmdir(const char* path) noexcept { return Call("rmdir", named(path)).fails() ? -1 : NEXT(rmdir)(path); }

DIR* opendir(const char* path) { return Call("opendir", named(path)).fails() ? nullptr : NEXT(opendir)(path); }

dirent* readdir(DIR* folder) { return Call("readdir", {dirfd(folder)}).fails() ? nullptr : NEXT(readdir)(folder); }

// Attributes.

int access(const char* path, int mode) noexcept {
    return Call("access", named(path)).fails() ? -1 : NEXT(access)(path, mode);
}

int stat(const char* path, struct stat* status) noexcept {
    return Call("stat", named(path)).fails() ? -1 : NEXT(stat)(path, status);
}

int lstat(const char* path, struct stat* status) noexcept {
    return Call("lstat", named(path)).fails() ? -1 : NEXT(lstat)(path, status);
}

int fstat(int file, struct stat* status) noexcept {
    return Call("fstat", {file}).fails() ? -1 : NEXT(fstat)(file, status);
}

// What libraries that were built for a glibc before 2.33 call, as DuckDB and the C++ library are.
int __xstat(int /*version*/, const char* path, struct stat* status) { return stat(path, status); }
int __lxstat(int /*version*/, const char* path, struct stat* status) { return lstat(path, status); }
int __fxstat(int /*version*/, int file, struct stat* status) { return fstat(file, status); }

int chmod(const char* path, mode_t mode) noexcept {
    return Call("chmod", named(path)).fails() ? -1 : NEXT(chmod)(path, mode);
}

int futimens(int file, const timespec times[2]) noexcept {
    return Call("futimens", {file}).fails() ? -1 : NEXT(futimens)(file, times);
}

int utimensat(int folder, const char* path, const timespec times[2], int flags) noexcept {
    return Call("utimensat", {folder, path}).fails() ? -1 : NEXT(utimensat)(folder, path, times, flags);
}

}  // extern "C"
