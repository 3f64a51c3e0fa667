#include "launcher/gates/socket/sockets/multiplexed_call.hpp"

#include <algorithm>

#include "launcher/kernel/filter/trapped_numbers.hpp"

namespace execgate {
namespace {

struct Subcall {
  int direct_number;
  size_t arguments;
  bool harmless;
};

// In the order of their numbers in <linux/net.h>. The missing arguments of accept, send and recv are zeros.
constexpr std::array<Subcall, 20> subcalls{{
    {359, 3, false},  // socket
    {361, 3, false},  // bind
    {362, 3, false},  // connect
    {363, 2, false},  // listen
    {364, 3, true},   // accept
    {367, 3, true},   // getsockname
    {368, 3, true},   // getpeername
    {360, 4, false},  // socketpair
    {369, 4, true},   // send, which has no address for MSG_FASTOPEN to use
    {371, 4, true},   // recv
    {369, 6, false},  // sendto
    {371, 6, true},   // recvfrom
    {373, 2, true},   // shutdown
    {366, 5, false},  // setsockopt
    {365, 5, true},   // getsockopt
    {370, 3, false},  // sendmsg
    {372, 3, true},   // recvmsg
    {364, 4, true},   // accept4
    {337, 5, true},   // recvmmsg
    {345, 4, false},  // sendmmsg
}};

}  // namespace

Result<> unfold_socketcall(const CallPtr& call) {
  const size_t index = static_cast<uint32_t>(call->arg(0)) - size_t{1};
  if (index >= subcalls.size()) return system_failure("socketcall", EINVAL);
  const Subcall& subcall = subcalls[index];
  std::array<uint32_t, 6> words{};
  TRY(call->target().read(call->arg(1), words.data(), subcall.arguments * sizeof words[0]));
  if (subcall.harmless && (words[0] & trapped_fd_bits) != trapped_fd_bits) {
    call->proceed();
    return {};
  }
  std::array<uint64_t, 6> args{};
  std::ranges::copy(words, args.begin());
  call->replace_with(subcall.direct_number, args);
  return {};
}

}  // namespace execgate
