// A build step: writes the definitions for launcher/kernel/filter_programs.hpp. Compiling the filters ahead
// saves time at every start, and keeps libseccomp out of the static binary.
#include <seccomp.h>

#include <fstream>
#include <iostream>
#include <map>
#include <set>

#include "launcher/kernel/filter/compile_filter.hpp"

namespace execgate {
namespace {

void write_programs(std::ostream& out, std::string_view processor, std::set<std::string>& names) {
  out << "std::span<const sock_filter> filter_program(FilterVariant variant) {\n  switch (variant.number()) "
         "{\n";
  for (unsigned number = 0; number < FilterVariant::count; ++number) {
    const FilterRules filter = rules_for(FilterVariant::numbered(number));
    for (const auto& rule : filter.rules) names.insert(rule.name);
    out << "    case " << number << ": {\n      static const sock_filter program[] = {";
    for (const sock_filter& i : compile_filter(filter, processor)) {
      out << '{' << i.code << ',' << +i.jt << ',' << +i.jf << ',' << i.k << "U},";
    }
    out << "};\n      return program;\n    }\n";
  }
  out << "  }\n  return {};\n}\n";
}

void write_names(std::ostream& out, std::string_view processor, const std::set<std::string>& names) {
  std::map<std::pair<uint32_t, int>, std::string> sorted;
  for (const uint32_t abi : abis_of(processor)) {
    // By number, since by name libseccomp gives a stand-in for the calls that x86 also has behind socketcall.
    for (int number = 0; number < 600; ++number) {
      char* name = seccomp_syscall_resolve_num_arch(abi, number);
      if (name != nullptr && names.contains(name)) sorted[{abi, number}] = name;
      std::free(name);
    }
  }
  out << "std::span<const SystemCallName> system_call_names() {\n  static const SystemCallName names[] = {\n";
  for (const auto& [key, name] : sorted)
    out << "    {" << key.first << "U, " << key.second << ", \"" << name << "\"},\n";
  out << "  };\n  return names;\n}\n";
}

}  // namespace
}  // namespace execgate

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: generate_filters PROCESSOR OUTPUT");
  std::ofstream out(argv[2]);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  std::set<std::string> names;
  out << "#include \"launcher/kernel/filter_programs.hpp\"\nnamespace execgate {\n";
  execgate::write_programs(out, argv[1], names);
  execgate::write_names(out, argv[1], names);
  out << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
