// Constructors for a view's own plan. They reshape their inputs so that the rules find whole joins, with each
// condition as low as it can go.
#pragma once

#include "plan/build.hpp"

namespace upwell {

NodePtr push_filter(const NodePtr& input, const Exprs& conditions);
// One Join of all the inputs' own inputs, under a projection that gives the columns of `inputs` in order.
NodePtr flat_join(const Nodes& inputs, const Exprs& conditions);
NodePtr left_join(const NodePtr& left, const NodePtr& right, const Exprs& conditions);

}  // namespace upwell
