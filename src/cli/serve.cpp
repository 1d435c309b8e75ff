#include "cli/serve.hpp"

#include <csignal>

#include "base/error.hpp"
#include "server/access.hpp"
#include "server/console/console.hpp"
#include "server/log.hpp"
#include "server/postgres/catalog.hpp"
#include "server/postgres/listener.hpp"
#include "server/scheduler/scheduler.hpp"

namespace upwell::cli {
namespace {

struct ServeOptions {
    std::string lake;
    std::string host = "127.0.0.1";
    int http_port = 8433;
    std::string certificate;
    std::string key;
    std::vector<std::string> folders;
    server::postgres::Options postgres;
};

// Before any thread starts, so that none is stopped by them.
sigset_t block_signals() {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
    return stops;
}

void serve(const ServeOptions& options) {
    const auto stops = block_signals();
    const auto lake = std::make_shared<SharedLake>(
        options.lake, Host(), EngineOptions{Confinement(options.folders), server::postgres::add_catalog});
    const auto location = lake->engine()->catalog().location();
    const auto access = server::prepare_access(location, options.host, options.certificate, options.key);
    const server::Scheduler scheduler(lake);
    const server::Console console(lake, access, scheduler, options.http_port);
    const server::postgres::Listener postgres(lake, access, options.postgres);

    for (const auto& note : access.notes) server::log(note);
    server::log("Console on " + console.url());
    server::log("PostgreSQL clients connect to " + postgres.address());
    server::log("Serving " + location);
    int stop = 0;
    sigwait(&stops, &stop);
    server::log("Stopping");
}

void add_postgres_options(CLI::App& command, server::postgres::Options& options) {
    command.add_option("--pg-port", options.port, "The port for PostgreSQL clients; 0 picks a free one")
        ->capture_default_str();
    const auto add_limit = [&](const char* name, unsigned& limit, const char* help) {
        command.add_option(name, limit, help)->check(CLI::PositiveNumber)->capture_default_str();
    };
    add_limit("--pg-max-connections", options.max_connections, "How many of them may be connected at once");
    add_limit("--pg-login-seconds", options.login_seconds, "How long one may take to log in");
    add_limit("--pg-idle-seconds", options.idle_seconds, "How long one may neither send nor read");
}

}  // namespace

void add_serve_command(CLI::App& app) {
    const auto options = std::make_shared<ServeOptions>();
    auto* command = app.add_subcommand("serve", "Run a lake's schedules, and serve it to BI tools and a browser");
    command->add_option("LAKE", options->lake, "The lake's folder or s3:// URL, which is created if absent")
        ->required();
    command->add_option("--host", options->host, "The address to listen on; any but a loopback one needs TLS")
        ->capture_default_str();
    command->add_option("--http-port", options->http_port, "The port of the console; 0 picks a free one")
        ->check(CLI::Range(0, 65535).description(""))
        ->capture_default_str();
    auto* certificate = command->add_option("--tls-cert", options->certificate, "A PEM file; by default one is made")
                            ->check(CLI::ExistingFile);
    auto* key = command->add_option("--tls-key", options->key, "The certificate's key")
                    ->check(CLI::ExistingFile)
                    ->needs(certificate);
    certificate->needs(key);
    command->add_option("--allow-folder", options->folders, "A folder or a URL that statements may read and write")
        ->allow_extra_args(false);
    add_postgres_options(*command, options->postgres);
    command->callback([options] { serve(*options); });
}

}  // namespace upwell::cli
