#include "server/postgres/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/tasks.hpp"
#include "server/postgres/errors.hpp"

namespace upwell::server::postgres {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10U;

}  // namespace

Stream::Stream(int socket, int stop_event, Clock::time_point login_deadline)
    : socket_(socket), stop_event_(stop_event), login_deadline_(login_deadline), input_(kBufferBytes, '\0') {}

Stream::~Stream() {
    if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
}

void Stream::wait(short event) const {
    const auto deadline = idle_limit_ ? Clock::now() + *idle_limit_ : login_deadline_;
    std::array<pollfd, 2> watched{{{socket_, event, 0}, {stop_event_, POLLIN, 0}}};
    while (watched[0].revents == 0) {
        const auto left_ms = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
        if (left_ms <= 0 && idle_limit_) hang_up(sqlstate::kIdleTimeout, "the connection was idle for too long");
        if (left_ms <= 0) hang_up(sqlstate::kCancelled, "the client took too long to log in");
        poll(watched.data(), watched.size(), static_cast<int>(std::min<int64_t>(left_ms, INT32_MAX)));
        if (watched[1].revents != 0) hang_up(sqlstate::kShutdown, "the server is stopping");
    }
}

template <class Call>
size_t Stream::complete(short event, const Call& call) {
    while (true) {
        if (tls_) ERR_clear_error();
        const auto result = call();
        if (result > 0) return result;
        const int need = tls_ ? SSL_get_error(tls_.get(), static_cast<int>(result)) : SSL_ERROR_NONE;
        if (need == SSL_ERROR_WANT_READ || need == SSL_ERROR_WANT_WRITE) {
            wait(need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
        } else if (!tls_ && result < 0 && (errno == EAGAIN || errno == EINTR)) {
            wait(event);
        } else {
            hang_up(sqlstate::kConnectionFailure, "the connection was lost");
        }
    }
}

void Stream::start_tls(const Tls& tls) {
    // Someone in the middle could have put it there, to be taken for what the client encrypted.
    if (!unread_.empty()) hang_up(sqlstate::kProtocolViolation, "unencrypted data follows the request for TLS");
    output_ += 'S';
    flush();
    tls_ = tls.connection(socket_);
    complete(POLLIN, [&] { return SSL_accept(tls_.get()); });
}

std::string Stream::read(size_t count) {
    // It grows with what arrives, not with what the client announces.
    std::string bytes;
    while (bytes.size() < count) {
        if (unread_.empty()) {
            const size_t received = complete(POLLIN, [&] {
                return tls_ ? SSL_read(tls_.get(), input_.data(), kBufferBytes)
                            : recv(socket_, input_.data(), kBufferBytes, 0);
            });
            unread_ = {input_.data(), received};
        }
        const auto part = unread_.substr(0, count - bytes.size());
        bytes += part;
        unread_.remove_prefix(part.size());
    }
    return bytes;
}

std::string Stream::read_body(size_t max_bytes) {
    const auto length = Fields(read(sizeof(uint32_t))).number<uint32_t>();
    if (length < sizeof(length) || length > max_bytes) {
        hang_up(sqlstate::kProtocolViolation, "a message has a length of {} bytes, which is not from 4 to {}", length,
                max_bytes);
    }
    return read(length - sizeof(length));
}

Message Stream::read_message(size_t max_bytes) {
    const char type = read(1).front();
    return {type, read_body(max_bytes)};
}

void Stream::flush() {
    while (sent_bytes_ < output_.size()) {
        const auto part = std::string_view(output_).substr(sent_bytes_, INT32_MAX);
        sent_bytes_ += complete(POLLOUT, [&] {
            return tls_ ? SSL_write(tls_.get(), part.data(), static_cast<int>(part.size()))
                        : send(socket_, part.data(), part.size(), MSG_NOSIGNAL);
        });
    }
    sent_bytes_ = 0;
    output_.clear();
    if (output_.capacity() > 16 * kBufferBytes) output_.shrink_to_fit();
}

void Stream::flush_if_full() {
    if (output_.size() >= kBufferBytes) flush();
}

void Stream::flush_last() noexcept {
    allow_idling({});
    attempt([&] { flush(); });
}

}  // namespace upwell::server::postgres
