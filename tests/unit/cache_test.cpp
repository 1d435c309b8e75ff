// The column cache and its indexes, held against the rows themselves.
#include <duckdb/execution/expression_executor.hpp>
#include <fstream>
#include <random>

#include "cache/index.hpp"
#include "lake_fixture.hpp"
#include "plan/functions.hpp"

namespace upwell {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRowsOnDisk = 3 * Cache::kFewestRowsOnDisk;

class CacheTest : public TableTest {
protected:
    CacheTest() { connection.BeginTransaction(); }

    std::unique_ptr<Cache> open_cache(std::optional<uint64_t> budget = std::nullopt) const {
        return std::make_unique<Cache>(CacheOptions{folder + "/cache", budget});
    }

    Expr remainder(int64_t divisor) const { return functions.call("%", {number, bigint(divisor)}); }
    IndexDefinition hashed() const { return {"hashed", {0}, {remainder(1000)}}; }
    IndexDefinition ordered() const { return {"ordered", {0}, {remainder(3)}, functions.sort_key({{number}})}; }

    std::string key_of(int64_t value) const {
        return duckdb::StringValue::Get(
            duckdb::ExpressionExecutor::EvaluateScalar(context(), *functions.sort_key({{bigint(value)}})));
    }

    template <class Cursor>
    void start(Cursor& cursor, int64_t key) const {
        duckdb::DataChunk keys;
        keys.data.emplace_back(Value::BIGINT(key));
        keys.SetCardinality(1);
        cursor.start(keys);
    }

    // A few rows at a time, so that a cursor has to go on from where it stopped.
    Numbers drain(const FileSetPtr& files, const std::function<size_t(std::span<RowRef>)>& next) {
        RowReader reader(context(), *cache, files, {0});
        Numbers values;
        std::array<RowRef, 7> rows;
        for (auto count = rows.size(); count == rows.size();) {
            count = next(rows);
            auto& chunk = reader.read(std::span(rows).first(count));
            for (size_t i = 0; i < count; i++) values.push_back(chunk.GetValue(0, i).GetValue<int64_t>());
        }
        return values;
    }

    Numbers with_remainder(const FileSetPtr& files, int64_t key) {
        HashCursor cursor(open_index(context(), *cache, files, hashed()));
        start(cursor, key);
        auto values = drain(files, [&](auto rows) { return cursor.next(0, rows); });
        std::erase_if(values, [&](int64_t value) { return value % 1000 != key; });
        std::ranges::sort(values);
        return values;
    }

    Numbers live_if(const FileSetPtr& files, const std::function<bool(int64_t)>& matches) const {
        auto values = live(files);
        std::erase_if(values, std::not_fn(matches));
        std::ranges::sort(values);
        return values;
    }

    void expect_hash_index_is_right(const FileSetPtr& files, int64_t key) {
        EXPECT_EQ(with_remainder(files, key), live_if(files, [&](int64_t value) { return value % 1000 == key; }));
    }

    std::vector<fs::path> cache_files() const {
        std::vector<fs::path> files;
        if (!fs::exists(folder + "/cache")) return files;
        for (const auto& entry : fs::recursive_directory_iterator(folder + "/cache")) {
            if (entry.is_regular_file()) files.push_back(entry.path());
        }
        return files;
    }

