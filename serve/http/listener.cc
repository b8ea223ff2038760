// Accepts clients, and gives each a thread. cpp-httplib's own loop has a few threads for all its
// connections, which as many idle clients would use up.

#include <poll.h>
#include <sys/resource.h>

#include <list>
#include <thread>

#include "serve/http/protocol.h"

namespace paddle_mini {
namespace {

size_t MostConnections() {
  constexpr rlim_t kWanted = 1000, kOtherFiles = 100;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, kWanted + kOtherFiles));
  setrlimit(RLIMIT_NOFILE, &files);
  return std::min(kWanted, files.rlim_cur - std::min(kOtherFiles, files.rlim_cur / 2));
}

class Clients {
 public:
  explicit Clients(HttpProtocol& protocol) : protocol_(protocol) {}

  // False if nobody is waiting.
  bool Accept(int listener) {
    const int socket = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0 && errno == EAGAIN) return false;
    ForgetFinished();
    if (socket < 0) {
      MakeRoom();
      return false;
    }
    if (clients_.size() >= most_) DropLongestWaiting();
    Client& client = clients_.emplace_back(socket);
    while (!Start(client) && MakeRoom()) continue;
    return true;
  }

  void ForgetFinished() {
    clients_.remove_if(
        [](const Client& client) { return client.is_finished || !client.thread.joinable(); });
  }

 private:
  struct Client {
    explicit Client(int socket) : connection(socket) {}

    Connection connection;
    std::atomic<bool> is_finished = false;
    std::jthread thread;
  };

  bool Start(Client& client) try {
    client.thread = std::jthread([this, &client] {
      protocol_.Serve(client.connection);
      client.is_finished = true;
    });
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  // A client that is being answered is never dropped.
  bool DropLongestWaiting() {
    const auto since = [](const Client& client) { return client.connection.waiting_since(); };
    const auto found = std::ranges::min_element(clients_, {}, since);
    if (found == clients_.end() || since(*found) == Connection::Clock::time_point::max())
      return false;
    found->connection.Abort();
    return true;
  }

  // For when the system has no file or no thread left to give.
  bool MakeRoom() {
    const bool dropped = DropLongestWaiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return dropped;
  }

  HttpProtocol& protocol_;
  const size_t most_ = MostConnections();
  std::list<Client> clients_;
};

void Announce(int listener, const HttpSettings& settings) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
  getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host, sizeof host, port, sizeof port,
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string_view name = host;
  settings.on_listening(Parse<int>(port).value_or(0), name.starts_with("127.") || name == "::1");
}

}  // namespace

void PaddleMiniServeHttp(const HttpSettings& settings, HttpHandler& handler) {
  HttpProtocol protocol(settings, handler);
  const int listener = protocol.Listen();
  fcntl(listener, F_SETFL, O_NONBLOCK);
  Clients clients(protocol);
  Announce(listener, settings);
  constexpr int kTidyingMilliseconds = 500;
  for (pollfd watched[] = {{listener, POLLIN}, {settings.stop, POLLIN}}; watched[1].revents == 0;)
    poll(watched, 2, kTidyingMilliseconds) > 0 ? void(clients.Accept(listener))
                                               : clients.ForgetFinished();
  protocol.BeginStopping();
  // Those in the backlog have connected, and may have sent a whole request.
  for (int left = SOMAXCONN; left > 0 && clients.Accept(listener);) --left;
  close(listener);
}

}  // namespace paddle_mini
