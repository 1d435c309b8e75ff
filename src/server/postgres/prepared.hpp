#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/postgres/command.hpp"
#include "server/postgres/rows.hpp"

namespace upwell::server::postgres {

// A parameter's value as a Bind message has it.
struct Argument {
    // Unset for NULL.
    std::optional<std::string_view> bytes;
    Format format = Format::Text;
};

// A statement and the types of its parameters. It keeps no plan, so each run sees the lake as it is then.
class Prepared {
public:
    // An oid of zero leaves the type open.
    explicit Prepared(Command command, std::vector<uint32_t> declared_oids = {});

    const Command& command() const { return command_; }

    // Settles the types of all parameters. Those that do not follow from the statement are text.
    Heading describe(WatchedSession& session);
    // Once it has been described.
    std::vector<uint32_t> parameter_oids() const;

    Parameters bind(WatchedSession& session, const std::vector<Argument>& arguments);

    // Notes the types by which the client will read the rows.
    void promise(Heading heading) { promised_ = std::move(heading); }
    // That heading, if a result with this one can be sent under it, or this one if there has been no promise.
    Heading keep_promise(const Heading& actual) const;

private:
    using Types = std::vector<std::optional<WireType>>;

    // Fills in the types that follow from the statement.
    Description infer(WatchedSession& session);
    // Nothing if the statement does not bind with them.
    std::optional<Heading> describe_with(WatchedSession& session, const Types& types) const;
    Types with_open_as(const duckdb::LogicalType& type) const;
    // Gives them the first types with which the statement binds, if there are any.
    std::optional<Heading> guess_open_types(WatchedSession& session);

    Command command_;
    std::vector<uint32_t> declared_oids_;
    Types types_;
    std::optional<Heading> promised_;
};

}  // namespace upwell::server::postgres
