#include "json_mutator.hpp"

#include <random>

#include "base/json.hpp"
#include "harness.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace upwell {
namespace {

using Random = std::minstd_rand;

Json parse(const std::string& text) { return Json::parse(text, nullptr, /*allow_exceptions=*/false); }

std::string dump(const Json& value) {
    return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

void collect(Json& value, std::vector<Json*>& values) {
    values.push_back(&value);
    if (!value.is_structured()) return;
    for (auto& child : value) collect(child, values);
}

std::string mutate_bytes(const std::string& text) {
    constexpr size_t kRoom = 32;
    std::vector<uint8_t> bytes(text.begin(), text.end());
    bytes.resize(text.size() + kRoom);
    return text_of(bytes.data(), LLVMFuzzerMutate(bytes.data(), text.size(), bytes.size()));
}

void mutate(Json& root, Random& random) {
    static const auto extremes = Json::parse(R"json([
        null, true, false, "", [], {}, 0, 1, -1, 0.5, 1e308, -1e308, 2147483648, 4294967295, 4294967296,
        9223372036854775807, -9223372036854775808, 18446744073709551615, "\u0000", "%", "NaN", "infinity",
        "boolean", "byte", "long", "float", "string", "binary", "date", "timestamp", "decimal(38,38)"])json");
    std::vector<Json*> values;
    collect(root, values);
    auto& value = *values[random() % values.size()];
    auto inner = value.is_string() ? parse(value) : Json();
    if (inner.is_structured() && random() % 8 != 0) {
        mutate(inner, random);
        value = dump(inner);
    } else if (random() % 3 == 0) {
        value = extremes[random() % extremes.size()];
    } else if (random() % 4 == 0) {
        value = Json(*values[random() % values.size()]);
    } else if (value.is_string()) {
        value = mutate_bytes(value);
    } else if (value.is_number()) {
        value = random() % 10;
    } else if (value.is_structured() && !value.empty()) {
        const auto child = std::next(value.begin(), random() % value.size());
        if (value.is_array() && random() % 2 == 0) {
            value.push_back(Json(*child));
        } else {
            value.erase(child);
        }
    }
}

}  // namespace

size_t mutate_json_lines(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
    Random random(seed);
    if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
    auto text = text_of(data, size);
    const size_t start = text.rfind('\n', random() % size) + 1;
    const auto line = text.substr(start, text.find('\n', start) - start);
    auto value = parse(line);
    if (value.is_discarded()) return LLVMFuzzerMutate(data, size, max_size);
    mutate(value, random);
    text.replace(start, line.size(), dump(value));
    if (text.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
    std::ranges::copy(text, data);
    return text.size();
}

}  // namespace upwell
