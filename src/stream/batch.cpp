#include "stream/batch.hpp"

#include <duckdb/main/client_context.hpp>

namespace upwell {

StreamBatch* StreamBatch::of(duckdb::ClientContext& context) {
    return context.registered_state->Get<StreamBatch>(kName).get();
}

const Json& StreamBatch::position(const std::string& key) const {
    static const Json none;
    return positions_.contains(key) ? positions_.at(key) : none;
}

void StreamBatch::move_to(const std::string& key, Json position) {
    const std::scoped_lock lock(mutex_);
    new_positions_[key] = std::move(position);
}

const Json& StreamBatch::plan(const std::string& key, const std::function<Json()>& make) {
    const std::scoped_lock lock(mutex_);
    if (!plans_.contains(key)) plans_.emplace(key, make());
    return plans_.at(key);
}

KeySet& StreamBatch::keys(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    if (!key_sets_.contains(name)) key_sets_.emplace(name, load_keys_(name));
    return *key_sets_.at(name);
}

void StreamBatch::report_loss(std::string sentence) {
    const std::scoped_lock lock(mutex_);
    losses_.push_back(std::move(sentence));
}

void StreamBatch::count(const std::string& name, uint64_t rows) {
    const std::scoped_lock lock(mutex_);
    counts_[name] += rows;
}

}  // namespace upwell
