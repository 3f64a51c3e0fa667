#include "launcher/kernel/filter/filter_rules.hpp"

namespace execgate {

FilterRules rules_for(FilterVariant variant) {
  FilterRules filter;
  add_process_rules(filter, variant);
  add_network_rules(filter, variant);
  add_file_rules(filter, variant);
  return filter;
}

}  // namespace execgate
