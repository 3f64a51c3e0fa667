#include "launcher/relay/resolver.hpp"

#include <ares.h>
#include <resolv.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include <algorithm>

#include "engine/hosts/host_rule.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr const char* resolver_configuration = "/etc/resolv.conf";
constexpr size_t most_cached = 1024;
constexpr size_t most_pending = 2048;
constexpr uint32_t longest_caching = 60;
constexpr uint32_t stale_caching = 10;

std::string read_configuration() {
  return read_file(resolver_configuration, 1 << 20).value_or("");
}

// A sandbox that could name the servers could send queries anywhere.
bool is_configuration_out_of_reach() {
  const auto folder = std::string(folder_of(real_path(resolver_configuration).value_or("/")));
  const auto is_changeable = [](const char* path) {
    struct stat status{};
    return stat(path, &status) != 0 || status.st_uid == geteuid() || access(path, W_OK) == 0;
  };
  return std::ranges::none_of(std::array{resolver_configuration, "/etc", folder.c_str()}, is_changeable);
}

}  // namespace

class Resolver::Channel {
 public:
  static Result<std::unique_ptr<Channel>> open(EventLoop& loop, const std::string& configuration) {
    const Fd file = TRY(owned(memfd_create("resolv.conf", MFD_CLOEXEC), "memfd_create"));
    TRY(write_all(file.get(), configuration));
    auto channel = std::make_unique<Channel>(loop);
    std::string path = fd_link(file.get());
    ares_options options{};
    options.flags = ARES_FLAG_EDNS;
    options.ednspsz = 1232;
    options.timeout = 1500;
    options.tries = 2;
    options.resolvconf_path = path.data();
    options.sock_state_cb_data = channel.get();
    options.sock_state_cb = [](void* self, int fd, int readable, int writable) {
      static_cast<Channel*>(self)->watch(fd, readable != 0, writable != 0);
    };
    const int status = ares_init_options(&channel->ares_, &options,
                                         ARES_OPT_FLAGS | ARES_OPT_EDNSPSZ | ARES_OPT_TIMEOUTMS |
                                             ARES_OPT_TRIES | ARES_OPT_RESOLVCONF | ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS) return fail("{}", ares_strerror(status));
    channel->read_search_list();
    return channel;
  }

  explicit Channel(EventLoop& loop) : loop_(loop) {}
  ~Channel() {
    if (ares_ != nullptr) ares_destroy(ares_);
  }

  void query(const std::string& name, DnsType type, OnReply on_reply) {
    struct Pending {
      Channel& channel;
      OnReply on_reply;
    };
    const auto on_result = [](void* argument, int status, int, unsigned char* reply, int size) {
      const std::unique_ptr<Pending> pending(static_cast<Pending*>(argument));
      if (status == ARES_EDESTRUCTION) return;
      const bool answered = status == ARES_SUCCESS || status == ARES_ENODATA || status == ARES_ENOTFOUND;
      pending->on_reply(answered ? std::string_view(reinterpret_cast<char*>(reply), size) : "");
      --pending->channel.pending_;
    };
    if (pending_ >= most_pending) return on_reply("");
    ++pending_;
    ares_query(ares_, name.c_str(), 1, static_cast<int>(type), on_result,
               new Pending{*this, std::move(on_reply)});
    set_timer();
  }

  bool is_idle() const { return pending_ == 0; }
  const SearchList& search_list() const { return search_list_; }

 private:
  // As the clients' C library reads it. Newer c-ares keeps its own reading to itself.
  void read_search_list() {
    struct __res_state settings{};
    if (::res_ninit(&settings) != 0) return;
    search_list_.ndots = settings.ndots;
    for (const char* domain : settings.dnsrch) {
      if (domain == nullptr) break;
      if (auto name = canonical_name(domain)) search_list_.domains.push_back(std::move(*name));
    }
    ::res_nclose(&settings);
  }

  // A socket that cannot be watched lets its queries time out.
  void watch(int fd, bool readable, bool writable) {
    watches_.erase(fd);
    if (!readable && !writable) return;
    auto watch = loop_.watch(fd, EPOLLIN | (writable ? EPOLLOUT : 0U), [this, fd](uint32_t events) {
      process((events & ~EPOLLOUT) != 0 ? fd : ARES_SOCKET_BAD,
              (events & EPOLLOUT) != 0 ? fd : ARES_SOCKET_BAD);
    });
    if (watch) watches_[fd] = std::move(*watch);
  }

