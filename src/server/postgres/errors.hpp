// Errors as the protocol carries them, with a SQLSTATE.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace upwell::server::postgres {

namespace sqlstate {
inline constexpr auto kWarning = "01000";
inline constexpr auto kConnectionFailure = "08006";
inline constexpr auto kProtocolViolation = "08P01";
inline constexpr auto kNotSupported = "0A000";
inline constexpr auto kBadEncoding = "22021";
inline constexpr auto kBadValue = "22023";
inline constexpr auto kBadText = "22P02";
inline constexpr auto kBadBinary = "22P03";
inline constexpr auto kActiveTransaction = "25001";
inline constexpr auto kReadOnlyTransaction = "25006";
inline constexpr auto kNoTransaction = "25P01";
inline constexpr auto kFailedTransaction = "25P02";
inline constexpr auto kNoSuchStatement = "26000";
inline constexpr auto kBadAuthorization = "28000";
inline constexpr auto kBadPassword = "28P01";
inline constexpr auto kNoSuchCursor = "34000";
inline constexpr auto kNoSuchSavepoint = "3B001";
inline constexpr auto kSyntaxError = "42601";
inline constexpr auto kNoSuchObject = "42704";
inline constexpr auto kDuplicateCursor = "42P03";
inline constexpr auto kDuplicateStatement = "42P05";
inline constexpr auto kUnknownParameterType = "42P18";
inline constexpr auto kTooManyConnections = "53300";
inline constexpr auto kLimitExceeded = "54000";
inline constexpr auto kFixedSetting = "55P02";
inline constexpr auto kCancelled = "57014";
inline constexpr auto kShutdown = "57P01";
inline constexpr auto kIdleTimeout = "57P05";
}  // namespace sqlstate

// A fatal error ends the connection.
enum class Severity : uint8_t { Warning, Error, Fatal };

struct ClientError : std::runtime_error {
    ClientError(Severity level, const char* state, const std::string& message, std::string_view source = {})
        : std::runtime_error(message), severity(level), code(state), routine(source) {}

    Severity severity;
    const char* code;
    // The function of PostgreSQL that would raise it, where drivers look for that.
    std::string_view routine;
};

template <class... Args>
[[noreturn]] void refuse(const char* code, fmt::format_string<Args...> format, Args&&... args) {
    throw ClientError(Severity::Error, code, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void hang_up(const char* code, fmt::format_string<Args...> format, Args&&... args) {
    throw ClientError(Severity::Fatal, code, fmt::format(format, std::forward<Args>(args)...));
}

// Of any error, the engine's too.
ClientError to_client_error(const std::exception& error);

// As an ErrorResponse, or a NoticeResponse if it is a warning.
void write_error(std::string& output, const ClientError& error);

}  // namespace upwell::server::postgres
