#include <dlfcn.h>
#include <malloc.h>
#include <sys/eventfd.h>

#include <csignal>
#include <iostream>

#include "cli/setup.h"
#include "cli/verbs.h"
#include "paddle_mini/base/files.h"
#include "serve/routes.h"

namespace paddle_mini {
namespace {

int stop_event = -1;

// A second signal ends the program at once.
int StopOnSignal() {
  stop_event = eventfd(0, EFD_CLOEXEC);
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { eventfd_write(stop_event, 1); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  return stop_event;
}

int FlagWithin(const char* flag, int value, int lowest, int highest) {
  if (value >= lowest && value <= highest) return value;
  Fail("--", flag, " is ", value, ", but needs to be from ", lowest, " to ", highest, ".");
}

// It is never a flag's value, which other users of the machine could read.
std::string ReadToken() {
  const char* variable = std::getenv("PADDLE_MINI_TOKEN");
  if (!IsGiven("token_file") && variable == nullptr) return "";
  const std::string text =
      IsGiven("token_file") ? ReadSmallFile(Required("token_file"), "token file") : variable;
  const std::string_view token = Trim(WithoutByteOrderMark(text));
  if (token.empty() ||
      std::ranges::any_of(token, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    Fail(IsGiven("token_file") ? FLAGS_token_file : "PADDLE_MINI_TOKEN",
         ": it needs to hold one token, in ASCII with no spaces. Make one with `openssl rand -hex "
         "32`.");
  }
  return std::string(token);
}

ServedModel::Settings ServedModelSettings(const Arguments& arguments) {
  const std::vector<std::string> layers = arguments.All("output_layer");
  if (layers.size() > 1) Fail("a server has one output. Give one --output_layer.");
  return {
      .path = Required("model"),
      .output_layer = layers.empty() ? "" : layers[0],
      .threads = CpuDevice(FlagWithin("threads", FLAGS_threads, 0, kMostThreads)).threads(),
      .limits = {.most_body_mb = FlagWithin("max_body_mb", FLAGS_max_body_mb, 1, 1024),
                 .most_rows = FlagWithin("max_rows", FLAGS_max_rows, 1, ServeLimits::kMostValues),
                 .most_waiting = FlagWithin("max_waiting", FLAGS_max_waiting, 0, 10'000)}};
}

}  // namespace

int ServeVerb(const Arguments& arguments) {
  const ServedModel::Settings settings = ServedModelSettings(arguments);
  HttpSettings http{.host = Required("host"),
                    .port = FlagWithin("port", FLAGS_port, 0, 65'535),
                    .most_body_bytes = static_cast<size_t>(settings.limits.most_body_mb) << 20,
                    .timeout = std::chrono::seconds(FlagWithin("timeout", FLAGS_timeout, 1, 3600))};
  const std::string token = ReadToken();
  void* module = LoadModule("libpaddle_mini_http.so", RTLD_LOCAL);
  if (module == nullptr) {
    Fail("this build cannot serve HTTP: ", dlerror(),
         ". Install cpp-httplib (on Debian, libcpp-httplib-dev and pkg-config) and build again, as "
         "./dev build does.");
  }
  // Otherwise each request's buffers would go back to the system, and be faulted in by the next.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  const auto log = [](const std::string& line) { std::cerr << line + '\n'; };
  Routes routes(settings, token, log);
  http.stop = StopOnSignal();
  http.on_listening = [&](int port, bool is_loopback) {
    if (!is_loopback && token.empty())
      log("warning: anyone who can reach this port can use the model. Set PADDLE_MINI_TOKEN or "
          "--token_file to require a token.");
    const std::string host =
        http.host.find(':') == std::string::npos ? http.host : "[" + http.host + "]";
    log(Cat("serving the ", routes.model()->kind(), " in ", settings.path, " at http://", host, ":",
            port));
    log(Cat("POST ", Join(routes.model()->routes(), " "), "; GET /health /info /metrics"));
  };
  reinterpret_cast<decltype(&PaddleMiniServeHttp)>(dlsym(module, "PaddleMiniServeHttp"))(http,
                                                                                         routes);
  log("stopped");
  return 0;
}

}  // namespace paddle_mini
