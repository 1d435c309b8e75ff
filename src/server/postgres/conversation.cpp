#include "server/postgres/conversation.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "base/limits.hpp"

namespace upwell::server::postgres {
namespace {

enum Request : char {
    kQuery = 'Q',
    kParse = 'P',
    kBind = 'B',
    kDescribe = 'D',
    kExecute = 'E',
    kClose = 'C',
    kFlush = 'H',
    kSync = 'S',
    kFunctionCall = 'F',
    kTerminate = 'X',
    kCopyData = 'd',
    kCopyDone = 'c',
    kCopyFail = 'f',
};

enum Reply : char {
    kAuthentication = 'R',
    kKeyData = 'K',
    kReady = 'Z',
    kParsed = '1',
    kBound = '2',
    kClosed = '3',
    kParameterTypes = 't',
    kEmptyQuery = 'I',
    kSuspended = 's',
    kComplete = 'C',
};

std::vector<Format> read_formats(Fields& fields) {
    std::vector<Format> formats(fields.number<uint16_t>());
    for (auto& format : formats) {
        const auto code = fields.number<uint16_t>();
        if (code > 1) refuse(sqlstate::kProtocolViolation, "there is no format {}", code);
        format = static_cast<Format>(code);
    }
    return formats;
}

// A message gives none, one for all, or one each.
std::vector<Format> spread(std::vector<Format> formats, size_t count, Format usual) {
    if (formats.size() <= 1) formats.assign(count, formats.empty() ? usual : Format(formats[0]));
    if (formats.size() != count)
        refuse(sqlstate::kProtocolViolation, "the message has {} formats for {} values", formats.size(), count);
    return formats;
}

Heading with_formats(Heading heading, const Portal& portal) {
    if (heading.empty()) return heading;
    const auto formats = spread(portal.formats, heading.size(), portal.outcome ? portal.outcome->format : Format::Text);
    for (size_t column = 0; column < heading.size(); ++column) heading[column].format = formats[column];
    return heading;
}

std::string full_tag(const std::string& tag, uint64_t count) {
    constexpr std::array kCounted{"SELECT", "UPDATE", "DELETE", "MERGE", "COPY", "FETCH", "MOVE"};
    if (tag == "INSERT") return fmt::format("INSERT 0 {}", count);
    return std::ranges::count(kCounted, tag) > 0 ? fmt::format("{} {}", tag, count) : tag;
}

// Of a Describe or a Close.
struct Subject {
    explicit Subject(Fields& fields) {
        const auto kind = fields.bytes(1);
        if (kind != "S" && kind != "P") refuse(sqlstate::kProtocolViolation, "expected a statement or a portal");
        is_portal = kind == "P";
        name = fields.text();
        fields.expect_end();
    }

    bool is_portal = false;
    std::string name;
};

class Conversation {
public:
    Conversation(Stream& stream, WatchedSession& session, const Login& login)
        : stream_(stream), output_(stream.output()), session_(session), backend_(session, output_, login) {
        Outgoing(output_, kAuthentication).number<int32_t>(0);
        backend_.settings().report(output_);
        Outgoing(output_, kKeyData).number(login.key.id).number(login.key.secret);
    }

    void run() {
        end_batch();
        for (auto message = next(); message.type != kTerminate; message = next()) {
            session_.throw_if_ended();
            if (has_failed_ && message.type != kSync) continue;
            if (message.type != kSync) guarded([&] { answer(message); });
            if (message.type == kSync || message.type == kQuery || message.type == kFunctionCall) end_batch();
            stream_.flush_if_full();
        }
    }

private:
    // A client waits for no answer before it has sent a Sync or a Flush, so looking past any other message is safe.
    const Message& peek(size_t ahead) {
        while (ahead_.size() <= ahead) ahead_.push_back(stream_.read_message(kMaxStatementBytes));
        return ahead_[ahead];
    }

    Message next() {
        peek(0);
        auto message = std::move(ahead_.front());
        ahead_.pop_front();
        return message;
    }

    template <class Work>
    void guarded(const Work& work) {
        try {
            work();
        } catch (const std::exception& thrown) {
            const auto error = session_.explain(to_client_error(thrown));
            if (error.severity == Severity::Fatal) throw ClientError(error);
            write_error(output_, error);
            backend_.transaction().fail();
            has_failed_ = true;
            stream_.flush();
        }
    }

    WatchedSession::Work start_work() { return {session_, backend_.settings().statement_timeout()}; }

    void end_batch() {
        guarded([&] {
            const auto work = start_work();
            backend_.end_batch();
        });
        has_failed_ = false;
        backend_.settings().report(output_);
        Outgoing(output_, kReady).number(static_cast<uint8_t>(backend_.transaction().status()));
        stream_.flush();
    }

    void answer(const Message& message) {
        Fields fields(message.body);
        switch (message.type) {
            case kQuery: return query(fields);
            case kParse: return parse(fields);
            case kBind: return bind(fields);
            case kDescribe: return describe(Subject(fields));
            case kExecute: return execute(fields);
            case kClose: return close(Subject(fields));
            case kFlush: return stream_.flush();
            case kFunctionCall: refuse(sqlstate::kNotSupported, "functions can only be called in SQL");
            // A client may have sent these before it heard that its COPY was refused.
            case kCopyData:
            case kCopyDone:
            case kCopyFail: return;
            default:
                hang_up(sqlstate::kProtocolViolation, "there is no message of type {}",
                        static_cast<uint8_t>(message.type));
        }
    }

