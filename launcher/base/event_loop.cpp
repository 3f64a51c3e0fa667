#include "launcher/base/event_loop.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace execgate {

struct EventLoop::State {
  // Shared, so that a callback survives the end of its own subscription.
  using Callback = std::shared_ptr<std::function<void(uint32_t)>>;

  Fd epoll;
  Fd wake;
  bool stopped = false;
  uint64_t last_id = 0;
  std::unordered_map<uint64_t, Callback> watched;
  std::map<int, Callback> direct;
  std::map<std::pair<Clock::time_point, uint64_t>, std::function<void()>> timers;
  std::mutex posted_mutex;
  std::vector<std::function<void()>> posted;
  Subscription own_watches[2];

  void serve_watched() {
    std::array<epoll_event, 64> events;
    const int count = ::epoll_wait(epoll.get(), events.data(), events.size(), 0);
    for (int i = 0; i < count; ++i) {
      const auto found = watched.find(uint64_t{events[i].data.u64});
      if (found != watched.end()) (*Callback(found->second))(events[i].events);
    }
  }

  void serve_posted() {
    eventfd_t ignored = 0;
    ::eventfd_read(wake.get(), &ignored);
    std::vector<std::function<void()>> tasks;
    {
      const std::scoped_lock lock(posted_mutex);
      tasks.swap(posted);
    }
    for (const auto& task : tasks) task();
  }

  // Returns poll's time-out.
  int serve_timers() {
    if (timers.empty()) return -1;
    const auto now = Clock::now();
    while (!timers.empty() && timers.begin()->first.first <= now) timers.extract(timers.begin()).mapped()();
    if (timers.empty()) return -1;
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(timers.begin()->first.first - now);
    return static_cast<int>(std::min<int64_t>(wait.count(), INT32_MAX));
  }
};

Result<std::unique_ptr<EventLoop>> EventLoop::create() {
  std::unique_ptr<EventLoop> loop(new EventLoop(std::make_unique<State>()));
  State* state = loop->state_.get();
  state->epoll = TRY(owned(::epoll_create1(EPOLL_CLOEXEC), "epoll"));
  state->wake = TRY(owned(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  state->own_watches[0] =
      loop->watch_directly(state->epoll.get(), [state](uint32_t) { state->serve_watched(); });
  state->own_watches[1] =
      TRY(loop->watch(state->wake.get(), EPOLLIN, [state](uint32_t) { state->serve_posted(); }));
  return loop;
}

EventLoop::EventLoop(std::unique_ptr<State> state) : state_(std::move(state)) {}
EventLoop::~EventLoop() = default;

// Entries are extracted before they are destroyed, since a callback may own further subscriptions.
Result<Subscription> EventLoop::watch(int fd, uint32_t events, std::function<void(uint32_t)> on_ready) {
  const uint64_t id = ++state_->last_id;
  epoll_event event{.events = events, .data = {.u64 = id}};
  TRY(checked(::epoll_ctl(state_->epoll.get(), EPOLL_CTL_ADD, fd, &event), "epoll"));
  state_->watched[id] = std::make_shared<std::function<void(uint32_t)>>(std::move(on_ready));
  return Subscription([state = state_.get(), fd, id] {
    ::epoll_ctl(state->epoll.get(), EPOLL_CTL_DEL, fd, nullptr);
    state->watched.extract(id);
  });
}

Subscription EventLoop::watch_directly(int fd, std::function<void(uint32_t)> on_ready) {
  state_->direct[fd] = std::make_shared<std::function<void(uint32_t)>>(std::move(on_ready));
  return Subscription([state = state_.get(), fd] { state->direct.extract(fd); });
}

Subscription EventLoop::after(Clock::duration delay, std::function<void()> task) {
  const std::pair key{Clock::now() + delay, ++state_->last_id};
  state_->timers[key] = std::move(task);
  return Subscription([state = state_.get(), key] { state->timers.extract(key); });
}

void EventLoop::post(std::function<void()> task) {
  const std::scoped_lock lock(state_->posted_mutex);
  state_->posted.push_back(std::move(task));
  if (state_->posted.size() == 1) ::eventfd_write(state_->wake.get(), 1);
}

void EventLoop::run() {
  std::vector<pollfd> polled;
  while (true) {
    const int timeout = state_->serve_timers();
    if (std::exchange(state_->stopped, false)) return;
    polled.clear();
    for (const auto& [fd, callback] : state_->direct) polled.push_back({fd, POLLIN, 0});
    if (on_activity) on_activity(-1);
    if (::poll(polled.data(), polled.size(), timeout) <= 0) continue;
    for (const pollfd& entry : polled) {
      const auto found = entry.revents != 0 ? state_->direct.find(entry.fd) : state_->direct.end();
      if (found == state_->direct.end()) continue;
      if (on_activity) on_activity(entry.fd);
      (*State::Callback(found->second))(entry.revents);
    }
  }
}

void EventLoop::stop() {
  state_->stopped = true;
}

}  // namespace execgate
