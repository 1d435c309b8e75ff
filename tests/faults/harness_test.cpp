// The sweep is only as good as its interception and its model.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "durability.hpp"
#include "file_calls.hpp"
#include "sql/session.hpp"

namespace upwell::faults {
namespace {

class Harness : public testing::Test {
protected:
    std::string path(const std::string& name) const { return scratch.folder() + "/" + name; }

    void sync(DurabilityModel& model, const std::string& name) const {
        const int file = open(path(name).c_str(), O_RDONLY);
        model.observe();
        model.sync(file);
        close(file);
    }

    Scratch scratch;
};

TEST_F(Harness, FailsDuckDbsOwnReads) {
    scratch.restore({{"rows.csv", "n\n1\n"}});
    Session session(path("lake"));
    const auto query = "FROM read_csv('" + path("rows.csv") + "')";
    EXPECT_EQ(session.execute(query)->RowCount(), 1);
    const Interception interception(path("rows.csv"), [](const FileCall& call) {
        return Verdict{.error = call.function.ends_with("read") ? EIO : 0};
    });
    EXPECT_ANY_THROW(session.execute(query));
}

TEST_F(Harness, FailsTheStandardLibraryOnlyInTheWatchedFolder) {
    scratch.restore({{"in", std::nullopt}, {"inn", std::nullopt}});
    const Interception interception(path("in"), [](const FileCall&) { return Verdict{.error = EIO}; });
    EXPECT_FALSE(std::ofstream(path("in/file")));
    EXPECT_THROW(std::ignore = std::filesystem::exists(path("in")), std::filesystem::filesystem_error);
    EXPECT_THROW(std::filesystem::remove_all(path("in")), std::filesystem::filesystem_error);
    EXPECT_TRUE(std::ofstream(path("inn/file")));
}

TEST_F(Harness, CutsAWriteShort) {
    std::ofstream file(path("file"));
    {
        const Interception interception(scratch.folder(), [is_full = false](const FileCall&) mutable {
            return std::exchange(is_full, true) ? Verdict{.error = ENOSPC} : Verdict{.is_short = true};
        });
        EXPECT_FALSE(file << "abcd" << std::flush);
    }
    EXPECT_EQ(content_of(path("file")), "ab");
}

TEST_F(Harness, ContentAndNamesAreSyncedApart) {
    scratch.restore({{"old", "1"}});
    DurabilityModel model(scratch.folder());
    std::ofstream(path("draft")) << "2";
    std::filesystem::rename(path("draft"), path("new"));
    std::filesystem::remove(path("old"));
    model.observe();
    EXPECT_EQ(model.crash(Survivors::OnlySynced), (Image{{"old", "1"}}));
    EXPECT_EQ(model.crash(Survivors::AllNames), (Image{{"new", ""}}));
    EXPECT_EQ(model.crash(Survivors::Everything), (Image{{"new", "2"}}));
    sync(model, ".");
    EXPECT_EQ(model.crash(Survivors::OnlySynced), (Image{{"new", ""}}));
    sync(model, "new");
    EXPECT_EQ(model.crash(Survivors::OnlySynced), (Image{{"new", "2"}}));
}

TEST_F(Harness, ARandomMixTearsOnlyWhatIsUnsynced) {
    scratch.restore({{"file", "a"}});
    DurabilityModel model(scratch.folder());
    std::ofstream(path("file"), std::ios::app) << "bc";
    std::filesystem::create_directory(path("folder"));
    model.observe();
    std::set<std::string> contents;
    std::set<size_t> name_counts;
    for (int mix = 0; mix < 1000; ++mix) {
        const auto image = model.crash(Survivors::RandomMix);
        contents.insert(*image.at("file"));
        name_counts.insert(image.size());
    }
    using namespace std::string_literals;
    EXPECT_EQ(contents, (std::set{"a"s, "ab"s, "abc"s, "a\0\0"s, "a\0c"s, "ab\0"s}));
    EXPECT_EQ(name_counts, (std::set<size_t>{1, 2}));
}

}  // namespace
}  // namespace upwell::faults
