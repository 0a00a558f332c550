#pragma once

#include "stablelik/links/cauchit.hpp"
#include "stablelik/links/cloglog.hpp"
#include "stablelik/links/logit.hpp"
#include "stablelik/links/loglog.hpp"
#include "stablelik/links/probit.hpp"

namespace stablelik::STABLELIK_TARGET {

/// Calls visit(Link(), name) for every link. The bindings offer what is listed here.
template <class Visit>
void for_each_link(Visit&& visit) {
  visit(Logit(), "logit");
  visit(Probit(), "probit");
  visit(Loglog(), "loglog");
  visit(Cloglog(), "cloglog");
  visit(Cauchit(), "cauchit");
}

}  // namespace stablelik::STABLELIK_TARGET
