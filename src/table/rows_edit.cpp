#include "table/rows_edit.hpp"

#include "base/error.hpp"
#include "table/layout.hpp"

namespace upwell {
namespace {

bool is_unwritten(const DataFilePtr& file) { return !file->parquet()->is_written(); }

}  // namespace

RowAppender::RowAppender(RowsEdit& edit) : edit_(edit), sink_(edit.target()) {}

void RowAppender::finish() {
    auto few_rows = sink_.take_unwritten();
    const auto files = sink_.finish();
    const std::scoped_lock lock(edit_.mutex_);
    edit_.appended_.insert(edit_.appended_.end(), files.begin(), files.end());
    if (!few_rows) return;
    auto& pool = edit_.pool_ ? *edit_.pool_ : edit_.pool_.emplace(edit_.target_);
    pool.append(std::move(few_rows));
}

RowsEdit::RowsEdit(FileTarget target, FileSetPtr base) : target_(std::move(target)), current_(std::move(base)) {}

void RowsEdit::remove(const DataFilePtr& file, const RowBitmap& rows) {
    if (rows.isEmpty()) return;
    const std::scoped_lock lock(mutex_);
    auto& removed = removals_[file->id()];
    ensure(rows.maximum() < file->rows() && !removed.intersect(rows), "a removed row exists, and is removed once");
    removed |= rows;
}

void RowsEdit::reset(DataFiles files) {
    const std::scoped_lock lock(mutex_);
    current_ = std::make_shared<FileSet>(current_->id, current_->schema, std::move(files));
    removals_.clear();
    appended_.clear();
    pool_.reset();
}

FileSetPtr RowsEdit::current() {
    const std::scoped_lock lock(mutex_);
    if (removals_.empty() && appended_.empty() && !pool_) return current_;
    auto next = std::make_shared<FileSet>(*current_);
    apply_removals(next->files);
    next->files.insert(next->files.end(), appended_.begin(), appended_.end());
    appended_.clear();
    add_pool(next->files);
    current_ = std::move(next);
    return current_;
}

FileSetPtr RowsEdit::written() {
    auto rows = current();
    DataFiles unwritten;
    std::ranges::copy_if(rows->files, std::back_inserter(unwritten), is_unwritten);
    if (unwritten.empty()) return rows;
    reset(rewrite(target_, rows->files, {unwritten}));
    return current();
}

void RowsEdit::apply_removals(DataFiles& files) {
    for (auto& file : files) {
        const auto removal = removals_.extract(file->id());
        if (!removal) continue;
        auto deleted = std::make_shared<RowBitmap>(std::move(removal.mapped()));
        ensure(!deleted->intersect(file->deleted()), "a removed row is live");
        *deleted |= file->deleted();
        deleted->runOptimize();
        file = std::make_shared<DataFile>(file->parquet(), std::nullopt, std::move(deleted));
    }
    ensure(removals_.empty(), "rows are removed from a current file");
    std::erase_if(files, [](const DataFilePtr& file) { return file->live_rows() == 0; });
}

void RowsEdit::add_pool(DataFiles& files) {
    if (!pool_) return;
    auto rows = pool_->take_unwritten();
    // A long transaction of small statements would otherwise hold a file in memory for each.
    constexpr size_t kMaxUnwrittenFiles = 16;
    if (rows && static_cast<size_t>(std::ranges::count_if(files, is_unwritten)) >= kMaxUnwrittenFiles) {
        const auto unwritten = std::ranges::stable_partition(files, std::not_fn(is_unwritten));
        copy_live_rows(target_, {unwritten.begin(), unwritten.end()}, *pool_);
        files.erase(unwritten.begin(), unwritten.end());
        pool_->append(std::move(rows));
        rows = pool_->take_unwritten();
    }
    if (rows && rows->Count() <= kSmallFileRows) {
        files.push_back(unwritten_file(target_, std::move(rows)));
    } else {
        if (rows) pool_->append(std::move(rows));
        const auto written = pool_->finish();
        files.insert(files.end(), written.begin(), written.end());
    }
    pool_.reset();
}

}  // namespace upwell
