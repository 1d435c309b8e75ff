#include "plan/statistics_formulas.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"

namespace upwell {
namespace {

using Sums = std::vector<ExactNumber>;
using Result = std::optional<double>;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

ExactNumber whole(int64_t value) { return {value, 0}; }

ExactNumber total(std::initializer_list<ExactNumber> terms) {
    ExactNumber sum;
    for (const auto& term : terms) sum += term;
    return sum;
}

double finite(double value) {
    if (!std::isfinite(value)) throw duckdb::OutOfRangeException("a variance or a higher moment is out of range");
    return value;
}

// The subtraction is exact, so a large common offset loses nothing.
double covariance(int64_t count, const ExactNumber& x, const ExactNumber& y, const ExactNumber& xy) {
    if (!xy.is_finite()) return kNaN;
    const auto n = static_cast<double>(count);
    return total({whole(count) * xy, whole(-1) * x * y}).to_double() / (n * n);
}

double variance(int64_t count, const ExactNumber& x, const ExactNumber& xx) {
    return count == 1 ? 0 : finite(covariance(count, x, x, xx));
}

Result sample(int64_t count, double population) {
    if (count < 2) return std::nullopt;
    return population * static_cast<double>(count) / static_cast<double>(count - 1);
}

// Of one argument, from the sums of x and x².
template <class Formula>
Statistic spread(Formula formula) {
    return {{{0}, {0, 0}}, [=](int64_t count, const Sums& sums) -> Result {
                return formula(count, variance(count, sums[0], sums[1]));
            }};
}

// The arguments are (y, x).
struct Pairs {
    int64_t count;
    const Sums& sums;

    double n() const { return static_cast<double>(count); }
    double mean_y() const { return sums[0].to_double() / n(); }
    double mean_x() const { return sums[1].to_double() / n(); }
    double var_y() const { return variance(count, sums[0], sums[2]); }
    double var_x() const { return variance(count, sums[1], sums[3]); }
    double covar() const { return covariance(count, sums[0], sums[1], sums[4]); }
    double slope() const { return var_x() != 0 ? covar() / var_x() : kNaN; }
    double correlation() const {
        const double deviations = std::sqrt(var_x()) * std::sqrt(var_y());
        return deviations != 0 ? covar() / deviations : kNaN;
    }
};

template <class Formula>
Statistic paired(Formula formula) {
    return {{{0}, {1}, {0, 0}, {1, 1}, {0, 1}},
            [=](int64_t count, const Sums& sums) -> Result { return formula(Pairs{count, sums}); }};
}

Result skewness(int64_t count, const Sums& sums) {
    if (count < 3) return std::nullopt;
    const double second = variance(count, sums[0], sums[1]);
    if (second == 0) return kNaN;
    const auto size = whole(count);
    const auto& x = sums[0];
    const auto n = static_cast<double>(count);
    const double third =
        total({size * size * sums[2], whole(-3) * size * x * sums[1], whole(2) * x * x * x}).to_double() / (n * n * n);
    return finite(std::sqrt(n * (n - 1)) / (n - 2) * third / std::pow(second, 1.5));
}

// The fourth central moment over the square of the second.
Result peakedness(int64_t count, const Sums& sums) {
    const double second = variance(count, sums[0], sums[1]);
    if (second == 0) return std::nullopt;
    const auto size = whole(count);
    const auto& x = sums[0];
    const auto scaled = total({size * size * size * sums[3], whole(-4) * size * size * x * sums[2],
                               whole(6) * size * x * x * sums[1], whole(-3) * x * x * x * x});
    return finite(scaled.to_double() / std::pow(static_cast<double>(count), 4) / (second * second));
}

Result population_kurtosis(int64_t count, const Sums& sums) {
    const auto ratio = peakedness(count, sums);
    return ratio ? Result(*ratio - 3) : std::nullopt;
}

Result sample_kurtosis(int64_t count, const Sums& sums) {
    const auto ratio = count > 3 ? peakedness(count, sums) : std::nullopt;
    const auto n = static_cast<double>(count);
    return ratio ? Result((n - 1) * ((n + 1) * *ratio - 3 * (n - 1)) / ((n - 2) * (n - 3))) : std::nullopt;
}

std::map<std::string, Statistic> make_statistics() {
    const auto deviation = spread([](int64_t n, double v) { return n < 2 ? Result() : std::sqrt(*sample(n, v)); });
    const std::vector<std::vector<size_t>> four_powers{{0}, {0, 0}, {0, 0, 0}, {0, 0, 0, 0}};
    return {
        {"var_pop", spread([](int64_t, double v) { return v; })},
        {"var_samp", spread(sample)},
        {"variance", spread(sample)},
        {"stddev_pop", spread([](int64_t, double v) { return std::sqrt(v); })},
        {"stddev_samp", deviation},
        {"stddev", deviation},
        {"sem", spread([](int64_t n, double v) { return std::sqrt(v) / std::sqrt(static_cast<double>(n)); })},
        {"covar_pop", paired([](const Pairs& p) { return p.covar(); })},
        {"covar_samp", paired([](const Pairs& p) { return sample(p.count, p.covar()); })},
        {"corr", paired([](const Pairs& p) { return p.correlation(); })},
        {"regr_avgx", paired([](const Pairs& p) { return p.mean_x(); })},
        {"regr_avgy", paired([](const Pairs& p) { return p.mean_y(); })},
        {"regr_sxx", paired([](const Pairs& p) { return p.n() * p.var_x(); })},
        {"regr_syy", paired([](const Pairs& p) { return p.n() * p.var_y(); })},
        {"regr_sxy", paired([](const Pairs& p) { return p.n() * p.covar(); })},
        {"regr_slope", paired([](const Pairs& p) { return p.slope(); })},
        {"regr_intercept",
         paired([](const Pairs& p) { return std::isnan(p.slope()) ? Result() : p.mean_y() - p.slope() * p.mean_x(); })},
        {"regr_r2", paired([](const Pairs& p) -> Result {
             if (p.var_x() == 0) return std::nullopt;
             return p.var_y() == 0 ? 1 : std::pow(p.correlation(), 2);
         })},
        {"skewness", {{{0}, {0, 0}, {0, 0, 0}}, skewness}},
        {"kurtosis", {four_powers, sample_kurtosis}},
        {"kurtosis_pop", {four_powers, population_kurtosis}},
    };
}

}  // namespace

const Statistic* find_statistic(const std::string& name) {
    static const auto statistics = make_statistics();
    const auto found = statistics.find(name);
    return found == statistics.end() ? nullptr : &found->second;
}

}  // namespace upwell
