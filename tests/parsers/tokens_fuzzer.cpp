// Any text, through the tokenizer, the splitter and the dialect's rewrite.
#include "harness.hpp"
#include "sql/dialect.hpp"
#include "sql/session.hpp"
#include "sql/tokens.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace upwell;
    const auto script = text_of(data, size);
    size_t end = 0;
    for (const auto& token : tokenize(script)) {
        require(!token.text.empty() && token.offset >= end && token.end() <= size, "tokens are in order");
        require(token.kind != TokenKind::Unclosed || token.end() == size, "what is unclosed runs to the end");
        end = token.end();
    }
    ends_statement(script);
    for (const auto& statement : split_statements(script)) {
        require(split_statements(statement) == std::vector{statement}, "a statement splits into itself");
        auto respelt = statement;
        succeeds([&] { respelt = number_parameters(to_duckdb_dialect(statement)); });
        require(split_statements(respelt).size() == 1, "a rewrite leaves one statement");
    }
    return 0;
}
