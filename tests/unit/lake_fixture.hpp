// A lake in a scratch folder, for tests of the table and catalog layers.
#pragma once

#include <gtest/gtest.h>

#include <duckdb/main/connection.hpp>
#include <filesystem>
#include <numeric>

#include "../support/no_cloud.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sql/engine.hpp"
#include "table/scan.hpp"
#include "table/write.hpp"

namespace upwell {

using Numbers = std::vector<int64_t>;

inline Numbers numbers(int64_t first, int64_t end) {
    Numbers result(end - first);
    std::iota(result.begin(), result.end(), first);
    return result;
}

// The message of the error that the work throws, or a text that says there was none.
inline std::string error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        return message_of(error);
    }
    return "(no error)";
}

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
    if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "want " << part << " in: " << text;
}

class ScratchTest : public testing::Test {
protected:
    ~ScratchTest() override { std::filesystem::remove_all(folder); }

    const std::string folder = std::filesystem::temp_directory_path() / ("upwell-test-" + unique_id());
};

// Works on one table, and on states, of a single BIGINT column.
class TableTest : public ScratchTest {
protected:
    TableTest() { TableWrite(context(), table, nullptr, {schema}).commit("CREATE"); }

    duckdb::ClientContext& context() const { return *connection.context; }
    // As another process would see the table, with nothing in memory.
    TablePtr reopen() { return std::make_shared<Table>(engine.catalog().host(), folder + "/table"); }

    SnapshotPtr commit(const std::function<void(TableWrite&)>& edit) {
        TableWrite write(context(), table, table->latest());
        edit(write);
        return write.commit("TEST");
    }
    SnapshotPtr insert(const Numbers& values) {
        return commit([&](TableWrite& write) { append(write.rows(), values); });
    }
    SnapshotPtr erase_if(const std::function<bool(int64_t)>& matches) {
        return commit([&](TableWrite& write) { remove_if(write.rows(), matches); });
    }

    void append(RowsEdit& edit, std::span<const int64_t> values) const {
        const auto appender = edit.appender();
        duckdb::DataChunk chunk;
        chunk.Initialize(context(), column_types(schema));
        for (; !values.empty(); values = values.subspan(chunk.size())) {
            chunk.SetCardinality(std::min<size_t>(values.size(), STANDARD_VECTOR_SIZE));
            std::copy_n(values.begin(), chunk.size(), duckdb::FlatVector::GetData<int64_t>(chunk.data[0]));
            appender->append(chunk);
        }
        appender->finish();
    }

    void remove_if(RowsEdit& edit, const std::function<bool(int64_t)>& matches) const {
        const auto set = edit.current();
        for (const auto& file : set->files) {
            const auto values = stored(*file);
            RowBitmap rows;
            for (uint32_t row = 0; row < values.size(); ++row) {
                if (matches(values[row])) rows.add(row);
            }
            edit.remove(file, rows - file->deleted());
        }
    }

    // Deleted rows too.
    Numbers stored(const DataFile& file) const {
        Numbers values;
        read_file(context(), {"", schema}, file, {0}, [&](duckdb::DataChunk& chunk) {
            chunk.Flatten();
            const auto* data = duckdb::FlatVector::GetData<int64_t>(chunk.data[0]);
            values.insert(values.end(), data, data + chunk.size());
        });
        return values;
    }

    // In order.
    Numbers live(const FileSetPtr& set) const {
        Numbers values;
        for (const auto& file : set->files) {
            uint32_t row = 0;
            for (const auto value : stored(*file)) {
                if (!file->deleted().contains(row++)) values.push_back(value);
            }
        }
        return values;
    }

    // In the table's folder or one inside it.
    size_t count_files(const std::string& suffix) const {
        return std::ranges::count_if(std::filesystem::recursive_directory_iterator(table->location()),
                                     [&](const auto& entry) { return entry.path().string().ends_with(suffix); });
    }

    const Schema schema{{"n", duckdb::LogicalType::BIGINT}};
    Engine engine{folder};
    duckdb::Connection connection{engine.database()};
    TablePtr table = reopen();
};

}  // namespace upwell
