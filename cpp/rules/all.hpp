// Every update rule. A rule says how one vector of coordinates moves; the kernels run it over any storage.
#pragma once

#include "rules/adagrad.hpp"
#include "rules/saga.hpp"
#include "rules/sgd.hpp"

namespace finitesum {

using Rules = TypeList<AdaGradRule, DistanceRule, SgdRule, MomentumRule, SagaRule>;

}  // namespace finitesum
