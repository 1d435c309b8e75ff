#include "scratch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/text.hpp"

namespace upwell::faults {

namespace fs = std::filesystem;

size_t digest_of(const Image& image) {
    std::string digests;
    for (const auto& [path, content] : image) {
        digests += fmt::format("{} {}\n", path, std::hash<std::optional<std::string>>{}(content));
    }
    return std::hash<std::string>{}(digests);
}

std::string content_of(const std::string& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return std::move(content).str();
}

Scratch::Scratch() {
    const fs::path memory = "/dev/shm";
    const auto parent = access(memory.c_str(), W_OK) == 0 ? memory : fs::temp_directory_path();
    folder_ = fs::canonical(parent) / ("upwell-faults-" + unique_id());
    fs::create_directory(folder_);
}

Scratch::~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
}

Image Scratch::save() const {
    Image image;
    for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
        auto& content = image[entry.path().lexically_relative(folder_)];
        if (!entry.is_directory()) content = content_of(entry.path());
    }
    return image;
}

void Scratch::restore(const Image& image) const {
    fs::remove_all(folder_);
    fs::create_directory(folder_);
    for (const auto& [path, content] : image) {
        if (content) {
            std::ofstream file;
            file.exceptions(std::ios::failbit | std::ios::badbit);
            file.open(folder_ + "/" + path, std::ios::binary);
            file << *content << std::flush;
        } else {
            fs::create_directory(folder_ + "/" + path);
        }
    }
}

}  // namespace upwell::faults
