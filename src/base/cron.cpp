#include "base/cron.hpp"

#include <algorithm>
#include <duckdb/common/string_util.hpp>

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "base/text.hpp"

namespace upwell {
namespace {

namespace chrono = std::chrono;
using chrono::local_days;
using duckdb::StringUtil;

constexpr int kLastYear = 2199;
constexpr int kHoursPerDay = 24;

struct Field {
    const char* name;
    int least;
    int most;
    // Of three letters each, for the numbers from the least on.
    std::string_view words;

    [[noreturn]] void refuse(const std::string& text) const {
        fail(duckdb::ExceptionType::INVALID_INPUT, "the cron expression has {} for the {}, which goes from {} to {}",
             quote_value(text), name, least, most);
    }

    int number(const std::string& text) const {
        if (const auto at = words.find(text); text.size() == 3 && at != std::string_view::npos && at % 3 == 0)
            return least + static_cast<int>(at / 3);
        const auto found = whole_number(text);
        if (!found || *found < least || *found > most) refuse(text);
        return static_cast<int>(*found);
    }

    // Of a list of items such as 5, 1-5, */15 or 22-2.
    std::set<int> numbers(const std::string& list) const {
        std::set<int> found;
        for (const auto& item : StringUtil::Split(list, ',')) {
            const auto slash = item.find('/');
            const auto range = item.substr(0, slash);
            const auto dash = range.find('-');
            const auto step = slash == std::string::npos ? 1 : whole_number(item.substr(slash + 1)).value_or(0);
            if (step < 1 || step > most + 1) refuse(item);
            const bool is_any = range == "*" || range == "?";
            const int first = is_any ? least : number(range.substr(0, dash));
            int last = is_any || slash != std::string::npos ? most : first;
            if (dash != std::string::npos) last = number(range.substr(dash + 1));
            const int count = most - least + 1;
            for (int passed = 0; passed <= (last - first + count) % count; passed += static_cast<int>(step))
                found.insert(least + (first - least + passed) % count);
        }
        if (found.empty()) refuse(list);
        return found;
    }
};

constexpr std::string_view kWeekdays = "SUNMONTUEWEDTHUFRISAT";
constexpr Field kSecond{"second", 0, 59};
constexpr Field kMinute{"minute", 0, 59};
constexpr Field kHour{"hour", 0, kHoursPerDay - 1};
constexpr Field kDay{"day of the month", 1, 31};
constexpr Field kMonth{"month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"};
constexpr Field kUnixWeekday{"day of the week", 0, 7, kWeekdays};
constexpr Field kQuartzWeekday{"day of the week", 1, 7, kWeekdays};
constexpr Field kYear{"year", 1970, kLastYear};

int day_number(local_days day) { return static_cast<int>(static_cast<unsigned>(chrono::year_month_day(day).day())); }

int days_in_month(local_days day) {
    const chrono::year_month_day date(day);
    return day_number(local_days(date.year() / date.month() / chrono::last));
}

// The number of the Monday to Friday of that month that is nearest.
int nearest_workday(local_days in_month, int number) {
    const chrono::weekday weekday(in_month + chrono::days(number - day_number(in_month)));
    if (weekday == chrono::Saturday) return number == 1 ? 3 : number - 1;
    if (weekday == chrono::Sunday) return number == days_in_month(in_month) ? number - 2 : number + 1;
    return number;
}

std::function<bool(local_days)> day_of_month(std::string text) {
    const bool wants_workday = text.ends_with('W');
    if (wants_workday) text.pop_back();
    if (!wants_workday && !text.starts_with('L'))
        return [days = kDay.numbers(text)](local_days day) { return days.contains(day_number(day)); };
    // From the end of the month if it is not positive.
    const int wanted = text == "L" ? 0 : text.starts_with("L-") ? -kDay.number(text.substr(2)) : kDay.number(text);
    return [wanted, wants_workday](local_days day) {
        const int number = wanted > 0 ? wanted : days_in_month(day) + wanted;
        return number <= days_in_month(day) &&
               day_number(day) == (wants_workday ? nearest_workday(day, number) : number);
    };
}

std::function<bool(local_days)> day_of_week(std::string text, const Field& field) {
    constexpr Field kOccurrence{"number after #", 1, 5};
    if (text == "L") text = "SAT";
    const bool wants_last = text.ends_with('L');
    if (wants_last) text.pop_back();
    const auto hash = text.find('#');
    const int occurrence = hash == std::string::npos ? 0 : kOccurrence.number(text.substr(hash + 1));
    std::set<unsigned> weekdays;
    for (const int number : field.numbers(text.substr(0, hash))) weekdays.insert((number - field.least) % 7);
    return [=](local_days day) {
        return weekdays.contains(chrono::weekday(day).c_encoding()) &&
               (!wants_last || day_number(day) + 7 > days_in_month(day)) &&
               (occurrence == 0 || (day_number(day) + 6) / 7 == occurrence);
    };
}

}  // namespace

Cron::Cron(const std::string& expression, const std::string& time_zone) {
    const auto take_from = [&](const auto& named) {
        for (const auto& each : named) {
            if (StringUtil::CIEquals(std::string(each.name()), time_zone)) zone_ = chrono::locate_zone(each.name());
        }
    };
    attempt([&] { zone_ = chrono::locate_zone(time_zone); });
    if (zone_ == nullptr) {
        take_from(chrono::get_tzdb().zones);
        take_from(chrono::get_tzdb().links);
    }
    if (zone_ == nullptr) {
        fail(duckdb::ExceptionType::INVALID_INPUT, "the time zone {} is unknown; use a name such as 'Europe/Paris'",
             quote_value(time_zone));
    }
    auto fields = StringUtil::Split(StringUtil::Replace(StringUtil::Upper(expression), "\t", " "), " ");
    if (fields.size() < 5 || fields.size() > 7) {
        fail(duckdb::ExceptionType::INVALID_INPUT,
             "the cron expression {} needs five fields, or six that start with the second, or those and the year",
             quote_value(expression));
    }
    const bool is_unix = fields.size() == 5;
    if (is_unix) fields.insert(fields.begin(), "0");
    fields.resize(7, "*");
    seconds_ = kSecond.numbers(fields[0]);
    minutes_ = kMinute.numbers(fields[1]);
    hours_ = kHour.numbers(fields[2]);
    months_ = kMonth.numbers(fields[4]);
    years_ = kYear.numbers(fields[6]);
    const auto is_any = [](const std::string& field) { return field == "*" || field == "?"; };
    if (!is_any(fields[3])) days_.push_back(day_of_month(fields[3]));
    if (!is_any(fields[5])) days_.push_back(day_of_week(fields[5], is_unix ? kUnixWeekday : kQuartzWeekday));
}

bool Cron::fires_on(local_days day) const {
    const chrono::year_month_day date(day);
    return years_.contains(static_cast<int>(date.year())) &&
           months_.contains(static_cast<int>(static_cast<unsigned>(date.month()))) &&
           (days_.empty() || std::ranges::any_of(days_, [&](const DayTest& test) { return test(day); }));
}

std::optional<chrono::local_seconds> Cron::first_from(chrono::local_seconds time) const {
    const local_days end(chrono::year(*years_.rbegin() + 1) / 1 / 1);
    while (time < end) {
        const auto day = chrono::floor<chrono::days>(time);
        const chrono::hh_mm_ss clock(time - day);
        if (!fires_on(day)) {
            time = day + chrono::days(1);
        } else if (!hours_.contains(static_cast<int>(clock.hours().count()))) {
            time = day + clock.hours() + chrono::hours(1);
        } else if (!minutes_.contains(static_cast<int>(clock.minutes().count()))) {
            time = chrono::floor<chrono::minutes>(time) + chrono::minutes(1);
        } else if (!seconds_.contains(static_cast<int>(clock.seconds().count()))) {
            ++time;
        } else {
            return time;
        }
    }
    return std::nullopt;
}

std::optional<int64_t> Cron::next_after(int64_t time_ms) const {
    const auto in_ms = [](chrono::sys_seconds time) { return time.time_since_epoch().count() * 1000; };
    chrono::sys_seconds from(chrono::seconds(time_ms / 1000 + 1));
    // Each round is in one span of the zone's offset.
    for (;;) {
        const auto span = zone_->get_info(from);
        const auto local = first_from(chrono::local_seconds(from.time_since_epoch() + span.offset));
        if (!local) return std::nullopt;
        const chrono::sys_seconds time(local->time_since_epoch() - span.offset);
        const auto meaning = zone_->get_info(*local);
        if (time >= span.end) {
            // A time that the clocks skip fires as they change.
            if (meaning.result == chrono::local_info::nonexistent && meaning.first.end == span.end)
                return in_ms(span.end);
            from = span.end;
        } else if (meaning.result == chrono::local_info::ambiguous && time >= meaning.second.begin &&
                   hours_.size() < kHoursPerDay) {
            // One that they repeat fires once.
            from = time + chrono::seconds(1);
        } else {
            return in_ms(time);
        }
    }
}

}  // namespace upwell
