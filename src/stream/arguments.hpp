// The named arguments of a source's function, which are all text, as Spark's options are.
#pragma once

#include <duckdb/function/table_function.hpp>
#include <optional>
#include <span>

namespace upwell {

void declare_arguments(duckdb::TableFunction& function, std::span<const char* const> names);

// It does not outlive the input. Names compare without case.
class Arguments {
public:
    explicit Arguments(const duckdb::TableFunctionBindInput& input) : named_(input.named_parameters) {}

    std::optional<std::string> text(const std::string& name) const;
    std::optional<bool> flag(const std::string& name) const;
    std::optional<int64_t> count(const std::string& name) const;
    // One of the choices, spelt as it is there.
    std::optional<std::string> choice(const std::string& name, const std::vector<std::string>& choices) const;
    // What stands between its commas.
    std::optional<std::vector<std::string>> list(const std::string& name) const;

private:
    const duckdb::named_parameter_map_t& named_;
};

}  // namespace upwell
