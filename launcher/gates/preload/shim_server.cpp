#include "launcher/gates/preload/shim_server.hpp"

#include <sys/epoll.h>

#include "launcher/decide/socket_path.hpp"
#include "launcher/kernel/capabilities.hpp"

namespace execgate {
namespace {

// Like recv(), and keeps a descriptor that comes with the bytes.
ssize_t receive_with_descriptor(int channel, std::span<char> buffer, Fd& attached) {
  iovec data{buffer.data(), buffer.size()};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{nullptr, 0, &data, 1, control, CMSG_LEN(sizeof(int)), 0};
  const ssize_t count = ::recvmsg(channel, &header, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = count > 0 ? CMSG_FIRSTHDR(&header) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int))) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    attached.reset(fd);
  }
  return count;
}

// The thread is the caller's word, since SO_PEERCRED names the wrong process in gVisor and inside another
// run.
bool can_inspect(const Target& caller, const ShimRequest& header) {
  const auto channel = caller.stat_descriptor(header.channel);
  return channel && S_ISSOCK(channel->st_mode) && channel->st_ino == header.channel_inode;
}

}  // namespace

Result<> ShimServer::listen_at(const std::string& path, const Listener& listener) {
  listener_ = &listener;
  // No call says when a process changes its ids, so where one could, they are always looked up.
  context_.identity = CapabilitySets::current().permitted != 0;
  socket_ = TRY(owned(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
  TRY(with_socket_path(::bind, socket_.get(), path));
  TRY(checked(::chmod(path.c_str(), 0666), "chmod"));
  TRY(checked(::listen(socket_.get(), SOMAXCONN), "listen"));
  watch_for_calls();
  return {};
}

void ShimServer::watch_for_calls() {
  watch_ = loop_.watch_directly(socket_.get(), [this](uint32_t) { accept_call(); });
}

void ShimServer::accept_call() {
  const int channel = ::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (channel >= 0) {
    arriving_[channel].request.channel.reset(channel);
    receive(channel);
  } else if (errno == EMFILE || errno == ENFILE) {
    watch_ = loop_.after(std::chrono::milliseconds(100), [this] { watch_for_calls(); });
  }
}

// Reads one bufferful at most, so that a long request holds up no other.
Result<> ShimServer::read_more(HookedCall::Request& request) {
  std::array<char, 65536> buffer;
  const ssize_t count = receive_with_descriptor(request.channel.get(), buffer, request.attached);
  if (count < 0 && errno == EAGAIN) return {};
  if (count <= 0) return fail("the caller has gone");
  TRY(request.message.feed({buffer.data(), static_cast<size_t>(count)}));
  if (!request.message.has_header() || request.lineage) return {};
  request.lineage = lineages_.redeem(request.message.token());
  if (!request.lineage) return fail("the caller is not of this run");
  return {};
}

void ShimServer::receive(int channel) {
  Arriving& arriving = arriving_.at(channel);
  if (!read_more(arriving.request)) {
    arriving_.erase(channel);
  } else if (arriving.request.message.is_complete()) {
    arriving.watch = {};
    const auto call = std::make_shared<HookedCall>(loop_, *listener_, std::move(arriving.request), context_);
    arriving_.erase(channel);
    const auto served = dispatch(call);
    if (served) return;
    const Error& error = served.error();
    error.code != 0 ? call->fail(error.code) : call->refuse("denied: " + printable(error.message));
  } else if (!arriving.watch) {
    auto watch = loop_.watch(channel, EPOLLIN, [this, channel](uint32_t) { receive(channel); });
    if (watch) arriving.watch = std::move(*watch);
    if (!watch) arriving_.erase(channel);
  }
}

Result<> ShimServer::dispatch(const HookedCallPtr& call) {
  const ShimRequest& header = call->message().header();
  if (call->message().is_too_large()) return system_failure("arguments", E2BIG);
  if (!can_inspect(call->target(), header)) {
    return fail("the supervisor cannot inspect the caller, which may be in a namespace of its own");
  }
  lineages_.serve(header.thread, call->lineage());
  try {
    listener_->before_judging();
    return handlers_.at(header.kind)(call);
  } catch (const std::exception& exception) {
    return fail("{}", exception.what());
  }
}

}  // namespace execgate