    void query(Fields& fields) {
        const auto statements = split_statements(fields.text());
        fields.expect_end();
        backend_.statements().erase("");
        backend_.portals().erase("");
        if (statements.empty()) write_message(output_, kEmptyQuery);
        // One for all, so that no request to cancel falls between two.
        auto work = start_work();
        for (const auto& statement : statements) {
            session_.throw_if_interrupted();
            work.limit(backend_.settings().statement_timeout());
            Portal portal{std::make_shared<Prepared>(classify(statement))};
            start(portal, &statement == &statements.back() ? Position::Last : Position::NotLast);
            if (portal.outcome->rows) describe_portal(portal);
            send(portal, kAllRows);
        }
    }

    void parse(Fields& fields) {
        const auto name = fields.text();
        const auto statements = split_statements(fields.text());
        std::vector<uint32_t> oids(fields.number<uint16_t>());
        for (auto& oid : oids) oid = fields.number<uint32_t>();
        fields.expect_end();
        if (name.empty()) backend_.statements().erase(name);
        if (statements.size() > 1)
            refuse(sqlstate::kSyntaxError, "cannot insert multiple commands into a prepared statement");
        auto command = classify(statements.empty() ? "" : statements.front());
        backend_.admit(command);
        backend_.statements().add(name, Prepared(std::move(command), std::move(oids)));
        write_message(output_, kParsed);
    }

    void bind(Fields& fields) {
        const auto name = fields.text();
        const auto statement = backend_.statements().at(fields.text());
        const auto given_formats = read_formats(fields);
        std::vector<Argument> arguments;
        for (const auto format : spread(given_formats, fields.number<uint16_t>(), Format::Text)) {
            const auto size = fields.number<int32_t>();
            arguments.push_back({size == -1 ? std::nullopt : std::optional(fields.bytes(size)), format});
        }
        auto formats = read_formats(fields);
        fields.expect_end();
        backend_.admit(statement->command());
        const auto work = start_work();
        backend_.portals().add(name, {statement, statement->bind(session_, arguments), std::move(formats)});
        write_message(output_, kBound);
    }

    void describe(const Subject& subject) {
        if (!subject.is_portal) return describe_statement(*backend_.statements().at(subject.name));
        const auto portal = backend_.portals().at(subject.name);
        // Running it gives the exact types, and saves planning it twice.
        const bool is_executed_next = peek(0).type == kExecute && Fields(peek(0).body).text() == subject.name;
        const auto position = is_executed_next ? position_before(*portal, 1) : Position::Last;
        const auto work = start_work();
        if (is_executed_next || portal->statement->command().kind == Kind::Read) start(*portal, position);
        describe_portal(*portal);
    }

    void describe_statement(Prepared& statement) {
        const auto work = start_work();
        const auto heading = backend_.describe(statement);
        statement.promise(heading);
        const auto oids = statement.parameter_oids();
        {
            Outgoing types(output_, kParameterTypes);
            types.number<uint16_t>(oids.size());
            for (const auto oid : oids) types.number(oid);
        }
        write_heading(output_, heading);
    }

    static Heading actual_heading(const Portal& portal) {
        return portal.outcome->rows ? portal.outcome->rows->heading() : Heading();
    }

    void describe_portal(Portal& portal) {
        const auto heading = portal.outcome ? actual_heading(portal) : backend_.describe(*portal.statement);
        portal.statement->promise(heading);
        if (portal.outcome) portal.heading = with_formats(heading, portal);
        write_heading(output_, with_formats(heading, portal));
    }

    // `ahead` is the place of the message after the portal's Execute. It only matters to a write outside a block.
    Position position_before(const Portal& portal, size_t ahead) {
        const auto kind = portal.statement->command().kind;
        const bool matters = (kind == Kind::Write || kind == Kind::Execute) && !portal.outcome &&
                             backend_.transaction().status() == Status::Idle;
        return matters && peek(ahead).type != kSync ? Position::NotLast : Position::Last;
    }

    void execute(Fields& fields) {
        const auto portal = backend_.portals().at(fields.text());
        const auto limit = fields.number<int32_t>();
        fields.expect_end();
        backend_.admit(portal->statement->command());
        const auto position = position_before(*portal, 0);
        const auto work = start_work();
        start(*portal, position);
        send(*portal, limit > 0 ? limit : kAllRows);
    }

    void start(Portal& portal, Position position) {
        if (!portal.outcome) portal.outcome = backend_.run(portal.statement->command(), portal.parameters, position);
    }

    void send(Portal& portal, uint64_t limit) {
        if (portal.statement->command().kind == Kind::Empty) return write_message(output_, kEmptyQuery);
        auto& [tag, left, rows, format] = *portal.outcome;
        if (rows) left = std::min(left, rows->remaining());
        const auto count = rows ? std::min(left, limit) : left;
        left -= count;
        if (rows && !portal.heading)
            portal.heading = with_formats(portal.statement->keep_promise(rows->heading()), portal);
        if (rows && !portal.heading->empty()) rows->send(stream_, session_, *portal.heading, count);
        if (left > 0) return write_message(output_, kSuspended);
        Outgoing(output_, kComplete).text(full_tag(tag, count));
    }

    void close(const Subject& subject) {
        if (subject.is_portal) {
            backend_.portals().erase(subject.name);
        } else {
            backend_.statements().erase(subject.name);
        }
        write_message(output_, kClosed);
    }

    Stream& stream_;
    std::string& output_;
    WatchedSession& session_;
    Backend backend_;
    std::deque<Message> ahead_;
    // After an error, the rest of the batch is skipped.
    bool has_failed_ = false;
};

}  // namespace

void converse(Stream& stream, WatchedSession& session, const Login& login) {
    Conversation(stream, session, login).run();
}

}  // namespace upwell::server::postgres
