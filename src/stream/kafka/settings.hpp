// How to reach a cluster. The query is stored in the lake, so secrets come from the environment.
#pragma once

#include <chrono>
#include <map>
#include <string>

namespace upwell::kafka {

// By librdkafka's names.
using Properties = std::map<std::string, std::string>;

struct Settings {
    std::string servers;
    Properties properties;
    // How long the brokers may stay silent.
    std::chrono::milliseconds patience;
};

// Refuses any that a query may not set: secrets, those that load code, and those that exactness rests on.
void check_query_properties(const Properties& properties);
// UPWELL_KAFKA_SASL_PASSWORD is sasl.password. There are none unless UPWELL_KAFKA_BOOTSTRAP_SERVERS equals `servers`.
Properties environment_properties(const std::string& servers);

}  // namespace upwell::kafka
