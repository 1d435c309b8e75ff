#include "server/access.hpp"

#include <fmt/ranges.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <filesystem>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/file_store.hpp"
#include "base/text.hpp"

namespace upwell::server {
namespace {

namespace fs = std::filesystem;

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
    if (object == nullptr) fail(duckdb::ExceptionType::IO, "OpenSSL cannot make a certificate");
    return {object, release};
}

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::string secrets_folder(const std::string& lake) {
    auto root = variable("XDG_STATE_HOME");
    if (root.empty() && variable("HOME").empty())
        fail(duckdb::ExceptionType::IO, "set HOME or XDG_STATE_HOME, for the server's secrets");
    if (root.empty()) root = variable("HOME") + "/.local/state";
    const auto folder = fs::absolute(root) / "upwell" /
                        fmt::format("{}-{}", path_safe(fs::path(lake).filename().string()), digest_text(lake));
    fs::create_directories(folder);
    fs::permissions(folder, fs::perms::owner_all);
    return folder;
}

// Whether it has just been made. Of two servers that start at once, both get the first one's.
bool keep(const std::string& path, const std::function<std::string()>& make) {
    const auto store = local_file_store();
    if (store->exists(path) || !store->put_if_absent(path, make(), {})) return false;
    fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
    return true;
}

// A key and its certificate, as PEM.
std::string self_signed() {
    constexpr long kTenYears = 3650L * 24 * 3600;
    const auto key = owned(EVP_EC_gen("P-256"), EVP_PKEY_free);
    const auto certificate = owned(X509_new(), X509_free);
    auto* name = X509_get_subject_name(certificate.get());
    const auto hosts =
        owned(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1"),
              X509_EXTENSION_free);
    X509_set_version(certificate.get(), X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate.get()), digest(random_token(8)));
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), kTenYears);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, duckdb::const_data_ptr_cast("Upwell"), -1, -1, 0);
    X509_set_issuer_name(certificate.get(), name);
    X509_set_pubkey(certificate.get(), key.get());
    X509_add_ext(certificate.get(), hosts.get(), -1);
    const auto text = owned(BIO_new(BIO_s_mem()), BIO_vfree);
    ensure(X509_sign(certificate.get(), key.get(), EVP_sha256()) > 0 &&
               PEM_write_bio_X509(text.get(), certificate.get()) > 0 &&
               PEM_write_bio_PrivateKey(text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) > 0,
           "a certificate can be signed");
    std::string pem(BIO_ctrl_pending(text.get()), '\0');
    BIO_read(text.get(), pem.data(), static_cast<int>(pem.size()));
    return pem;
}

bool is_loopback(const std::string& host) {
    return host == "localhost" || host == "::1" ||
           (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace

std::string random_token(size_t bytes) {
    std::vector<unsigned char> random(bytes);
    ensure(RAND_bytes(random.data(), static_cast<int>(bytes)) == 1, "the system has random numbers");
    return fmt::format("{:02x}", fmt::join(random, ""));
}

const User* Access::find(const std::string& name) const {
    const auto found = std::ranges::find(users, name, &User::name);
    return found == users.end() ? nullptr : &*found;
}

const User* Access::verify(const std::string& name, const std::string& password) const {
    const auto hash = [](const std::string& text) {
        std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
        SHA256(duckdb::const_data_ptr_cast(text.data()), text.size(), sum.data());
        return sum;
    };
    const auto* user = find(name);
    return user != nullptr &&
                   CRYPTO_memcmp(hash(password).data(), hash(user->password).data(), SHA256_DIGEST_LENGTH) == 0
               ? user
               : nullptr;
}

Access prepare_access(const std::string& lake, std::string host, std::string certificate_path, std::string key_path) {
    Access access{.is_loopback = is_loopback(host), .has_given_certificate = !certificate_path.empty()};
    access.host = std::move(host);
    const auto add_user = [&](const char* name, const char* variable_name, Role role) {
        auto& user = access.users.emplace_back(name, variable(variable_name), role);
        if (!user.password.empty()) return;
        const auto path = fmt::format("{}/{}.password", secrets_folder(lake), name);
        const bool is_new = keep(path, [] { return random_token(12); });
        user.password = local_file_store()->read_existing(path);
        duckdb::StringUtil::Trim(user.password);
        if (user.password.empty())
            fail(duckdb::ExceptionType::IO, "{} is empty; write a password in it, or delete it", quote_value(path));
        access.notes.push_back(
            fmt::format("The password of {} is {}kept in {}", name, is_new ? user.password + ", which is " : "", path));
    };
    add_user("upwell", "UPWELL_PASSWORD", Role::Writer);
    add_user("reader", "UPWELL_READER_PASSWORD", Role::Reader);
    if (!access.has_given_certificate) {
        certificate_path = key_path = secrets_folder(lake) + "/tls.pem";
        keep(certificate_path, self_signed);
    }
    access.certificate_path = std::move(certificate_path);
    access.key_path = std::move(key_path);
    return access;
}

}  // namespace upwell::server
