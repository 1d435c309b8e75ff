#include "stream/kafka/settings.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <duckdb/common/string_util.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace upwell::kafka {
namespace {

using duckdb::StringUtil;

constexpr std::string_view kVariablePrefix = "UPWELL_KAFKA_";
constexpr auto kQueryProperties = std::to_array<std::string_view>(
    {"client.id", "client.rack", "fetch.max.bytes", "isolation.level", "max.partition.fetch.bytes", "sasl.mechanism",
     "sasl.username", "security.protocol", "ssl.ca.location", "ssl.certificate.location",
     "ssl.endpoint.identification.algorithm", "ssl.key.location"});

}  // namespace

void check_query_properties(const Properties& properties) {
    for (const auto& [name, value] : properties) {
        if (std::ranges::count(kQueryProperties, name) > 0) continue;
        fail(duckdb::ExceptionType::BINDER,
             "a query, which is stored in the lake, cannot set the Kafka property {}. Give it in the variable {}{}, "
             "beside {}BOOTSTRAP_SERVERS. A query can set {}",
             quote_value(name), kVariablePrefix, StringUtil::Upper(StringUtil::Replace(name, ".", "_")),
             kVariablePrefix, fmt::join(kQueryProperties, ", "));
    }
}

Properties environment_properties(const std::string& servers) {
    Properties properties;
    for (char** variable = environ; *variable != nullptr; ++variable) {
        std::string_view text = *variable;
        if (!text.starts_with(kVariablePrefix)) continue;
        text.remove_prefix(kVariablePrefix.size());
        const size_t sign = text.find('=');
        const auto name = StringUtil::Replace(StringUtil::Lower(std::string(text.substr(0, sign))), "_", ".");
        properties[name] = text.substr(sign + 1);
    }
    return properties["bootstrap.servers"] == servers ? properties : Properties();
}

}  // namespace upwell::kafka
