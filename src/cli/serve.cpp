#include "cli/serve.hpp"

#include <csignal>

#include "base/error.hpp"
#include "server/access.hpp"
#include "server/console/console.hpp"
#include "server/log.hpp"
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
    const auto lake = std::make_shared<SharedLake>(options.lake, Host(), EngineOptions{Confinement(options.folders)});
    const auto location = lake->engine()->catalog().location();
    const auto access = server::prepare_access(location, options.host, options.certificate, options.key);
    const server::Scheduler scheduler(lake);
    const server::Console console(lake, access, scheduler, options.http_port);

    for (const auto& note : access.notes) server::log(note);
    server::log("Console on " + console.url());
    server::log("Serving " + location);
    int stop = 0;
    sigwait(&stops, &stop);
    server::log("Stopping");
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
    command->callback([options] { serve(*options); });
}

}  // namespace upwell::cli
