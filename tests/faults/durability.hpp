// What a power loss may leave of a folder. A file's content is durable once the file is synced. A name that was made,
// changed or removed is durable once its folder is.
#pragma once

#include <sys/types.h>

#include <map>
#include <random>
#include <string>
#include <vector>

#include "scratch.hpp"

namespace upwell::faults {

enum class Survivors : uint8_t {
    OnlySynced,
    AllNames,    // but no unsynced content
    Everything,  // as when only the process dies
    RandomMix,   // any state that each name had since its sync, and content that is cut short or zeroed
};

// It looks at the real folder instead of following calls, so a write that is not intercepted is still lost.
class DurabilityModel {
public:
    // What is in the folder now is durable.
    explicit DurabilityModel(const std::string& folder, uint64_t seed = 0);
    DurabilityModel(const DurabilityModel&) = delete;
    DurabilityModel& operator=(const DurabilityModel&) = delete;
    ~DurabilityModel();

    // Catches up with the real folder.
    void observe();
    // Makes an open file or folder durable as it was last observed.
    void sync(int descriptor);
    Image crash(Survivors survivors);

private:
    static constexpr ino_t kAbsent = 0;

    struct Node {
        // Kept open, so that no other file gets this one's inode number.
        int descriptor = -1;
        bool is_folder = false;
        std::string content;
        std::string synced_content;
        // What each name has led to, from the durable inode to the present one.
        std::map<std::string, std::vector<ino_t>> names;
    };

    ino_t observe(const std::string& path);
    static void sync(Node& node);
    void add_survivors(const Node& folder, const std::string& prefix, Survivors survivors, Image& image);
    ino_t surviving_inode(const std::vector<ino_t>& history, Survivors survivors);
    std::string surviving_content(const Node& file, Survivors survivors);

    std::string folder_;
    std::mt19937_64 random_;
    std::map<ino_t, Node> nodes_;
    ino_t root_;
};

}  // namespace upwell::faults
