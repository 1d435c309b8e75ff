// Avro's container files, and the rows in Paimon's.
#include "external/avro.hpp"
#include "external/paimon/binary_row.hpp"
#include "harness.hpp"

namespace upwell {
namespace {

void inspect(const AvroValue& value) {
    using duckdb::LogicalType;
    for (const auto& item : value.items()) inspect(item);
    if (value.is_number() || !value.items().empty()) return;
    succeeds([&] {
        for (const auto& type :
             {LogicalType(LogicalType::VARCHAR), LogicalType::DECIMAL(30, 2), LogicalType(LogicalType::TIMESTAMP)}) {
            const auto field = paimon::row_field(value.bytes(), 0, type, "");
            require(!field || field->type() == type, "a field has the type that was asked for");
        }
    });
}

}  // namespace
}  // namespace upwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace upwell;
    succeeds([&] { AvroFile(std::string(text_of(data, size)), "input").each_record(inspect); });
    return 0;
}
