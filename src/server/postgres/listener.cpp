#include "server/postgres/listener.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <atomic>
#include <list>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "server/log.hpp"
#include "server/postgres/conversation.hpp"
#include "server/postgres/descriptor.hpp"
#include "server/postgres/scram.hpp"
#include "server/postgres/startup.hpp"

namespace upwell::server::postgres {
namespace {

// How often running statements are checked for a timeout or a client that has left.
constexpr std::chrono::milliseconds kWatchInterval{50};
// Room beyond the limit for clients that are logging in or cancelling.
constexpr size_t kSpareConnections = 100;

void turn_on(int socket, int level, int option) {
    const int on = 1;
    setsockopt(socket, level, option, &on, sizeof(on));
}

Descriptor listen_on(const std::string& host, uint16_t port) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
        fail(duckdb::ExceptionType::IO, "cannot listen on {}: {}", host, gai_strerror(error));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
    int error = 0;
    for (const auto* address = found; address != nullptr; address = address->ai_next) {
        Descriptor listening(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        turn_on(listening.get(), SOL_SOCKET, SO_REUSEADDR);
        if (bind(listening.get(), address->ai_addr, address->ai_addrlen) == 0 &&
            listen(listening.get(), SOMAXCONN) == 0)
            return listening;
        error = errno;
    }
    fail(duckdb::ExceptionType::IO, "cannot listen on port {} of {}: {}; --pg-port chooses another", port, host,
         std::generic_category().message(error));
}

// `query` is getsockname or getpeername.
std::string address_of(int socket, int (*query)(int, sockaddr*, socklen_t*)) {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof(storage);
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (query(socket, address, &size) != 0 || getnameinfo(address, size, host.data(), host.size(), port.data(),
                                                          port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return "an unknown address";
    return fmt::format(fmt::runtime(storage.ss_family == AF_INET6 ? "[{}]:{}" : "{}:{}"), host.data(), port.data());
}

bool has_left(int socket) {
    pollfd watched{socket, POLLRDHUP, 0};
    return poll(&watched, 1, 0) > 0;
}

struct Client {
    Descriptor socket;
    CancelKey key;
    WatchedSession session;
    // Guarded by the loop's mutex.
    bool has_logged_in = false;
    std::atomic<bool> has_ended = false;
    std::jthread thread;
};

}  // namespace

class Listener::Loop {
public:
    Loop(std::shared_ptr<SharedLake> lake, Access access, const Options& options)
        : lake_(std::move(lake)), access_(std::move(access)), options_(options) {
        ensure(stop_event_.get() >= 0, "the system has a file descriptor to spare");
        thread_ = std::jthread([this] { run(); });
    }

    ~Loop() { eventfd_write(stop_event_.get(), 1); }

    std::string address() const { return address_of(socket_.get(), getsockname); }

private:
    void run() {
        auto next_watch = Clock::now();
        for (std::array<pollfd, 2> watched{{{socket_.get(), POLLIN, 0}, {stop_event_.get(), POLLIN, 0}}};
             watched[1].revents == 0;) {
            poll(watched.data(), watched.size(), clients_.empty() ? -1 : static_cast<int>(kWatchInterval.count()));
            if (Clock::now() >= next_watch || is_crowded()) {
                watch_clients();
                next_watch = Clock::now() + kWatchInterval;
            }
            if (watched[0].revents != 0) attempt([&] { accept_client(); });
        }
        for (auto& client : clients_)
            client.session.interrupt({Severity::Fatal, sqlstate::kShutdown, "the server is stopping"});
        for (watch_clients(); !clients_.empty(); watch_clients()) std::this_thread::sleep_for(kWatchInterval / 5);
    }

    void watch_clients() {
        const std::scoped_lock lock(mutex_);
        clients_.remove_if([](const Client& client) { return client.has_ended || !client.thread.joinable(); });
        for (auto& client : clients_) client.session.watch([&] { return has_left(client.socket.get()); });
    }

    bool is_crowded() const { return clients_.size() >= options_.max_connections + kSpareConnections; }

    ClientError too_many() const {
        return {Severity::Fatal, sqlstate::kTooManyConnections,
                fmt::format("too many connections; the limit is {}", options_.max_connections)};
    }

    void accept_client() {
        Descriptor socket(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (socket.get() < 0) {
            // Without descriptors the client stays in the queue, and the loop would spin.
            if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(kWatchInterval);
            return;
        }
        if (is_crowded()) {
            std::string refusal;
            write_error(refusal, too_many());
            send(socket.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
            return;
        }
        turn_on(socket.get(), IPPROTO_TCP, TCP_NODELAY);
        turn_on(socket.get(), SOL_SOCKET, SO_KEEPALIVE);
        last_id_ = last_id_ % INT32_MAX + 1;
        const CancelKey key{last_id_, static_cast<uint32_t>(std::stoul(random_token(4), nullptr, 16))};
        const std::scoped_lock lock(mutex_);
        auto& client = clients_.emplace_back(std::move(socket), key);
        client.thread = std::jthread([this, &client] {
            attempt([&] { serve(client); });
            client.session.replace(nullptr);
            client.has_ended = true;
            shutdown(client.socket.get(), SHUT_RDWR);
        });
    }

    void serve(Client& client) {
        Stream stream(client.socket.get(), stop_event_.get(),
                      Clock::now() + std::chrono::seconds(options_.login_seconds));
        try {
            const auto request = read_startup(stream, tls_);
            if (const auto* key = std::get_if<CancelKey>(&request)) return cancel(*key);
            const auto& greeting = std::get<Greeting>(request);
            const auto& user = log_in(client, stream, greeting.user);
            stream.allow_idling(std::chrono::seconds(options_.idle_seconds));
            converse(stream, client.session, {lake_, user, client.key, greeting});
        } catch (const std::exception& error) {
            auto last = to_client_error(error);
            last.severity = Severity::Fatal;
            if (last.code == std::string_view(sqlstate::kBadPassword))
                log("A wrong name or password came from " + address_of(client.socket.get(), getpeername));
            write_error(stream.output(), last);
            stream.flush_last();
        }
    }

    const User& log_in(Client& client, Stream& stream, const std::string& name) {
        if (!access_.is_loopback && !stream.has_tls())
            hang_up(sqlstate::kBadAuthorization, "this server needs TLS; connect with sslmode=require");
        const auto& user = scram_.authenticate(stream, name, stream.has_tls() ? tls_.channel_binding() : "");
        const std::scoped_lock lock(mutex_);
        const auto is_connected = [](const Client& other) { return other.has_logged_in && !other.has_ended; };
        if (std::ranges::count_if(clients_, is_connected) >= options_.max_connections) throw too_many();
        client.has_logged_in = true;
        return user;
    }

    void cancel(const CancelKey& key) {
        const std::scoped_lock lock(mutex_);
        const auto client = std::ranges::find(clients_, key, &Client::key);
        if (client == clients_.end()) return;
        client->session.interrupt({Severity::Error, sqlstate::kCancelled, "canceling statement due to user request"});
    }

    std::shared_ptr<SharedLake> lake_;
    Access access_;
    Options options_;
    Tls tls_{access_};
    Scram scram_{access_};
    Descriptor socket_ = listen_on(access_.host, options_.port);
    Descriptor stop_event_{eventfd(0, EFD_CLOEXEC)};
    int32_t last_id_ = 0;
    // Only the loop's thread changes the list, so it reads it without the mutex.
    std::mutex mutex_;
    std::list<Client> clients_;
    std::jthread thread_;
};

Listener::Listener(std::shared_ptr<SharedLake> lake, const Access& access, const Options& options)
    : loop_(std::make_unique<Loop>(std::move(lake), access, options)) {}

Listener::~Listener() = default;

std::string Listener::address() const { return loop_->address(); }

}  // namespace upwell::server::postgres