  void process(int readable, int writable) {
    ares_process_fd(ares_, readable, writable);
    set_timer();
  }

  void set_timer() {
    timeval delay{};
    timer_ = {};
    if (ares_timeout(ares_, nullptr, &delay) == nullptr) return;
    timer_ = loop_.after(std::chrono::seconds(delay.tv_sec) + std::chrono::microseconds(delay.tv_usec),
                         [this] { process(ARES_SOCKET_BAD, ARES_SOCKET_BAD); });
  }

  EventLoop& loop_;
  ares_channel ares_ = nullptr;
  SearchList search_list_;
  std::map<int, Subscription> watches_;
  Subscription timer_;
  size_t pending_ = 0;
};

Resolver::Resolver(EventLoop& loop) : loop_(loop), configuration_(read_configuration()) {}
Resolver::~Resolver() = default;

// A laptop changes its DNS servers in the middle of a long run.
Resolver::Channel* Resolver::channel() {
  if (channel_ && !channel_->is_idle()) return channel_.get();
  if (auto current = read_configuration(); current != configuration_ && is_configuration_out_of_reach()) {
    configuration_ = std::move(current);
    channel_.reset();
  }
  if (!channel_) channel_ = Channel::open(loop_, configuration_).value_or(nullptr);
  return channel_.get();
}

SearchList Resolver::search_list() {
  const Channel* current = channel_ ? channel_.get() : channel();
  return current != nullptr ? current->search_list() : SearchList{};
}

void Resolver::query(const std::string& name, DnsType type, OnReply on_reply) {
  Channel* current = channel();
  if (current == nullptr) return on_reply("");
  current->query(name, type, std::move(on_reply));
}

void Resolver::look_up(const std::string& name, OnLookup on_lookup) {
  if (entries_.size() >= most_cached) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.waiting.empty(); });
  }
  Entry& entry = entries_[name];
  if (const auto left = entry.expires - EventLoop::Clock::now(); left.count() > 0) {
    Lookup cached = entry.lookup;
    cached.seconds =
        std::min<uint32_t>(cached.seconds, std::chrono::ceil<std::chrono::seconds>(left).count());
    return on_lookup(cached);
  }
  if (entry.waiting.size() >= most_pending) return on_lookup({});
  entry.waiting.push_back(std::move(on_lookup));
  if (entry.waiting.size() > 1) return;
  entry.lookup = {DnsCode::no_such_name, {}, longest_caching};
  entry.replies_missing = 2;
  for (const DnsType type : {DnsType::a, DnsType::aaaa}) {
    query(name, type, [this, name, type](std::string_view reply) { take_reply(name, type, reply); });
  }
}

void Resolver::take_reply(const std::string& name, DnsType type, std::string_view reply) {
  Entry& entry = entries_.at(name);
  const Lookup part = read_lookup(reply, type);
  if (part.code != DnsCode::no_such_name && entry.lookup.code != DnsCode::server_failure)
    entry.lookup.code = part.code;
  entry.lookup.addresses.insert(entry.lookup.addresses.end(), part.addresses.begin(), part.addresses.end());
  entry.lookup.seconds = std::min(entry.lookup.seconds, part.seconds);
  if (--entry.replies_missing > 0) return;
  // A client that has its placeholder would, with a real address, not notice that the servers are down.
  if (entry.lookup.code == DnsCode::server_failure && entry.lookup.addresses.empty()) {
    entry.lookup.addresses = entry.last_known;
    entry.lookup.seconds = stale_caching;
  }
  entry.last_known = entry.lookup.addresses;
  if (!entry.lookup.addresses.empty()) {
    entry.lookup.code = DnsCode::ok;
    // Long enough for the connect that follows a query, even where the server allows no caching.
    entry.expires = EventLoop::Clock::now() +
                    std::max<EventLoop::Clock::duration>(std::chrono::seconds(entry.lookup.seconds),
                                                         std::chrono::milliseconds(250));
  }
  const Lookup lookup = entry.lookup;
  for (const auto& on_lookup : std::exchange(entry.waiting, {})) on_lookup(lookup);
}

}  // namespace execgate
