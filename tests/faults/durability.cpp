#include "durability.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"

namespace upwell::faults {

DurabilityModel::DurabilityModel(const std::string& folder, uint64_t seed)
    : folder_(folder), random_(seed), root_(observe(folder)) {
    for (auto& [inode, node] : nodes_) sync(node);
}

DurabilityModel::~DurabilityModel() {
    for (const auto& [inode, node] : nodes_) close(node.descriptor);
}

void DurabilityModel::observe() { observe(folder_); }

ino_t DurabilityModel::observe(const std::string& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) return kAbsent;
    auto& node = nodes_[status.st_ino];
    if (node.descriptor < 0) node.descriptor = open(path.c_str(), O_PATH | O_CLOEXEC);
    node.is_folder = S_ISDIR(status.st_mode);
    if (!node.is_folder) {
        node.content = content_of(path);
        return status.st_ino;
    }
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
        node.names.try_emplace(entry.path().filename(), std::vector{kAbsent});
    }
    for (auto& [name, history] : node.names) {
        const auto inode = observe(fmt::format("{}/{}", path, name));
        if (inode != history.back()) history.push_back(inode);
    }
    return status.st_ino;
}

void DurabilityModel::sync(int descriptor) {
    struct stat status{};
    ensure(fstat(descriptor, &status) == 0, "a synced file is open");
    sync(nodes_.at(status.st_ino));
}

void DurabilityModel::sync(Node& node) {
    node.synced_content = node.content;
    for (auto& [name, history] : node.names) history = {history.back()};
}

Image DurabilityModel::crash(Survivors survivors) {
    Image image;
    add_survivors(nodes_.at(root_), "", survivors, image);
    return image;
}

void DurabilityModel::add_survivors(const Node& folder, const std::string& prefix, Survivors survivors, Image& image) {
    for (const auto& [name, history] : folder.names) {
        const auto inode = surviving_inode(history, survivors);
        if (inode == kAbsent) continue;
        const auto& node = nodes_.at(inode);
        auto& content = image[prefix + name];
        if (node.is_folder) {
            add_survivors(node, prefix + name + "/", survivors, image);
        } else {
            content = surviving_content(node, survivors);
        }
    }
}

ino_t DurabilityModel::surviving_inode(const std::vector<ino_t>& history, Survivors survivors) {
    if (survivors == Survivors::OnlySynced) return history.front();
    if (survivors != Survivors::RandomMix || history.size() == 1) return history.back();
    return history[random_() % history.size()];
}

std::string DurabilityModel::surviving_content(const Node& file, Survivors survivors) {
    if (survivors == Survivors::Everything) return file.content;
    if (survivors != Survivors::RandomMix || file.content == file.synced_content) return file.synced_content;
    const size_t shared = std::ranges::mismatch(file.content, file.synced_content).in1 - file.content.begin();
    const size_t cut = shared + random_() % (file.content.size() - shared + 1);
    auto content = file.content;
    switch (random_() % 4) {
        case 0: return file.synced_content;
        case 1: return content.substr(0, cut);
        // The size, and even the last blocks, may reach the disk before the others do.
        case 2: std::fill_n(&content[cut], random_() % (content.size() - cut + 1), '\0'); return content;
        default: return content;
    }
}

}  // namespace upwell::faults
