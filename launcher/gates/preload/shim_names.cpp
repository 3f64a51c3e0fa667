#include "launcher/gates/preload/shim_names.hpp"

namespace execgate {
namespace {

DnsQuery query_for(const std::string& name, DnsType type) {
  constexpr std::string_view one_question("\0\0\1\0\0\1\0\0\0\0\0\0", 12);
  std::string message(one_question);
  for (const auto label : split(name, '.')) message.append(1, static_cast<char>(label.size())).append(label);
  message.append({0, 0, static_cast<char>(type), 0, 1});
  return DnsQuery::parse(message).value_or(DnsQuery{});
}

class NameWalk : public std::enable_shared_from_this<NameWalk> {
 public:
  NameWalk(NameService& names, Words meanings, Caller caller, Resolver::OnLookup on_lookup)
      : names_(names),
        meanings_(std::move(meanings)),
        caller_(std::move(caller)),
        on_lookup_(std::move(on_lookup)) {}

  void try_next() {
    if (!found_.addresses.empty() || tried_ == meanings_.size()) return on_lookup_(found_);
    const std::string name = meanings_[tried_++];
    if (!canonical_name(name)) return try_next();
    replies_missing_ = 2;
    for (const DnsType type : {DnsType::a, DnsType::aaaa}) {
      names_.answer(query_for(name, type), caller_,
                    [self = shared_from_this(), type](const std::string& reply) {
                      self->take(read_lookup(reply, type));
                    });
    }
  }

 private:
  void take(const Lookup& part) {
    // IPv4 first, whichever reply came first.
    const bool is_v4 = !part.addresses.empty() && part.addresses.front().is_v4();
    found_.addresses.insert(is_v4 ? found_.addresses.begin() : found_.addresses.end(), part.addresses.begin(),
                            part.addresses.end());
    if (part.code == DnsCode::server_failure) found_.code = part.code;
    if (--replies_missing_ == 0) try_next();
  }

  NameService& names_;
  Words meanings_;
  Caller caller_;
  Resolver::OnLookup on_lookup_;
  size_t tried_ = 0;
  int replies_missing_ = 0;
  Lookup found_{DnsCode::no_such_name};
};

// In the order of resolv.conf(5), which the NameService counts on.
Words names_to_try(const SearchList& search, const std::string& name) {
  Words names = search.expansions(name);
  names.insert(search.is_short(name) ? names.end() : names.begin(), name);
  return names;
}

}  // namespace

void look_up_as_client(NameService& names, std::string_view name, const Caller& caller,
                       Resolver::OnLookup on_lookup) {
  const auto canonical = canonical_name(name);
  if (!canonical) return on_lookup({DnsCode::no_such_name});
  if (const auto listed = names.book().listed_addresses(*canonical); !listed.empty()) {
    return on_lookup({DnsCode::ok, {listed.begin(), listed.end()}});
  }
  const bool is_whole = name.ends_with('.') || *canonical == "localhost";
  Words meanings = is_whole ? Words{*canonical} : names_to_try(names.search_list(), *canonical);
  std::make_shared<NameWalk>(names, std::move(meanings), caller, std::move(on_lookup))->try_next();
}

}  // namespace execgate
