#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "server/postgres/message.hpp"
#include "server/postgres/tls.hpp"

namespace upwell::server::postgres {

using Clock = std::chrono::steady_clock;

// A client's socket, buffered both ways. The client leaving, its time running out and the server stopping are fatal
// ClientErrors.
class Stream {
public:
    // The socket does not block, and `stop_event` becomes readable when the server stops. Both outlive this.
    Stream(int socket, int stop_event, Clock::time_point login_deadline);
    ~Stream();

    // Replaces the deadline by a limit on each wait.
    void allow_idling(std::chrono::seconds limit) { idle_limit_ = limit; }

    void start_tls(const Tls& tls);
    bool has_tls() const { return static_cast<bool>(tls_); }

    // A length and then the body, as the first message is.
    std::string read_body(size_t max_bytes);
    Message read_message(size_t max_bytes);

    std::string& output() { return output_; }
    void flush();
    void flush_if_full();
    // Sends what the socket takes without waiting.
    void flush_last() noexcept;

private:
    std::string read(size_t count);
    // Repeats a call of the socket or of OpenSSL until its result is positive.
    template <class Call>
    size_t complete(short event, const Call& call);
    void wait(short event) const;

    int socket_;
    int stop_event_;
    Clock::time_point login_deadline_;
    std::optional<std::chrono::seconds> idle_limit_;
    TlsConnection tls_{nullptr, nullptr};
    std::string input_;
    std::string_view unread_;
    std::string output_;
    size_t sent_bytes_ = 0;
};

}  // namespace upwell::server::postgres
