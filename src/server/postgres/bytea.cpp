#include "server/postgres/bytea.hpp"

#include <algorithm>
#include <duckdb/common/string_util.hpp>
#include <duckdb/common/types/blob.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/function/cast/default_casts.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "server/postgres/errors.hpp"
#include "server/postgres/settings.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::StringUtil;

bool text_to_blob(duckdb::Vector& source, duckdb::Vector& result, duckdb::idx_t count,
                  duckdb::CastParameters& parameters) {
    bool cast_all = true;
    duckdb::UnaryExecutor::ExecuteWithNulls<duckdb::string_t, duckdb::string_t>(
        source, result, count, [&](duckdb::string_t text, duckdb::ValidityMask& validity, duckdb::idx_t row) {
            const std::string_view view(text.GetData(), text.GetSize());
            if (is_hex_bytea(view)) return duckdb::StringVector::AddStringOrBlob(result, parse_bytea(view));
            if (duckdb::idx_t size = 0; duckdb::Blob::TryGetBlobSize(text, size, parameters))
                return duckdb::StringVector::AddStringOrBlob(result, duckdb::Blob::ToBlob(text));
            validity.SetInvalid(row);
            cast_all = false;
            return duckdb::string_t("");
        });
    return cast_all;
}

duckdb::BoundCastInfo bind_cast(duckdb::BindCastInput& input, const duckdb::LogicalType& source,
                                const duckdb::LogicalType& target) {
    if (input.context && has_published_settings(*input.context)) return text_to_blob;
    return duckdb::DefaultCasts::GetDefaultCastFunction(input, source, target);
}

}  // namespace

bool is_hex_bytea(std::string_view text) {
    return text.starts_with("\\x") && text.size() % 2 == 0 &&
           std::ranges::all_of(text.substr(2), StringUtil::CharacterIsHex);
}

std::string parse_bytea(std::string_view text) {
    std::string bytes;
    if (is_hex_bytea(text)) {
        for (size_t at = 2; at < text.size(); at += 2)
            bytes += static_cast<char>(StringUtil::GetHexValue(text[at]) * 16 + StringUtil::GetHexValue(text[at + 1]));
        return bytes;
    }
    for (size_t at = 0; at < text.size(); ++at) {
        const bool is_escape = text[at] == '\\';
        if (is_escape) ++at;
        if (!is_escape || text.substr(at).starts_with('\\')) {
            bytes += text[at];
            continue;
        }
        const std::string octal(text.substr(at, 3));
        if (octal.size() < 3 || octal.find_first_not_of("01234567") != std::string::npos || octal[0] > '3')
            refuse(sqlstate::kBadText, "a bytea value has a bad escape");
        bytes += static_cast<char>(std::stoi(octal, nullptr, 8));
        at += 2;
    }
    return bytes;
}

void append_hex_bytea(std::string& output, std::string_view bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    output += "\\x";
    for (const unsigned char byte : bytes) output.append({kDigits[byte >> 4U], kDigits[byte & 15U]});
}

void add_bytea_cast(duckdb::DatabaseInstance& database) {
    duckdb::ExtensionLoader(database, "upwell")
        .RegisterCastFunction(duckdb::LogicalType::VARCHAR, duckdb::LogicalType::BLOB, bind_cast);
}

}  // namespace upwell::server::postgres