    const Functions functions{context()};
    const Expr number = column(0, LogicalType::BIGINT);
    std::unique_ptr<Cache> cache = open_cache();
};

TEST_F(CacheTest, ReadsBackNumbersOfEveryWidth) {
    for (const int64_t most : {int64_t{0}, int64_t{255}, int64_t{256}, int64_t{1} << 40, INT64_MAX}) {
        commit([&](TableWrite& write) { write.rows().reset(); });
        const Numbers values{-most, most, 0, most / 3, most == INT64_MAX ? INT64_MIN : 0};
        const auto files = insert(values)->rows;
        uint32_t next = 0;
        const auto in_order = [&](std::span<RowRef> rows) {
            for (; next < values.size(); next++) rows[next] = {0, next};
            return values.size();
        };
        EXPECT_EQ(drain(files, in_order), values);
    }
}

TEST_F(CacheTest, IndexesFollowRandomChangesAtEverySnapshot) {
    std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    std::vector<FileSetPtr> history{insert(numbers(0, kRowsOnDisk))->rows};
    for (int step = 0; step < 40; step++) {
        const auto at = static_cast<int64_t>(random() % kRowsOnDisk);
        if (step % 3 == 2) {
            erase_if([&](int64_t value) { return value % 97 == at % 97; });
        } else {
            insert(numbers(at, at + static_cast<int64_t>(random() % 3000) + 1));
        }
        history.push_back(table->latest()->rows);
        const auto files = history[step % 2 == 0 ? history.size() - 1 : random() % history.size()];
        expect_hash_index_is_right(files, at % 1000);

        const auto direction = step % 4 < 2 ? duckdb::OrderType::ASCENDING : duckdb::OrderType::DESCENDING;
        OrderedCursor cursor(open_index(context(), *cache, files, ordered()), direction);
        start(cursor, at % 3);
        cursor.seek(0, {key_of(at), false}, {key_of(at + 300), true}, "");
        auto want =
            live_if(files, [&](int64_t value) { return value % 3 == at % 3 && value > at && value <= at + 300; });
        if (direction == duckdb::OrderType::DESCENDING) std::ranges::reverse(want);
        EXPECT_EQ(drain(files, [&](auto rows) { return cursor.next(rows); }), want);
    }
}

TEST_F(CacheTest, FindsFewOtherRowsHoweverTheKeysLie) {
    const IndexDefinition by_number{"number", {0}, {number}};
    const auto spread = [](int64_t first, int64_t step) {
        return mapped(numbers(0, 20'000), [&](int64_t at) { return first + at * step; });
    };
    for (const auto& values : {spread(-10'000, 1), spread(0, 256), spread(INT64_MAX, -3), spread(7, int64_t{1} << 40),
                               concat(spread(0, 1), {4'000'000}), concat(spread(0, 1), {INT64_MIN, INT64_MAX})}) {
        commit([&](TableWrite& write) { write.rows().reset(); });
        const auto files = insert(values)->rows;
        HashCursor cursor(open_index(context(), *cache, files, by_number));
        for (const auto key : {values.front(), values[12'345], values.back(), int64_t{-10'001}}) {
            start(cursor, key);
            const auto found = drain(files, [&](auto rows) { return cursor.next(0, rows); });
            EXPECT_EQ(std::ranges::count(found, key), std::ranges::count(values, key));
            EXPECT_LE(found.size(), 2);
        }
    }
}

TEST_F(CacheTest, FindsTheIntervalsThatHoldAPointWithoutTheOthers) {
    const auto files = insert(numbers(0, kRowsOnDisk))->rows;
    // Row n is the interval from n to n + n % 5000.
    const auto end = functions.call("+", {number, remainder(5000)});
    const IndexDefinition intervals{
        "intervals", {0}, {bigint(0)}, functions.sort_key({{number}}), functions.sort_key({{end}})};
    OrderedCursor cursor(open_index(context(), *cache, files, intervals), duckdb::OrderType::ASCENDING);
    start(cursor, 0);
    for (const int64_t point : {0, 5001, 14'999, 20'000, 40'000}) {
        cursor.seek(0, {}, {key_of(point)}, key_of(point));
        EXPECT_EQ(drain(files, [&](auto rows) { return cursor.next(rows); }),
                  live_if(files, [&](int64_t low) { return low <= point && point <= low + low % 5000; }));
    }
}

TEST_F(CacheTest, ADeleteBuildsNothing) {
    const auto before = open_index(context(), *cache, insert(numbers(0, kRowsOnDisk))->rows, hashed());
    const auto after =
        open_index(context(), *cache, erase_if([](int64_t value) { return value == 5; })->rows, hashed());
    ASSERT_EQ(after->parts.size(), 1U);
    EXPECT_EQ(after->parts[0].segment, before->parts[0].segment);
    expect_hash_index_is_right(after->files, 5);
}

TEST_F(CacheTest, SegmentsOfManyFilesMerge) {
    auto files = std::make_shared<FileSet>(*table->latest()->rows);
    for (int64_t first = 0; first < 6000; first += 100) {
        commit([&](TableWrite& write) { write.rows().reset(); });
        files = std::make_shared<FileSet>(*files);
        files->files.push_back(insert(numbers(first, first + 100))->rows->files.at(0));
        EXPECT_LE(open_index(context(), *cache, files, hashed())->parts.size(), 16U);
    }
    expect_hash_index_is_right(files, 123);
}

TEST_F(CacheTest, AnotherProcessNeedsNoDataFile) {
    const auto files = insert(numbers(0, kRowsOnDisk))->rows;
    const auto want = with_remainder(files, 9);
    for (const auto& entry : fs::directory_iterator(table->location())) {
        if (entry.path().extension() == ".parquet") fs::remove(entry.path());
    }
    cache = open_cache();
    EXPECT_EQ(with_remainder(reopen()->latest()->rows, 9), want);
}

TEST_F(CacheTest, NoDamagedByteIsBelieved) {
    const auto files = insert(numbers(0, kRowsOnDisk))->rows;
    expect_hash_index_is_right(files, 1);
    std::mt19937 random(11);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
    for (int round = 0; round < 30; round++) {
        const auto paths = cache_files();
        ASSERT_EQ(paths.size(), 2U);
        const auto& path = paths[round % 2];
        const auto size = fs::file_size(path);
        const auto offset = static_cast<std::streamoff>(round % 3 == 0 ? size - 1 - random() % 200 : random() % size);
        cache.reset();
        std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
        const auto byte = file.seekg(offset).get();
        file.seekp(offset).put(static_cast<char>(byte ^ 0x10)).flush();

        cache = open_cache();
        const auto read_everything = [&] {
            size_t rows = 0;
            for (int64_t key = 0; key < 1000; key++) rows += with_remainder(files, key).size();
            EXPECT_EQ(rows, static_cast<size_t>(kRowsOnDisk));
        };
        try {
            read_everything();
        } catch (const std::exception& error) {
            ASSERT_TRUE(is_fault(error, Fault::CacheDamage)) << message_of(error);
            cache->distrust();
            read_everything();
        }
        cache->distrust();
        expect_hash_index_is_right(files, 1);
    }
}

TEST_F(CacheTest, KeepsToItsBudget) {
    constexpr uint64_t kBudget = 600'000;
    cache = open_cache(kBudget);
    for (int64_t round = 0; round < 12; round++) {
        commit([&](TableWrite& write) { write.rows().reset(); });
        expect_hash_index_is_right(insert(numbers(round, round + kRowsOnDisk))->rows, 77);
        uint64_t bytes = 0;
        for (const auto& path : cache_files()) bytes += fs::file_size(path);
        EXPECT_GT(bytes, 0U);
        EXPECT_LE(bytes, kBudget);
    }
}

TEST_F(CacheTest, WritesNothingWhenOff) {
    cache = open_cache(0);
    expect_hash_index_is_right(insert(numbers(0, kRowsOnDisk))->rows, 77);
    EXPECT_TRUE(cache_files().empty());
}

TEST_F(CacheTest, IsPrivateToItsUser) {
    expect_hash_index_is_right(insert(numbers(0, kRowsOnDisk))->rows, 77);
    for (const auto& entry : fs::directory_iterator(folder + "/cache"))
        EXPECT_EQ(entry.status().permissions(), fs::perms::owner_all);
    EXPECT_FALSE(cache_files().empty());
}

}  // namespace
}  // namespace upwell
