#include "base/s3/client.hpp"

#include <aws/core/Aws.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/platform/Environment.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <mutex>
#include <sstream>

#include "base/error.hpp"
#include "base/location.hpp"
#include "base/text.hpp"

namespace upwell::s3 {
namespace {

namespace model = Aws::S3::Model;
using Aws::Http::HttpResponseCode;
using Aws::S3::S3Error;

// In an object's metadata. It tells our put from another writer's of the same bytes.
constexpr auto kPutId = "upwell-put";

std::string key_of(const std::string& path) {
    const auto slash = path.find('/', kS3Scheme.size());
    return slash == std::string::npos ? "" : path.substr(slash + 1);
}

template <class Request>
Request request_for(const std::string& path) {
    Request request;
    request.SetBucket(bucket_of(path));
    request.SetKey(key_of(path));
    return request;
}

template <class Request>
void set_body(Request& request, std::string_view content) {
    request.SetBody(std::make_shared<std::stringstream>(std::string(content)));
    request.SetContentLength(std::ssize(content));
}

// A server's own words are left out, since some repeat the request's credentials.
[[noreturn]] void fail_to(std::string_view action, const std::string& path, const S3Error& error) {
    const auto code = error.GetResponseCode();
    auto cause = fmt::format("S3 answers {} {}", static_cast<int>(code), error.GetExceptionName());
    if (code == HttpResponseCode::REQUEST_NOT_MADE || error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION) {
        cause = error.GetMessage();
    } else if (error.GetErrorType() == Aws::S3::S3Errors::REQUEST_TIME_TOO_SKEWED) {
        cause += "; set this machine's clock";
    } else if (code == HttpResponseCode::FORBIDDEN) {
        cause += "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    } else if (code == HttpResponseCode::MOVED_PERMANENTLY) {
        cause += "; set AWS_REGION to the bucket's region";
    }
    fail(duckdb::ExceptionType::IO, "cannot {} {}: {}", action, quote_value(path), cause);
}

template <class Outcome>
auto result_of(Outcome outcome, std::string_view action, const std::string& path) {
    if (!outcome.IsSuccess()) fail_to(action, path, outcome.GetError());
    return outcome.GetResultWithOwnership();
}

template <class Outcome>
bool is_absent(const Outcome& outcome) {
    return !outcome.IsSuccess() && outcome.GetError().GetResponseCode() == HttpResponseCode::NOT_FOUND &&
           outcome.GetError().GetErrorType() != Aws::S3::S3Errors::NO_SUCH_BUCKET;
}

class Retries final : public Aws::Client::DefaultRetryStrategy {
public:
    // The waits double from 50 ms, so the default gives up after about six seconds.
    Retries() : DefaultRetryStrategy(whole_number(Aws::Environment::GetEnv("AWS_MAX_ATTEMPTS")).value_or(9) - 1) {}

