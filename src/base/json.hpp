#pragma once

#include <concepts>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <utility>

namespace upwell {

template <class T, class Void = void>
struct JsonConversion : nlohmann::adl_serializer<T, Void> {};

// The library's own conversion takes any number, and wraps around or is undefined.
template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
struct JsonConversion<Integer> {
    template <class Value>
    static void to_json(Value& json, Integer number) {
        nlohmann::to_json(json, number);
    }

    template <class Value>
    static void from_json(const Value& json, Integer& number) {
        const auto* natural = json.template get_ptr<const uint64_t*>();
        const auto* negative = json.template get_ptr<const int64_t*>();
        if (natural != nullptr ? !std::in_range<Integer>(*natural)
                               : negative == nullptr || !std::in_range<Integer>(*negative)) {
            throw Value::out_of_range::create(406, "expected a whole number within its field's range", &json);
        }
        number = natural != nullptr ? static_cast<Integer>(*natural) : static_cast<Integer>(*negative);
    }
};

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, int64_t, uint64_t, double, std::allocator,
                                  JsonConversion>;

// Throws the JSON library's errors, also for text that is nested too deeply to work on.
Json parse_json(std::string_view text);

// Writers differ in whether they leave a field out or set it to null.
template <class T>
std::optional<T> optional_field(const Json& object, const char* name) {
    const auto found = object.find(name);
    return found == object.end() || found->is_null() ? std::nullopt : std::optional(found->get<T>());
}

template <class T>
T field_or_empty(const Json& object, const char* name) {
    return optional_field<T>(object, name).value_or(T{});
}

}  // namespace upwell
