#include "launcher/relay/program/dns_client.hpp"

#include <ares.h>

namespace execgate::relay {

// The descriptor is c-ares's.
struct DnsClient::Socket {
  Socket(asio::io_context& context, int fd) : descriptor(context, fd) {}
  Descriptor descriptor;
};

DnsClient::DnsClient(Shared& shared) : shared_(shared), timer_(*shared.context) {
  std::string no_file = "/dev/null", dns_only = "b";
  ares_options options{};
  options.flags = ARES_FLAG_EDNS;
  options.ednspsz = 1232;
  options.timeout = 1500;
  options.tries = 2;
  options.resolvconf_path = no_file.data();
  options.lookups = dns_only.data();
  options.sock_state_cb_data = this;
  options.sock_state_cb = [](void* self, int fd, int readable, int writable) {
    static_cast<DnsClient*>(self)->watch(fd, readable != 0, writable != 0);
  };
  const int status = ares_init_options(&ares_, &options,
                                       ARES_OPT_FLAGS | ARES_OPT_EDNSPSZ | ARES_OPT_TIMEOUTMS |
                                           ARES_OPT_TRIES | ARES_OPT_RESOLVCONF | ARES_OPT_LOOKUPS |
                                           ARES_OPT_DOMAINS | ARES_OPT_SOCK_STATE_CB);
  if (status != ARES_SUCCESS) throw std::runtime_error(ares_strerror(status));
}

DnsClient::~DnsClient() {
  ares_destroy(ares_);
}

void DnsClient::use(const NameServers& servers) {
  Words texts;
  for (const Address& address : servers.addresses) texts.push_back(address.text());
  if (const int status = ares_set_servers_csv(ares_, join(texts, ",").c_str()); status != ARES_SUCCESS) {
    throw std::runtime_error(ares_strerror(status));
  }
}

void DnsClient::query(const Query& query) {
  const auto on_result = [](void* argument, int status, int, unsigned char* reply, int size) {
    const std::unique_ptr<Query> asked(static_cast<Query*>(argument));
    if (status == ARES_EDESTRUCTION) return;
    const bool answered = status == ARES_SUCCESS || status == ARES_ENODATA || status == ARES_ENOTFOUND;
    const std::string message = answered ? std::string(reinterpret_cast<char*>(reply), size) : "";
    Supervisor::tell(DnsReply{asked->job, message, read_lookup(message, asked->type)});
  };
  ares_query(ares_, query.name.c_str(), 1, static_cast<int>(query.type), on_result, new Query(query));
  set_timer();
}

// A socket that cannot be watched lets its queries time out. No exception may pass through c-ares.
void DnsClient::watch(int fd, bool readable, bool writable) try {
  if (const auto old = sockets_.extract(fd)) old.mapped()->descriptor.release();
  if (!readable && !writable) return;
  const auto socket = std::make_shared<Socket>(*shared_.context, fd);
  sockets_[fd] = socket;
  wait(socket, Descriptor::wait_read);
  if (writable) wait(socket, Descriptor::wait_write);
} catch (const std::exception& error) {
  Supervisor::tell(Notice{fmt::format("cannot watch a DNS socket: {}", error.what())});
}

void DnsClient::wait(const std::shared_ptr<Socket>& socket, Descriptor::wait_type event) {
  socket->descriptor.async_wait(event, [this, socket, event](boost::system::error_code error) {
    if (error || !socket->descriptor.is_open()) return;
    const int fd = socket->descriptor.native_handle();
    event == Descriptor::wait_read ? process(fd, ARES_SOCKET_BAD) : process(ARES_SOCKET_BAD, fd);
    if (socket->descriptor.is_open()) wait(socket, event);
  });
}

void DnsClient::process(int readable, int writable) {
  ares_process_fd(ares_, readable, writable);
  set_timer();
}

void DnsClient::set_timer() {
  timeval delay{};
  if (ares_timeout(ares_, nullptr, &delay) == nullptr) return;
  timer_.expires_after(std::chrono::seconds(delay.tv_sec) + std::chrono::microseconds(delay.tv_usec));
  timer_.async_wait([this](boost::system::error_code error) {
    if (!error) process(ARES_SOCKET_BAD, ARES_SOCKET_BAD);
  });
}

}  // namespace execgate::relay
