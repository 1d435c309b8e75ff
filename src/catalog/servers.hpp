// Which servers a lake has. Each keeps a file fresh, and the one that started first runs the schedules.
#pragma once

#include "catalog/catalog.hpp"

namespace upwell {

struct ServerSign {
    int64_t started_ms = 0;
    std::string process;
};

// Oldest first.
std::vector<ServerSign> live_servers(Catalog& catalog);

// This process's sign, which goes with it.
class Presence {
public:
    // How often to call renew().
    static constexpr int64_t kPeriodMs = 2000;

    explicit Presence(Catalog& catalog);

    // Returns whether this server is the one that runs the schedules.
    bool renew();

private:
    FileStorePtr store_;
    std::string folder_;
    Lease sign_;
};

}  // namespace upwell
