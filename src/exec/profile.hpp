#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>

#include "exec/consumer.hpp"
#include "plan/node.hpp"

namespace upwell {

// The rows that each node gave and the time that it took, without that of other nodes, over all threads. What DuckDB
// runs as one plan counts as its top node.
class Profile {
public:
    struct Cost {
        uint64_t rows = 0;
        std::chrono::nanoseconds time{};
    };

    // While one lives, and none is made after it, this thread's time goes to the node. It does nothing without a
    // profile.
    class Span {
    public:
        Span(Profile* profile, const Node& node);
        ~Span();
        Span(const Span&) = delete;
        Span& operator=(const Span&) = delete;

    private:
        Profile* profile_;
        const Node* outer_ = nullptr;
    };

    Outlet counting(const Node& node, Outlet outlet);
    Outlet timing(const Node& node, Outlet stage);
    // Nothing if the node did not run.
    std::optional<Cost> of(const Node& node) const;

private:
    void add(const Node& node, Cost cost);
    // Returns the node that had this thread's time until now.
    const Node* switch_to(const Node* node);

    mutable std::mutex mutex_;
    std::unordered_map<uint64_t, Cost> costs_;
};

}  // namespace upwell
