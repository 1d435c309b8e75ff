#include "server/postgres/startup.hpp"

#include <algorithm>
#include <set>

#include "server/postgres/errors.hpp"
#include "server/postgres/scram.hpp"

namespace upwell::server::postgres {
namespace {

constexpr uint32_t kProtocolVersion = 3U << 16U;
constexpr uint32_t kCancelRequest = 80877102;
constexpr uint32_t kTlsRequest = 80877103;
constexpr uint32_t kGssRequest = 80877104;

// Spaces separate them, and a backslash escapes.
std::vector<std::string> split_arguments(const std::string& text) {
    std::vector<std::string> arguments(1);
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == ' ') {
            arguments.emplace_back();
        } else {
            arguments.back() += text[at] == '\\' && at + 1 < text.size() ? text[++at] : text[at];
        }
    }
    return arguments;
}

// Each is `-c name=value` or `--name=value`.
void read_options(const std::string& options, Greeting& greeting) {
    for (auto argument : split_arguments(options)) {
        if (argument.starts_with("-c") || argument.starts_with("--")) argument.erase(0, 2);
        if (argument.empty()) continue;
        const size_t equals = argument.find('=');
        if (equals == std::string::npos)
            hang_up(sqlstate::kSyntaxError, "expected -c name=value among the options, not \"{}\"", argument);
        auto name = argument.substr(0, equals);
        std::ranges::replace(name, '-', '_');
        greeting.settings.emplace_back(name, argument.substr(equals + 1));
    }
}

Greeting read_greeting(Stream& stream, uint32_t version, Fields& fields) {
    if (version >> 16U != kProtocolVersion >> 16U) {
        hang_up(sqlstate::kNotSupported, "the client speaks protocol {}.{}, and the server 3.0", version >> 16U,
                version & 0xFFFFU);
    }
    Greeting greeting;
    std::vector<std::string> extensions;
    for (auto name = fields.text(); !name.empty(); name = fields.text()) {
        auto value = fields.text();
        if (name == "user") {
            greeting.user = std::move(value);
        } else if (name == "options") {
            read_options(value, greeting);
        } else if (name.starts_with("_pq_.")) {
            extensions.push_back(name);
        } else if (name != "database") {
            greeting.settings.emplace_back(name, std::move(value));
        }
    }
    fields.expect_end();
    if (greeting.user.empty()) hang_up(sqlstate::kBadAuthorization, "the start-up message names no user");
    if (version != kProtocolVersion || !extensions.empty()) {
        Outgoing negotiation(stream.output(), 'v');
        negotiation.number(kProtocolVersion).number<int32_t>(extensions.size());
        for (const auto& name : extensions) negotiation.text(name);
    }
    return greeting;
}

}  // namespace

std::variant<Greeting, CancelKey> read_startup(Stream& stream, const Tls& tls) {
    for (std::set<uint32_t> requests;;) {
        const auto body = stream.read_body(kMaxLoginMessageBytes);
        Fields fields(body);
        const auto code = fields.number<uint32_t>();
        if (code == kCancelRequest) return CancelKey{fields.number<int32_t>(), fields.number<uint32_t>()};
        if (code != kTlsRequest && code != kGssRequest) return read_greeting(stream, code, fields);
        if (stream.has_tls() || !requests.insert(code).second)
            hang_up(sqlstate::kProtocolViolation, "the client has asked for encryption already");
        if (code == kTlsRequest) {
            stream.start_tls(tls);
        } else {
            stream.output() += 'N';
            stream.flush();
        }
    }
}

}  // namespace upwell::server::postgres
