#include "server/scheduler/commit_watch.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <cstring>

namespace upwell::server {

CommitWatch::CommitWatch(const Catalog& catalog)
    : lake_(catalog.location()),
      events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      wakes_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    add(kCatalog, lake_ + "/" + kCatalog);
}

CommitWatch::~CommitWatch() {
    close(events_);
    close(wakes_);
}

bool CommitWatch::add(const std::string& folder, const std::string& path) {
    // A file is published by a link or a rename, or else is whole once it is closed.
    constexpr uint32_t kEvents = IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE_SELF | IN_MOVE_SELF;
    const int watch = path.starts_with('/') ? inotify_add_watch(events_, path.c_str(), kEvents) : -1;
    if (watch >= 0) folders_[watch].insert(folder);
    return watch >= 0;
}

bool CommitWatch::add(const CatalogObject& table) {
    if (!table.external) return add(table.folder, lake_ + "/" + table.folder + "/_delta_log");
    const auto& format = table.external->format;
    return add(table.folder, table.external->location + (format == "delta"     ? "/_delta_log"
                                                         : format == "iceberg" ? "/metadata"
                                                                               : "/snapshot"));
}

void CommitWatch::remove(const std::string& folder) {
    for (auto watch = folders_.begin(); watch != folders_.end();) {
        watch->second.erase(folder);
        if (watch->second.empty()) inotify_rm_watch(events_, watch->first);
        watch = watch->second.empty() ? folders_.erase(watch) : std::next(watch);
    }
}

std::set<std::string> CommitWatch::wait(int64_t timeout_ms) {
    std::array<pollfd, 2> sources{{{events_, POLLIN, 0}, {wakes_, POLLIN, 0}}};
    poll(sources.data(), sources.size(), static_cast<int>(std::max<int64_t>(timeout_ms, 0)));
    eventfd_t count = 0;
    eventfd_read(wakes_, &count);
    std::set<std::string> changed;
    std::array<char, 16384> bytes{};
    for (ssize_t size = 0; (size = read(events_, bytes.data(), bytes.size())) > 0;) {
        inotify_event event{};
        for (size_t at = 0; at < static_cast<size_t>(size); at += sizeof event + event.len) {
            std::memcpy(&event, &bytes.at(at), sizeof event);
            const bool is_staged = event.len > 0 && bytes.at(at + sizeof event) == '.';
            const auto watch = folders_.find(event.wd);
            if (watch != folders_.end() && !is_staged) changed.insert(watch->second.begin(), watch->second.end());
            if (watch != folders_.end() && (event.mask & IN_IGNORED) != 0) folders_.erase(watch);
        }
    }
    return changed;
}

void CommitWatch::wake() const { eventfd_write(wakes_, 1); }

}  // namespace upwell::server
