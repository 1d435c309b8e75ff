#include <fstream>
#include <random>

#include "lake_fixture.hpp"

namespace upwell {
namespace {

using Weights = std::map<int64_t, int>;

class TableLogTest : public TableTest {
protected:
    std::string entry(int64_t version) const {
        return fmt::format("{}/_delta_log/{:020}.json", table->location(), version);
    }

    Weights net(const std::vector<FileChange>& changes) const {
        Weights weights;
        for (const auto& change : changes) {
            const auto values = stored(*change.file);
            for (const auto row : change.rows) weights[values.at(row)] += change.weight;
        }
        std::erase_if(weights, [](const auto& weight) { return weight.second == 0; });
        return weights;
    }

    Weights difference(const Snapshot& from, const Snapshot& to) const {
        Weights weights;
        for (const auto value : live(from.rows)) --weights[value];
        for (const auto value : live(to.rows)) ++weights[value];
        std::erase_if(weights, [](const auto& weight) { return weight.second == 0; });
        return weights;
    }

    // Commits until there is a checkpoint, and returns its version.
    int64_t fill_log() {
        while (count_files(".checkpoint.parquet") == 0) {
            commit([&](TableWrite& write) { write.set_domain("filler", std::string(30000, 'x') + unique_id()); });
        }
        return table->latest()->version;
    }
};

TEST_F(TableLogTest, GivesTheSamePointerUntilSomethingIsNew) {
    const auto other = reopen();
    const auto first = other->latest();
    EXPECT_EQ(other->latest(), first);
    insert({1});
    EXPECT_EQ(live(other->latest()->rows), Numbers{1});
    EXPECT_EQ(other->at(0), first);
    EXPECT_EQ(other->at(2), nullptr);
}

TEST_F(TableLogTest, ChangesEqualTheDifferenceOfAnyTwoVersions) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    int64_t next = 0;
    for (int step = 0; step < 60; ++step) {
        commit([&](TableWrite& write) {
            const int64_t modulus = 2 + random() % 60;
            if (random() % 25 == 0) write.rows().reset();
            if (random() % 2 == 0) remove_if(write.rows(), [&](int64_t value) { return value % modulus == step % 2; });
            const int64_t count = random() % 5 == 0 ? 3000 : random() % 20;
            append(write.rows(), numbers(next, next + count));
            next += count;
        });
    }
    const auto cold = reopen();
    const int64_t versions = cold->latest()->version + 1;
    for (int pair = 0; pair < 60; ++pair) {
        const auto [low, high] = std::minmax({random() % versions, random() % versions});
        auto& reader = pair % 2 == 0 ? *table : *cold;
        const auto from = reader.at(low);
        const auto to = reader.at(high);
        EXPECT_EQ(net(reader.changes(*from, *to)), difference(*from, *to)) << low << " to " << high;
    }
}

TEST_F(TableLogTest, ChangesLeaveOutCompactionAndRowsThatCameAndWent) {
    const auto from = insert(numbers(0, 10000));
    insert(numbers(10000, 15000));
    erase_if([](int64_t value) { return value < 2000 || value >= 10000; });
    const auto to = table->latest();
    ASSERT_NE(to->rows->files.at(0)->id(), from->rows->files.at(0)->id());
    const auto changes = table->changes(*from, *to);
    ASSERT_EQ(changes.size(), 1);
    EXPECT_EQ(changes[0].weight, -1);
    EXPECT_EQ(changes[0].rows.cardinality(), 2000);
}

TEST_F(TableLogTest, ACheckpointStandsForTheEntriesBeforeIt) {
    const auto first = insert(numbers(0, 5000));
    commit([&](TableWrite& write) {
        remove_if(write.rows(), [](int64_t value) { return value < 5; });
        append(write.state("s", schema), numbers(0, 3000));
        remove_if(write.state("s", schema), [](int64_t value) { return value < 3; });
        write.set_domain("notes", "kept");
    });
    const int64_t checkpoint = fill_log();
    const auto last = insert({5000});
    for (int64_t version = 0; version <= checkpoint; ++version) std::filesystem::remove(entry(version));

    const auto cold = reopen();
    const auto read = cold->latest();
    EXPECT_EQ(read->version, last->version);
    EXPECT_EQ(live(read->rows), numbers(5, 5001));
    EXPECT_EQ(live(read->states.at("s")), numbers(3, 3000));
    EXPECT_EQ(read->domains, last->domains);
    EXPECT_EQ(delta::header_of(*read).protocol, delta::header_of(*last).protocol);
    EXPECT_EQ(delta::header_of(*read).metadata, delta::header_of(*last).metadata);
    EXPECT_EQ(read->rows->files.at(0)->id(), first->rows->files.at(0)->id());
    EXPECT_EQ(cold->at(first->version), nullptr);
    EXPECT_EQ(cold->at(checkpoint)->version, checkpoint);
    EXPECT_EQ(net(cold->changes(*first, *read)), difference(*first, *read));
}

TEST_F(TableLogTest, DoesNotCommitIntoARemovedPartOfTheLog) {
    const auto stale = reopen();
    TableWrite write(context(), stale, stale->latest());
    append(write.rows(), Numbers{1});
    const int64_t checkpoint = fill_log();
    for (int64_t version = 0; version < checkpoint; ++version) std::filesystem::remove(entry(version));
    EXPECT_TRUE(mentions(error_of([&] { write.commit("TEST"); }), "has been removed from its log"));
    EXPECT_FALSE(std::filesystem::exists(entry(1)));
    EXPECT_EQ(stale->latest()->version, checkpoint);
}

TEST_F(TableLogTest, NamesALogEntryThatIsMissingOrDamaged) {
    insert({1});
    insert({2});
    const auto cold = reopen();
    for (const auto* content : {"", R"({"add":{"path":)", R"({"add":{"path":7}})", "[1]"}) {
        std::ofstream(entry(1)) << content;
        EXPECT_TRUE(mentions(error_of([&] { cold->latest(); }), entry(1) + "' is damaged"));
    }
    std::filesystem::remove(entry(1));
    EXPECT_TRUE(mentions(error_of([&] { cold->latest(); }), entry(1) + "' is missing"));
}

TEST_F(TableLogTest, NamesADamagedVectorOrDataFile) {
    insert(numbers(0, 5000));
    const auto file = erase_if([](int64_t value) { return value == 1; })->rows->files.at(0);
    for (const auto& found : std::filesystem::directory_iterator(table->location())) {
        if (found.is_regular_file()) std::fstream(found.path()).seekp(-6, std::ios::end) << "damage";
    }
    const auto cold = reopen()->latest()->rows->files.at(0);
    EXPECT_TRUE(mentions(error_of([&] { cold->deleted(); }), ".bin' is damaged"));
    EXPECT_TRUE(mentions(error_of([&] { stored(*cold); }), file->parquet()->location()));
}

TEST_F(TableLogTest, RefusesByNameWhatItCouldMisreadOrBreak) {
    const auto with_protocol = [&](const std::string& protocol) {
        std::ofstream(entry(1)) << R"({"protocol":)" << protocol << "}\n";
        return error_of([&] { TableWrite(context(), table, reopen()->latest()).commit("TEST"); });
    };
    EXPECT_TRUE(
        mentions(with_protocol(R"({"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["variantType"]})"),
                 "cannot read the Delta table"));
    EXPECT_TRUE(
        mentions(with_protocol(R"({"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["rowTracking"]})"),
                 "the feature rowTracking"));

    auto metadata = delta::header_of(*table->at(0)).metadata;
    metadata.configuration["upwell.formatVersion"] = "2";
    std::ofstream(entry(1)) << delta::encode_commit({.metadata = metadata});
    EXPECT_TRUE(mentions(error_of([&] { reopen()->latest(); }), "format version 2"));
}

TEST(DeletionVectorTest, KeepsSeveralVectorsInAFolder) {
    const std::string folder = std::filesystem::temp_directory_path() / ("upwell-test-" + unique_id());
    RowBitmap dense;
    dense.addRange(70000, 200000);
    delta::VectorPack pack("inner", unique_id());
    const auto first = pack.add(RowBitmap({3, 4000000000U}));
    const auto second = pack.add(dense);
    const auto store = local_file_store();
    store->write(folder + "/" + pack.path(), pack.content());
    EXPECT_TRUE(pack.path().starts_with("inner/deletion_vector_"));
    EXPECT_EQ(delta::read_vector(*store, folder, first), RowBitmap({3, 4000000000U}));
    EXPECT_EQ(delta::read_vector(*store, folder, second), dense);
    store->remove_folder(folder);
}

}  // namespace
}  // namespace upwell
