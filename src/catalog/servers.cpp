#include "catalog/servers.hpp"

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

// Long enough for a store whose clock is a little off.
constexpr int64_t kLifetimeMs = 30'000;

std::string folder_of(const Catalog& catalog) { return catalog.location() + "/_catalog/servers"; }

// Nothing unless it is that of a server that runs.
std::optional<ServerSign> live_sign(const FolderEntry& file) {
    const auto dot = file.name.find('.');
    const auto started_ms = whole_number(file.name.substr(0, dot));
    ServerSign sign{started_ms.value_or(0), file.name.substr(dot + 1)};
    if (!started_ms || file.status.age_ms() > kLifetimeMs || has_ended(sign.process)) return std::nullopt;
    return sign;
}

}  // namespace

std::vector<ServerSign> live_servers(Catalog& catalog) {
    std::vector<ServerSign> servers;
    for (const auto& file : catalog.host().store->entries(folder_of(catalog))) {
        if (auto sign = live_sign(file)) servers.push_back(std::move(*sign));
    }
    return servers;
}

Presence::Presence(Catalog& catalog)
    : store_(catalog.host().store),
      folder_(folder_of(catalog)),
      sign_(store_, fmt::format("{}/{:016}.{}", folder_, Clock().now_ms(), this_process())) {
    sign_.require();
}

bool Presence::renew() {
    auto& store = *store_;
    store.replace(sign_.path(), "");
    for (const auto& file : store.entries(folder_)) {
        const auto path = folder_ + "/" + file.name;
        if (path == sign_.path()) return true;
        if (live_sign(file)) return false;
        if (file.status.age_ms() > kLifetimeMs) store.remove(path);
    }
    return true;
}

}  // namespace upwell
