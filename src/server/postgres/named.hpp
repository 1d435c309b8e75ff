#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/postgres/errors.hpp"

namespace upwell::server::postgres {

// A connection's statements or portals. The one with the empty name is simply replaced.
template <class T>
class Named {
public:
    struct Rules {
        const char* noun;
        const char* missing_code;
        const char* duplicate_code;
        size_t limit;
    };

    explicit Named(const Rules& rules) : rules_(rules) {}

    void require_free(const std::string& name) const {
        if (name.empty()) return;
        if (items_.contains(name)) refuse(rules_.duplicate_code, "{} \"{}\" already exists", rules_.noun, name);
        if (items_.size() - items_.count("") >= rules_.limit)
            refuse(sqlstate::kLimitExceeded, "a connection can have {} {}s", rules_.limit, rules_.noun);
    }

    void add(const std::string& name, T item) {
        require_free(name);
        items_[name] = std::make_shared<T>(std::move(item));
    }

    // Shared, because running a statement may remove it.
    std::shared_ptr<T> at(const std::string& name) const {
        const auto found = items_.find(name);
        if (found == items_.end()) refuse(rules_.missing_code, "{} \"{}\" does not exist", rules_.noun, name);
        return found->second;
    }

    // Only the first refuses a name that is not there.
    void remove(const std::string& name) {
        at(name);
        erase(name);
    }
    void erase(const std::string& name) { items_.erase(name); }
    void clear() { items_.clear(); }
    template <class Test>
    void erase_if(const Test& test) {
        std::erase_if(items_, [&](const auto& item) { return test(*item.second); });
    }

private:
    Rules rules_;
    std::map<std::string, std::shared_ptr<T>> items_;
};

}  // namespace upwell::server::postgres
