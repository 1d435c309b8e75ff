#include "table/last_changes.hpp"

#include <ranges>

#include "base/json.hpp"
#include "table/delta/header.hpp"

namespace upwell {

LastChanges::LastChanges(const Table& table, const Snapshot& snapshot) {
    const auto saved = load(table, snapshot.version);
    int64_t oldest_ms = table.host().clock->now_ms();
    for (auto version = snapshot.version; version > saved; --version) {
        const auto commit = table.commit_of(version);
        if (!commit) {
            unknown_until_ms_ = oldest_ms;
            break;
        }
        oldest_ms = commit->time_ms;
        if (version == 0 || commit->changes_content()) latest_ms_ = std::max(latest_ms_, commit->time_ms);
        for (const auto* files : {&commit->adds, &commit->removes}) {
            for (const auto& file : *files | std::views::filter(&delta::FileAction::changes_data)) {
                auto& time_ms = partitions_[file.partition];
                time_ms = std::max(time_ms, commit->time_ms);
            }
        }
    }
    latest_ms_ = std::max(latest_ms_, unknown_until_ms_);
}

int64_t LastChanges::time_ms(const DataFile& file) const {
    const auto found = partitions_.find(file.parquet()->facts().partition);
    // If it is not there and the log is whole, a compaction has spelt its values in another way.
    if (found == partitions_.end()) return unknown_until_ms_ > 0 ? unknown_until_ms_ : latest_ms_;
    return std::max(found->second, unknown_until_ms_);
}

int64_t LastChanges::time_ms(const DataFiles& files) const {
    return std::ranges::max(files | std::views::transform([&](const DataFilePtr& file) { return time_ms(*file); }));
}

int64_t LastChanges::load(const Table& table, int64_t newest) {
    const auto files = table.keep_folder().list(Marker::LastChanges);
    for (const auto& [version, path] : files | std::views::reverse) {
        const auto text = version <= newest ? table.host().store->read(path) : std::nullopt;
        if (!text) continue;
        try {
            const auto saved = parse_json(*text);
            check_format_version(saved.at("formatVersion"), delta::kFormatVersion, path);
            unknown_until_ms_ = saved.at("unknownUntil");
            latest_ms_ = saved.at("latest");
            for (const auto& partition : saved.at("partitions")) {
                partitions_[delta::decode_partition(partition.at("values"))] = partition.at("time");
            }
        } catch (const Json::exception& error) {
            fail_damaged(path, error.what());
        }
        return version;
    }
    return -1;
}

void LastChanges::save(const Table& table, const Snapshot& snapshot) const {
    std::map<delta::PartitionValues, int64_t> live;
    for (const auto& file : snapshot.rows->files) live[file->parquet()->facts().partition] = time_ms(*file);
    auto partitions = Json::array();
    for (const auto& [values, time] : live)
        partitions.push_back({{"values", delta::encode_partition(values)}, {"time", time}});
    const Json saved{{"formatVersion", delta::kFormatVersion},
                     {"unknownUntil", unknown_until_ms_},
                     {"latest", latest_ms_},
                     {"partitions", std::move(partitions)}};
    const auto& folder = table.keep_folder();
    table.host().store->put_if_absent(folder.new_path(Marker::LastChanges, snapshot.version), saved.dump(), {});
    folder.remove_before(Marker::LastChanges, snapshot.version);
}

}  // namespace upwell
