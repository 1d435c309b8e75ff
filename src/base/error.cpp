#include "base/error.hpp"

#include <duckdb/common/error_data.hpp>

namespace upwell {
namespace {

constexpr auto kFaultKey = "upwell_fault";

std::string label(Fault fault) { return std::to_string(static_cast<int>(fault)); }

}  // namespace

void raise_error(duckdb::ExceptionType type, const std::string& message) { throw duckdb::Exception(type, message); }

void raise_fault(Fault fault, const std::string& message) {
    const duckdb::unordered_map<std::string, std::string> extra{{kFaultKey, label(fault)}};
    switch (fault) {
        case Fault::Conflict: throw duckdb::Exception(extra, duckdb::ExceptionType::TRANSACTION, message);
        case Fault::Absent:
        case Fault::CacheDamage: throw duckdb::Exception(extra, duckdb::ExceptionType::IO, message);
        case Fault::Defect: break;
    }
    throw duckdb::Exception(extra, duckdb::ExceptionType::EXECUTOR, "defect in Upwell: " + message);
}

bool is_fault(const std::exception& error, Fault fault) {
    const duckdb::ErrorData data(error);
    const auto found = data.ExtraInfo().find(kFaultKey);
    return found != data.ExtraInfo().end() && found->second == label(fault);
}

std::string message_of(const std::exception& error) { return duckdb::ErrorData(error).Message(); }

}  // namespace upwell
