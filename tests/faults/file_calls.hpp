// This program defines libc's file calls itself, so it sees those of the engine, of DuckDB and of the C++ library.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace upwell::faults {

enum class Effect : uint8_t {
    Other,
    AddsName,  // needs room in a folder
    Writes,
    Syncs,
};

struct FileCall {
    std::string_view function;
    std::string path;
    Effect effect = Effect::Other;
    // For a call on an open file.
    int descriptor = -1;
};

struct Verdict {
    // The call fails with this errno, unless it is 0.
    int error = 0;
    // A write takes only half of its bytes.
    bool is_short = false;
};

// While it lives, `judge` is asked before each call on a path in `folder`, which must be canonical. Such calls run one
// at a time, whatever their thread, and the judge's own are not intercepted. Only one may live at a time.
class Interception {
public:
    using Judge = std::function<Verdict(const FileCall&)>;

    Interception(std::string folder, Judge judge);
    Interception(const Interception&) = delete;
    Interception& operator=(const Interception&) = delete;
    ~Interception();
};

}  // namespace upwell::faults
