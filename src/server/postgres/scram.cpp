#include "server/postgres/scram.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <duckdb/common/types/blob.hpp>
#include <functional>

#include "base/error.hpp"
#include "server/postgres/errors.hpp"

namespace upwell::server::postgres {
namespace {

using duckdb::const_data_ptr_cast;
using duckdb::data_ptr_cast;

constexpr int kIterations = 4096;
constexpr std::string_view kPlain = "SCRAM-SHA-256";
constexpr std::string_view kBound = "SCRAM-SHA-256-PLUS";

enum Step : int32_t { kOffer = 10, kContinue = 11, kFinal = 12 };

std::string hmac(const std::string& key, const std::string& text) {
    std::string sum(SHA256_DIGEST_LENGTH, '\0');
    ensure(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), const_data_ptr_cast(text.data()), text.size(),
                data_ptr_cast(sum.data()), nullptr) != nullptr,
           "OpenSSL has HMAC");
    return sum;
}

std::string sha256(const std::string& text) {
    std::string sum(SHA256_DIGEST_LENGTH, '\0');
    SHA256(const_data_ptr_cast(text.data()), text.size(), data_ptr_cast(sum.data()));
    return sum;
}

std::string base64(const std::string& bytes) { return duckdb::Blob::ToBase64(bytes); }

void require(bool holds, std::string_view fault) {
    if (!holds) hang_up(sqlstate::kProtocolViolation, "malformed SCRAM message: {}", fault);
}

// Takes the text up to the next comma, and gives what follows the prefix in it.
std::string take(std::string_view& text, std::string_view prefix) {
    require(text.starts_with(prefix), fmt::format("expected {}", prefix));
    const auto attribute = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), attribute.size() + 1));
    return std::string(attribute.substr(prefix.size()));
}

std::string read_response(Stream& stream) {
    stream.flush();
    auto message = stream.read_message(kMaxLoginMessageBytes);
    require(message.type == 'p', "expected a SASL response");
    return std::move(message.body);
}

struct ClientFirst {
    // What the final message must repeat in its attribute `c`.
    std::string binding;
    // Without the header.
    std::string bare;
    std::string nonce;
};

ClientFirst open_exchange(Stream& stream, const std::string& channel_binding) {
    {
        Outgoing offer(stream.output(), 'R');
        offer.number<int32_t>(kOffer);
        if (!channel_binding.empty()) offer.text(kBound);
        offer.text(kPlain).text("");
    }
    const auto response = read_response(stream);
    Fields fields(response);
    const auto mechanism = fields.text();
    auto text = fields.bytes(fields.number<uint32_t>());
    fields.expect_end();
    const bool is_bound = mechanism == kBound && !channel_binding.empty();
    require(is_bound || mechanism == kPlain, "that mechanism was not offered");

    const auto flag = take(text, "");
    // With "y" the client says that it saw no offer to bind, so if there was one, someone has removed it.
    require(is_bound ? flag == "p=tls-server-end-point" : flag == "n" || (flag == "y" && channel_binding.empty()),
            "the channel binding does not suit the mechanism");
    require(take(text, "").empty(), "an authorization identity is not supported");
    ClientFirst first{.binding = flag + ",," + (is_bound ? channel_binding : ""), .bare = std::string(text)};
    // The name in the start-up message is the one that counts.
    take(text, "n=");
    first.nonce = take(text, "r=");
    require(!first.nonce.empty() && std::ranges::all_of(first.nonce, [](char c) { return c > ' ' && c <= '~'; }),
            "the nonce is not printable");
    return first;
}

}  // namespace

Scram::Scram(const Access& access)
    : access_(access), secret_(random_token(32)), decoy_{sha256(random_token(32)), sha256(random_token(32))} {
    for (const auto& user : access.users) keys_[user.name] = derive(user.name, user.password);
}

std::string Scram::salt_of(const std::string& name) const { return hmac(secret_, name).substr(0, 16); }

Scram::Keys Scram::derive(const std::string& name, const std::string& password) const {
    const auto salt = salt_of(name);
    std::string salted(SHA256_DIGEST_LENGTH, '\0');
    ensure(PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), const_data_ptr_cast(salt.data()),
                             static_cast<int>(salt.size()), kIterations, EVP_sha256(), SHA256_DIGEST_LENGTH,
                             data_ptr_cast(salted.data())) == 1,
           "OpenSSL has PBKDF2");
    return {sha256(hmac(salted, "Client Key")), hmac(salted, "Server Key")};
}

const User& Scram::authenticate(Stream& stream, const std::string& name, const std::string& channel_binding) const {
    const auto* user = access_.find(name);
    const auto& keys = user != nullptr ? keys_.at(name) : decoy_;
    const auto first = open_exchange(stream, channel_binding);
    const auto nonce = first.nonce + random_token(18);
    const auto challenge = fmt::format("r={},s={},i={}", nonce, base64(salt_of(name)), kIterations);
    Outgoing(stream.output(), 'R').number<int32_t>(kContinue).bytes(challenge);

    const auto response = read_response(stream);
    std::string_view text = response;
    require(take(text, "c=") == base64(first.binding), "the channel binding does not match");
    require(take(text, "r=") == nonce, "the nonce does not match");
    const size_t proof_start = response.rfind(",p=");
    require(proof_start != std::string::npos, "expected p=");
    auto client_key = duckdb::Blob::FromBase64(response.substr(proof_start + 3));
    require(client_key.size() == SHA256_DIGEST_LENGTH, "the proof has the wrong length");

    const auto transcript = fmt::format("{},{},{}", first.bare, challenge, response.substr(0, proof_start));
    std::ranges::transform(client_key, hmac(keys.stored, transcript), client_key.begin(), std::bit_xor<char>());
    if (CRYPTO_memcmp(sha256(client_key).data(), keys.stored.data(), SHA256_DIGEST_LENGTH) != 0 || user == nullptr)
        hang_up(sqlstate::kBadPassword, "password authentication failed for user \"{}\"", name);
    Outgoing(stream.output(), 'R').number<int32_t>(kFinal).bytes("v=" + base64(hmac(keys.server, transcript)));
    return *user;
}

}  // namespace upwell::server::postgres
