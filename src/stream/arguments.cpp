#include "stream/arguments.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell {

using duckdb::StringUtil;

void declare_arguments(duckdb::TableFunction& function, std::span<const char* const> names) {
    for (const auto* name : names) function.named_parameters[name] = duckdb::LogicalType::VARCHAR;
}

std::optional<std::string> Arguments::text(const std::string& name) const {
    const auto found = named_.find(name);
    if (found == named_.end()) return std::nullopt;
    if (found->second.IsNull()) fail(duckdb::ExceptionType::BINDER, "the option {} cannot be NULL", name);
    return found->second.ToString();
}

std::optional<bool> Arguments::flag(const std::string& name) const {
    const auto chosen = choice(name, {"true", "false"});
    return chosen ? std::optional(*chosen == "true") : std::nullopt;
}

std::optional<int64_t> Arguments::count(const std::string& name) const {
    const auto given = text(name);
    if (!given) return std::nullopt;
    const auto number = whole_number(*given);
    if (number.value_or(-1) < 0)
        fail(duckdb::ExceptionType::BINDER, "the option {} takes a whole number, not {}", name, quote_value(*given));
    return number;
}

std::optional<std::string> Arguments::choice(const std::string& name, const std::vector<std::string>& choices) const {
    const auto given = text(name);
    if (!given) return std::nullopt;
    for (const auto& candidate : choices) {
        if (StringUtil::CIEquals(candidate, *given)) return candidate;
    }
    fail(duckdb::ExceptionType::BINDER, "the option {} takes one of {}, not {}", name, fmt::join(choices, ", "),
         quote_value(*given));
}

std::optional<std::vector<std::string>> Arguments::list(const std::string& name) const {
    const auto given = text(name);
    if (!given) return std::nullopt;
    std::vector<std::string> items;
    for (auto& item : StringUtil::Split(*given, ',')) {
        StringUtil::Trim(item);
        if (!item.empty()) items.push_back(item);
    }
    return items;
}

}  // namespace upwell
