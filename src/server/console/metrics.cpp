#include "server/console/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>

#include "base/clock.hpp"
#include "server/console/views.hpp"

namespace upwell::server {
namespace {

constexpr double kMsPerSecond = 1000;

std::string label(std::string_view name, std::string_view value) {
    std::string escaped;
    for (const char c : value) {
        if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
        escaped += c == '\n' ? 'n' : c;
    }
    return fmt::format("{}=\"{}\"", name, escaped);
}

// The format wants all the samples of a metric together.
class Exposition {
public:
    void begin(std::string_view name, std::string_view help) {
        name_ = fmt::format("upwell_{}", name);
        text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                             name.ends_with("_total") ? "counter" : "gauge");
    }
    void add(double value) { text_ += fmt::format("{} {}\n", name_, value); }
    void add(const std::string& labels, double value) { text_ += fmt::format("{}{{{}}} {}\n", name_, labels, value); }

    const std::string& text() const { return text_; }

private:
    std::string name_;
    std::string text_;
};

void add_views(Exposition& metrics, const Json& views) {
    const auto gauge = [&](std::string_view name, std::string_view help, const char* column, const auto& value_of) {
        metrics.begin(name, help);
        for (const auto& view : views) {
            const Json value = value_of(view.at(column));
            if (!value.is_null()) metrics.add(label("view", view.at("name").get<std::string>()), value.get<double>());
        }
    };
    const auto seconds = [](const Json& ms) { return ms.is_null() ? ms : Json(ms.get<double>() / kMsPerSecond); };
    const auto age = [&, now_ms = Clock().now_ms()](const Json& since) {
        return seconds(since.is_null() ? 0 : std::max<int64_t>(0, now_ms - since.get<int64_t>()));
    };
    gauge("view_staleness_seconds", "For how long the view has been stale, or 0.", "stale_since", age);
    gauge("view_rows", "Rows in the view.", "rows", [](const Json& rows) { return rows; });
    // Not by its state, which is RUNNING during each new try.
    gauge("view_failed", "1 if the last refresh failed, or the view cannot be read.", "last_error",
          [](const Json& error) { return error.is_null() ? 0 : 1; });
    gauge("view_suspended", "1 if the view is suspended.", "is_suspended",
          [](const Json& is_suspended) { return is_suspended.get<bool>() ? 1 : 0; });
    gauge("view_last_refresh_timestamp_seconds", "When the last refresh started.", "last_refresh_at", seconds);
    gauge("view_last_refresh_duration_seconds", "How long the last refresh took.", "last_refresh_ms", seconds);
}

void add_totals(Exposition& metrics, const std::map<std::string, RefreshTotals>& totals) {
    metrics.begin("refreshes_total", "Scheduled refreshes by this server, by mode or FAILED.");
    for (const auto& [view, total] : totals) {
        for (const auto& [outcome, runs] : total.runs)
            metrics.add(label("view", view) + "," + label("outcome", outcome), static_cast<double>(runs));
    }
    metrics.begin("refresh_seconds_total", "Time spent in scheduled refreshes.");
    for (const auto& [view, total] : totals) metrics.add(label("view", view), total.seconds);
    metrics.begin("refresh_rows_read_total", "Rows read by scheduled refreshes.");
    for (const auto& [view, total] : totals) metrics.add(label("view", view), static_cast<double>(total.rows_read));
}

}  // namespace

std::string metrics_text(WatchedSession& session, const Scheduler& scheduler) {
    Exposition metrics;
    metrics.begin("scheduler_active", "1 if this server runs the schedules, 0 if it stands by for another.");
    metrics.add(scheduler.is_active() ? 1 : 0);
    add_views(metrics, list_views(session));
    add_totals(metrics, scheduler.totals());
    return metrics.text();
}

}  // namespace upwell::server