    // 409 is S3's answer to two conditional puts at the same moment.
    bool ShouldRetry(const Aws::Client::AWSError<Aws::Client::CoreErrors>& error, long retries) const override {
        return error.GetResponseCode() == HttpResponseCode::CONFLICT
                   ? retries < m_maxRetries
                   : DefaultRetryStrategy::ShouldRetry(error, retries);
    }
};

Aws::S3::S3ClientConfiguration configuration() {
    // The SDK is never shut down, because pyarrow in the same process may share it.
    static std::once_flag started;
    std::call_once(started, [] {
        Aws::InitAPI({});
        // Some writers leave `//` in their keys.
        Aws::Http::SetPreservePathSeparators(true);
    });
    Aws::Config::ReloadCachedConfigFile();
    Aws::Config::ReloadCachedCredentialsFile();

    // Off EC2, asking the metadata service for a region would cost seconds. Credentials may still come from there.
    Aws::S3::S3ClientConfiguration config(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
    config.endpointOverride = Aws::Config::EndpointResolver::EndpointSource("s3", config.profileName);
    config.useVirtualAddressing = config.endpointOverride.empty();
    config.caFile = Aws::Environment::GetEnv("AWS_CA_BUNDLE");
    config.allowSystemProxy = true;
    config.connectTimeoutMs = 5'000;
    config.requestTimeoutMs = 30'000;
    config.disableExpectHeader = true;
    config.retryStrategy = std::make_shared<Retries>();
    // Many compatible stores lack the newer checksums.
    config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
    config.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
    return config;
}

}  // namespace

std::string bucket_of(const std::string& path) {
    return path.substr(kS3Scheme.size(), path.find('/', kS3Scheme.size()) - kS3Scheme.size());
}

Client::Client() : client_(std::make_unique<Aws::S3::S3Client>(configuration())) {}

Client::~Client() = default;

std::optional<Download> Client::get(const std::string& path, const std::string& range, const std::string& tag) const {
    auto request = request_for<model::GetObjectRequest>(path);
    if (!range.empty()) request.SetRange("bytes=" + range);
    if (!tag.empty()) request.SetIfMatch(tag);
    auto outcome = client_->GetObject(request);
    if (is_absent(outcome)) return std::nullopt;
    // No range fits an empty object.
    if (!outcome.IsSuccess() &&
        outcome.GetError().GetResponseCode() == HttpResponseCode::REQUESTED_RANGE_NOT_SATISFIABLE)
        return Download();
    const auto result = result_of(std::move(outcome), "read", path);
    std::ostringstream body;
    body << result.GetBody().rdbuf();
    Download download{std::move(body).str(), 0, result.GetETag()};
    const auto& part = result.GetContentRange();
    download.size = whole_number(part.substr(part.rfind('/') + 1)).value_or(download.bytes.size());
    return download;
}

std::optional<FileStatus> Client::head(const std::string& path) const {
    auto outcome = client_->HeadObject(request_for<model::HeadObjectRequest>(path));
    if (is_absent(outcome)) return std::nullopt;
    const auto result = result_of(std::move(outcome), "look for", path);
    return FileStatus{FileStatus::Kind::File, static_cast<uint64_t>(result.GetContentLength()),
                      result.GetLastModified().Millis(), result.GetETag()};
}

std::vector<FolderEntry> Client::list(const std::string& folder, Depth depth) const {
    auto prefix = key_of(folder);
    if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';
    model::ListObjectsV2Request request;
    request.SetBucket(bucket_of(folder));
    request.SetPrefix(prefix);
    if (depth == Depth::Folder) request.SetDelimiter("/");
    std::vector<FolderEntry> entries;
    const auto add = [&](const std::string& key, FileStatus status) {
        if (key.size() > prefix.size()) entries.push_back({key.substr(prefix.size()), std::move(status)});
    };
    for (bool has_more = true; has_more;) {
        const auto page = result_of(client_->ListObjectsV2(request), "list", folder);
        for (const auto& object : page.GetContents()) {
            add(object.GetKey(), {FileStatus::Kind::File, static_cast<uint64_t>(object.GetSize()),
                                  object.GetLastModified().Millis(), object.GetETag()});
        }
        for (const auto& inner : page.GetCommonPrefixes())
            add(inner.GetPrefix().substr(0, inner.GetPrefix().size() - 1), {FileStatus::Kind::Folder});
        has_more = page.GetIsTruncated();
        if (has_more && page.GetNextContinuationToken().empty())
            fail(duckdb::ExceptionType::IO, "cannot list {}: S3 cuts the list short", quote_value(folder));
        request.SetContinuationToken(page.GetNextContinuationToken());
    }
    std::ranges::sort(entries, {}, &FolderEntry::name);
    return entries;
}

bool Client::put(const std::string& path, std::string_view content, const Condition& condition) const {
    auto request = request_for<model::PutObjectRequest>(path);
    const auto id = unique_id();
    set_body(request, content);
    request.AddMetadata(kPutId, id);
    if (condition.is_absent) request.SetIfNoneMatch("*");
    if (!condition.tag.empty()) request.SetIfMatch(condition.tag);
    const auto outcome = client_->PutObject(request);
    if (outcome.IsSuccess()) return true;
    if (outcome.GetError().GetResponseCode() != HttpResponseCode::PRECONDITION_FAILED)
        fail_to("write", path, outcome.GetError());
    auto present = client_->HeadObject(request_for<model::HeadObjectRequest>(path));
    if (is_absent(present)) return false;
    const auto metadata = result_of(std::move(present), "look for", path).GetMetadata();
    return metadata.contains(kPutId) && metadata.at(kPutId) == id;
}

void Client::remove(const std::string& path) const {
    const auto outcome = client_->DeleteObject(request_for<model::DeleteObjectRequest>(path));
    if (!outcome.IsSuccess() && !is_absent(outcome)) fail_to("remove", path, outcome.GetError());
}

Upload Client::begin(const std::string& path) const {
    const auto request = request_for<model::CreateMultipartUploadRequest>(path);
    return {path, result_of(client_->CreateMultipartUpload(request), "write", path).GetUploadId()};
}

void Client::add_part(Upload& upload, std::string_view bytes) const {
    auto request = request_for<model::UploadPartRequest>(upload.path);
    request.SetUploadId(upload.id);
    request.SetPartNumber(static_cast<int>(upload.part_tags.size()) + 1);
    set_body(request, bytes);
    upload.part_tags.push_back(result_of(client_->UploadPart(request), "write", upload.path).GetETag());
}

void Client::complete(const Upload& upload) const {
    model::CompletedMultipartUpload parts;
    int number = 0;
    for (const auto& tag : upload.part_tags)
        parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(tag));
    auto request = request_for<model::CompleteMultipartUploadRequest>(upload.path);
    request.SetUploadId(upload.id);
    request.SetMultipartUpload(parts);
    const auto outcome = client_->CompleteMultipartUpload(request);
    // A retry finds no upload if its first attempt went through.
    if (!outcome.IsSuccess() && !(is_absent(outcome) && head(upload.path)))
        fail_to("write", upload.path, outcome.GetError());
}

void Client::abort(const Upload& upload) const {
    auto request = request_for<model::AbortMultipartUploadRequest>(upload.path);
    request.SetUploadId(upload.id);
    result_of(client_->AbortMultipartUpload(request), "abandon", upload.path);
}

}  // namespace upwell::s3
