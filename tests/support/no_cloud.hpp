// Including this keeps a test program's S3 client on loopback, with dummy credentials.
#pragma once

#include <cstdlib>

namespace upwell {

inline bool keep_off_the_cloud() noexcept {
    setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1", 1);
    setenv("AWS_ACCESS_KEY_ID", "dummy", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "dummy", 1);
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    setenv("no_proxy", "127.0.0.1", 1);
    return true;
}

inline const bool kIsOffTheCloud = keep_off_the_cloud();

}  // namespace upwell
