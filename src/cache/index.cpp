// Chooses, builds and merges the segments that cover a file set.
#include "cache/index.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <set>

#include "base/digest.hpp"
#include "base/tasks.hpp"
#include "cache/segment.hpp"

namespace upwell {
namespace {

using SegmentPtr = std::shared_ptr<const Segment>;

// A tier holds segments within a factor of eight in size. Tables merge their own small files sooner than this.
constexpr size_t kMostInTier = 12;
// Several views ask in turn for the same old and new snapshots.
constexpr size_t kRecentIndexes = 4;

// All that this process knows of one index.
class Segments {
public:
    Segments(uint64_t key, uint64_t most_rows) : key_(key), most_rows_(most_rows) {}

    IndexPtr cover(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                   const IndexDefinition& definition) {
        const std::scoped_lock lock(mutex_);
        if (const auto known = std::ranges::find(recent_, files, &Index::files); known != recent_.end()) return *known;
        auto [index, missing] = find(cache, files);
        const auto merged = take_crowded_tiers(index, missing);
        if (!missing.empty()) {
            build(context, cache, *files, missing, definition);
            for (const auto& segment : merged) {
                segment->entry().remove_file();
                std::erase_if(segments_, [&](const auto& known) { return known.second == segment; });
            }
            index = choose(files).first;
        }
        recent_.push_front(std::make_shared<Index>(std::move(index)));
        recent_.resize(std::min(recent_.size(), kRecentIndexes));
        std::erase_if(segments_, [&](const auto& known) { return retire_if_idle(known.second); });
        return recent_.front();
    }

    uint64_t rows_missing(Cache& cache, const FileSetPtr& files) {
        const std::scoped_lock lock(mutex_);
        return std::ranges::count(recent_, files, &Index::files) > 0 ? 0 : rows_of(find(cache, files).second);
    }

    size_t memory_bytes() {
        const std::scoped_lock lock(mutex_);
        size_t bytes = 0;
        for (const auto& [key, segment] : segments_)
            bytes += segment->entry().is_in_memory() ? segment->entry().size() : 0;
        return bytes;
    }

private:
    static uint64_t rows_of(const DataFiles& files) {
        uint64_t rows = 0;
        for (const auto& file : files) rows += file->rows();
        return rows;
    }

    std::pair<Index, DataFiles> find(Cache& cache, const FileSetPtr& files) {
        auto found = choose(files);
        return rows_of(found.second) >= Cache::kFewestRowsOnDisk && adopt_files(cache) ? choose(files) : found;
    }

    // The widest segments first. Also gives the files that none has.
    std::pair<Index, DataFiles> choose(const FileSetPtr& files) const {
        std::unordered_map<uint64_t, int32_t> wanted;
        for (const auto& file : files->files) wanted.emplace(file->id(), wanted.size());
        std::vector<SegmentPtr> by_width;
        for (const auto& [key, segment] : segments_) by_width.push_back(segment);
        std::ranges::stable_sort(by_width, std::greater{},
                                 [](const SegmentPtr& segment) { return segment->starts().back(); });
        Index index{files};
        for (const auto& segment : by_width) {
            Index::Part part{segment};
            const auto before = wanted.size();
            for (const auto id : segment->file_ids()) {
                const auto found = wanted.extract(id);
                part.positions.push_back(found ? found.mapped() : -1);
            }
            if (wanted.size() < before) index.parts.push_back(std::move(part));
        }
        DataFiles missing;
        std::ranges::copy_if(files->files, std::back_inserter(missing),
                             [&](const DataFilePtr& file) { return wanted.contains(file->id()); });
        return {std::move(index), std::move(missing)};
    }

    // Those that other processes made.
    bool adopt_files(Cache& cache) {
        const auto before = segments_.size();
        for (const auto key : cache.list(key_)) {
            if (segments_.contains(key)) continue;
            if (auto entry = cache.open(key_, key)) segments_[key] = std::make_shared<Segment>(std::move(entry));
        }
        return segments_.size() > before;
    }

    // Adds their files to those to build, so that a probe does not pay once for each file.
    std::vector<SegmentPtr> take_crowded_tiers(const Index& index, DataFiles& missing) const {
        std::map<int, std::vector<const Index::Part*>> tiers;
        for (const auto& part : index.parts) {
            const uint64_t rows = part.segment->starts().back();
            if (rows <= most_rows_ / 4) tiers[static_cast<int>(std::bit_width(rows >> 10) + 2) / 3].push_back(&part);
        }
        std::vector<SegmentPtr> taken;
        for (const auto& [tier, parts] : tiers) {
            if (parts.size() < kMostInTier) continue;
            for (const auto* part : parts) {
                taken.push_back(part->segment);
                for (const auto position : part->positions) {
                    if (position >= 0) missing.push_back(index.files->files[position]);
                }
            }
        }
        return taken;
    }

    void build(duckdb::ClientContext& context, Cache& cache, const FileSet& all, const DataFiles& missing,
               const IndexDefinition& definition) {
        std::vector<FileSet> batches;
        uint64_t rows = 0;
        for (const auto& file : missing) {
            rows += file->rows();
            if (batches.empty() || rows > most_rows_) {
                batches.push_back({all.id, all.schema});
                rows = file->rows();
            }
            batches.back().files.push_back(file);
        }
        std::vector<std::pair<uint64_t, SegmentPtr>> built(batches.size());
        run_tasks(context, batches.size(), [&](size_t i) {
            uint64_t key = 0;
            for (const auto& file : batches[i].files) key = digest(std::to_string(file->id()), key);
            auto content = build_segment(context, cache, std::make_shared<FileSet>(batches[i]), definition);
            built[i] = {
                key, std::make_shared<Segment>(cache.create(key_, key, std::move(content), rows_of(batches[i].files)))};
        });
        segments_.insert(built.begin(), built.end());
    }

    // Its file goes too once this process has seen it fall out of use, as its data files have been compacted away.
    bool retire_if_idle(const SegmentPtr& segment) {
        const auto uses_it = [&](const IndexPtr& index) {
            return std::ranges::count(index->parts, segment, &Index::Part::segment) > 0;
        };
        if (std::ranges::any_of(recent_, uses_it)) return false;
        if (recent_.size() < kRecentIndexes) return false;
        segment->entry().remove_file();
        return true;
    }

    uint64_t key_;
    uint64_t most_rows_;
    std::mutex mutex_;
    std::map<uint64_t, SegmentPtr> segments_;
    std::deque<IndexPtr> recent_;
};

template <class Use>
auto with_segments(Cache& cache, const FileSet& files, const IndexDefinition& definition, const Use& use) {
    auto key = digest(files.id + definition.identity);
    for (const auto column : definition.columns) key = digest(std::to_string(column_key(files, column)), key);
    auto segments = std::static_pointer_cast<Segments>(cache.held(key));
    if (!segments)
        segments =
            std::make_shared<Segments>(key, definition.order ? Segment::kMostOrderedRows : Segment::kMostHashedRows);
    auto result = use(*segments);
    cache.hold(key, segments, segments->memory_bytes());
    return result;
}

}  // namespace

IndexPtr open_index(duckdb::ClientContext& context, Cache& cache, const FileSetPtr& files,
                    const IndexDefinition& definition) {
    return with_segments(cache, *files, definition,
                         [&](Segments& segments) { return segments.cover(context, cache, files, definition); });
}

uint64_t unindexed_rows(Cache& cache, const FileSetPtr& files, const IndexDefinition& definition) {
    return with_segments(cache, *files, definition,
                         [&](Segments& segments) { return segments.rows_missing(cache, files); });
}

}  // namespace upwell
