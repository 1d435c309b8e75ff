// A folder that is saved and put back, so that every fault starts from the same files.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace upwell::faults {

// The content of each file by its relative path. A folder has none.
using Image = std::map<std::string, std::optional<std::string>>;

size_t digest_of(const Image& image);
std::string content_of(const std::string& path);

// In memory where the system allows, since the model of power loss needs no real sync.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    // Canonical.
    const std::string& folder() const { return folder_; }
    Image save() const;
    void restore(const Image& image) const;

private:
    std::string folder_;
};

}  // namespace upwell::faults
