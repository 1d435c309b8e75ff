#include "lake_fixture.hpp"
#include "table/layout.hpp"

namespace upwell {
namespace {

using TableWriteTest = TableTest;

bool has_vectors(const Snapshot& snapshot) {
    return delta::header_of(snapshot).protocol.reader_features.contains("deletionVectors");
}

TEST_F(TableWriteTest, CapsTheRowsOfAFile) {
    const auto values = numbers(0, kMaxFileRows + 5000);
    insert(values);
    const auto rows = reopen()->latest()->rows;
    ASSERT_EQ(rows->files.size(), 2);
    EXPECT_EQ(rows->files[0]->rows(), kMaxFileRows);
    EXPECT_EQ(live(rows), values);
}

TEST_F(TableWriteTest, PoolsSmallAppendsIntoOneFile) {
    const auto snapshot = commit([&](TableWrite& write) {
        for (int64_t value = 0; value < 100; ++value) {
            append(write.rows(), Numbers{value});
            EXPECT_EQ(live(write.rows().current()), numbers(0, value + 1));
            EXPECT_LE(write.rows().current()->files.size(), 16);
        }
    });
    EXPECT_EQ(live(snapshot->rows), numbers(0, 100));
    EXPECT_EQ(count_files(".parquet"), 1);
}

TEST_F(TableWriteTest, RewritesASmallFileAndKeepsTheLowestProtocol) {
    insert(numbers(0, kSmallFileRows));
    const auto snapshot = erase_if([](int64_t value) { return value == 0; });
    EXPECT_EQ(snapshot->rows->files.at(0)->rows(), kSmallFileRows - 1);
    EXPECT_EQ(delta::header_of(*snapshot).protocol, (delta::Protocol{1, 2}));
}

TEST_F(TableWriteTest, PacksTheVectorsOfACommitIntoOneFile) {
    insert(numbers(0, 5000));
    const auto before = insert(numbers(5000, 10000));
    EXPECT_FALSE(has_vectors(*before));
    erase_if([](int64_t value) { return value % 5000 == 7; });
    const auto after = reopen()->latest();
    EXPECT_EQ(count_files(".bin"), 1);
    EXPECT_EQ(delta::header_of(*after).protocol,
              (delta::Protocol{3, 7, {"deletionVectors"}, {"appendOnly", "deletionVectors", "invariants"}}));
    EXPECT_EQ(after->definition().properties.at("delta.enableDeletionVectors"), "true");
    for (size_t file = 0; file < 2; ++file) {
        EXPECT_EQ(after->rows->files.at(file)->id(), before->rows->files.at(file)->id());
        EXPECT_EQ(after->rows->files.at(file)->deleted(), RowBitmap({7}));
    }
}

TEST_F(TableWriteTest, WritesNoVectorIfThePropertyForbidsIt) {
    TableWrite(context(), table, table->latest(),
               {.schema = schema, .properties = {{"delta.enableDeletionVectors", "false"}}})
        .commit("TEST");
    insert(numbers(0, 5000));
    const auto snapshot = erase_if([](int64_t value) { return value == 0; });
    EXPECT_FALSE(has_vectors(*snapshot));
    EXPECT_EQ(snapshot->rows->files.at(0)->rows(), 4999);
}

TEST_F(TableWriteTest, NeedsNoVectorToRemoveAWholeFile) {
    insert(numbers(0, 5000));
    const auto snapshot = erase_if([](int64_t) { return true; });
    EXPECT_TRUE(snapshot->rows->files.empty());
    EXPECT_FALSE(has_vectors(*snapshot));
}

TEST_F(TableWriteTest, RewritesAFileAtATenthDeletedInACommitOfItsOwn) {
    insert(numbers(0, 10000));
    const auto below = erase_if([](int64_t value) { return value < 999; });
    EXPECT_EQ(table->latest(), below);
    const auto at = erase_if([](int64_t value) { return value < 1000; });
    const auto compacted = table->latest();
    EXPECT_EQ(compacted->version, at->version + 1);
    EXPECT_EQ(compacted->rows->files.at(0)->rows(), 9000);
    EXPECT_TRUE(reopen()->changes(*at, *compacted).empty());
}

TEST_F(TableWriteTest, KeepsFilesFewAndCopiesEachRowOnlyAFewTimes) {
    constexpr int64_t kBatch = 1000;
    constexpr int64_t kCommits = 150;
    std::map<uint64_t, uint64_t> rows_by_file;
    for (int64_t batch = 0; batch < kCommits; ++batch) {
        insert(numbers(batch * kBatch, (batch + 1) * kBatch));
        EXPECT_LE(table->latest()->rows->files.size(), 21);
        for (const auto& file : table->latest()->rows->files) rows_by_file[file->id()] = file->rows();
    }
    uint64_t written = 0;
    for (const auto& [id, rows] : rows_by_file) written += rows;
    EXPECT_LE(written, 3 * kBatch * kCommits);
    EXPECT_EQ(live(reopen()->latest()->rows), numbers(0, kBatch * kCommits));
}

TEST_F(TableWriteTest, CommitsNothingIfNothingChanged) {
    const auto before = commit([](TableWrite& write) { write.set_domain("notes", "same"); });
    EXPECT_EQ(commit([](TableWrite& write) { write.set_domain("notes", "same"); }), before);
    EXPECT_EQ(reopen()->latest()->version, before->version);
}

TEST_F(TableWriteTest, LeavesNoFileBehindWithoutACommit) {
    {
        TableWrite write(context(), table, table->latest());
        append(write.rows(), numbers(0, 5000));
        EXPECT_EQ(write.rows().current()->live_rows(), 5000);
        EXPECT_EQ(count_files(".parquet"), 1);
    }
    EXPECT_EQ(count_files(".parquet"), 0);
}

TEST_F(TableWriteTest, RefusesToRemoveARowTwice) {
    insert(numbers(0, 5000));
    const auto base = erase_if([](int64_t value) { return value == 3; });
    TableWrite write(context(), table, base);
    write.rows().remove(base->rows->files.at(0), RowBitmap({3}));
    EXPECT_TRUE(mentions(error_of([&] { write.commit("TEST"); }), "a removed row is live"));
}

TEST_F(TableWriteTest, CommitsStatesWithTheRowsAndWritesOnlyThoseThatChanged) {
    const auto first = commit([&](TableWrite& write) {
        append(write.rows(), Numbers{1});
        append(write.state("large", schema), numbers(0, 5000));
        append(write.state("still", schema), Numbers{7});
        write.state("empty", schema);
        write.set_domain("notes", "first");
    });
    const auto second = commit([&](TableWrite& write) {
        remove_if(write.state("large", schema), [](int64_t value) { return value < 10; });
        write.state("still", schema);
        write.drop_state("empty");
    });
    EXPECT_EQ(second->states.at("still"), first->states.at("still"));
    EXPECT_EQ(second->rows, first->rows);

    const auto read = reopen()->latest();
    EXPECT_EQ(read->states.size(), 2);
    EXPECT_EQ(live(read->states.at("large")), numbers(10, 5000));
    EXPECT_EQ(live(read->states.at("still")), Numbers{7});
    EXPECT_EQ(read->states.at("large")->id, first->states.at("large")->id);
    EXPECT_NE(read->states.at("large")->id, read->states.at("still")->id);
    EXPECT_EQ(read->domains, (std::map<std::string, std::string>{{"notes", "first"}}));
    // A state's vectors are no concern of other readers.
    EXPECT_EQ(delta::header_of(*read).protocol,
              (delta::Protocol{1, 7, {}, {"appendOnly", "domainMetadata", "invariants"}}));
}

TEST_F(TableWriteTest, CompactsAStateInTheSameCommit) {
    for (int64_t value = 0; value < 20; ++value) {
        const auto snapshot = commit([&](TableWrite& write) { append(write.state("s", schema), Numbers{value}); });
        EXPECT_LT(snapshot->states.at("s")->files.size(), 8);
    }
    EXPECT_EQ(table->latest()->version, 20);
    EXPECT_EQ(live(reopen()->latest()->states.at("s")), numbers(0, 20));
}

TEST_F(TableWriteTest, StartsADroppedStateAfresh) {
    commit([&](TableWrite& write) { append(write.state("s", schema), Numbers{1}); });
    const auto snapshot = commit([&](TableWrite& write) {
        write.drop_state("s");
        append(write.state("s", schema), Numbers{2});
    });
    EXPECT_EQ(live(snapshot->states.at("s")), Numbers{2});
}

TEST_F(TableWriteTest, RebasesOverABlindAppendAndConflictsWithAnotherWrite) {
    const auto base = insert({1, 2});
    const auto commit_on_base = [&](int64_t value, CommitKind kind) {
        TableWrite write(context(), reopen(), base);
        append(write.rows(), Numbers{value});
        return write.commit("TEST", kind);
    };
    commit_on_base(3, CommitKind::BlindAppend);
    commit_on_base(4, CommitKind::Write);
    EXPECT_EQ(live(commit_on_base(5, CommitKind::BlindAppend)->rows), numbers(1, 6));
    try {
        commit_on_base(6, CommitKind::Write);
        FAIL() << "it committed";
    } catch (const std::exception& error) {
        EXPECT_TRUE(is_fault(error, Fault::Conflict));
    }
    EXPECT_EQ(live(table->latest()->rows), numbers(1, 6));
    EXPECT_EQ(count_files(".parquet"), 4);
}

TEST_F(TableWriteTest, MakesEvenABlindAppendStartAgainAfterANewDefinition) {
    TableWrite late(context(), table, table->latest());
    append(late.rows(), Numbers{1});
    TableWrite(context(), table, table->latest(), {{{"text", duckdb::LogicalType::VARCHAR}}}).commit("REPLACE");
    EXPECT_TRUE(mentions(error_of([&] { late.commit("TEST", CommitKind::BlindAppend); }), "another writer"));
}

TEST_F(TableWriteTest, ConflictsWithACompactionOnlyOverTheSameFile) {
    insert(numbers(0, 10000));
    const auto base = erase_if([](int64_t value) { return value < 1000; });
    ASSERT_GT(table->latest()->version, base->version);
    TableWrite removal(context(), table, base);
    remove_if(removal.rows(), [](int64_t value) { return value == 5000; });
    EXPECT_TRUE(mentions(error_of([&] { removal.commit("TEST"); }), "another writer"));
    TableWrite addition(context(), table, base);
    append(addition.rows(), Numbers{10000});
    EXPECT_EQ(live(addition.commit("TEST")->rows), numbers(1000, 10001));
}

}  // namespace
}  // namespace upwell
