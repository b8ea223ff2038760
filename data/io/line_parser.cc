#include "data/io/line_parser.h"

#include <exception>
#include <utility>

#include "data/io/parts.h"
#include "data/table.h"

namespace paddle_mini {
namespace {

constexpr size_t kChunkBytes = 1 << 16, kChunksPerThread = 2;

struct Chunk {
  int64_t first_line;
  TextColumn lines = TextColumn();
  std::unique_ptr<LineParser> fork = nullptr;  // Set once it has parsed all the lines.

  void AddTo(LineParser& parser) const {
    for (int i = 0; i < lines.size(); ++i) parser.Add(lines[i], first_line + i);
  }

  void Parse(const LineParser& parser) {
    try {
      std::unique_ptr<LineParser> own = parser.Fork();
      AddTo(*own);
      fork = std::move(own);
    } catch (const Error&) {
      return;  // Only the parser that has seen all the lines before can tell if it is a real one.
    }
  }

  void JoinTo(LineParser& parser) const {
    if (!fork || !parser.Join(*fork)) AddTo(parser);
  }
};

class ChunkReader {
 public:
  ChunkReader(InputFile& file, const std::function<bool()>& is_enough)
      : file_(file), is_enough_(is_enough) {}

  // About so many bytes of lines; none once there are enough.
  void Read(size_t bytes, std::vector<Chunk>& chunks) {
    try {
      for (const size_t end = file_.piece_bytes() + bytes; !done_ && file_.piece_bytes() < end;) {
        const std::optional<std::string_view> line = file_.NextLine();
        has_more_ = line.has_value();
        done_ = !has_more_ || is_enough_();
        if (!line) break;
        if (chunks.empty() || chunks.back().lines.bytes() + line->size() > kChunkBytes) {
          chunks.push_back({file_.line()});
          chunks.back().lines.Reserve(kChunkBytes);
        }
        chunks.back().lines.Add(*line);
      }
    } catch (const Error&) {
      error_ = std::current_exception();  // The lines before may have one, which comes first.
      done_ = true;
    }
  }

  // Whether the file may have more lines.
  bool Finish() const {
    if (error_) std::rethrow_exception(error_);
    return has_more_;
  }

 private:
  InputFile& file_;
  const std::function<bool()>& is_enough_;
  bool done_ = false;
  bool has_more_ = true;
  std::exception_ptr error_;
};

}  // namespace

// Joining and reading each take one thread, so they overlap the parsing of the chunks between them.
bool ParseOnThreads(const CpuDevice& host, InputFile& file, const std::function<bool()>& is_enough,
                    LineParser& parser) {
  enum Part { kJoin, kRead, kFirstParse };
  const size_t bytes_a_round = host.threads() * kChunksPerThread * kChunkBytes;
  ChunkReader reader(file, is_enough);
  std::vector<Chunk> read, parsing, joining;
  do {
    joining = std::exchange(parsing, std::exchange(read, {}));
    ForEachPart(host, kFirstParse + static_cast<int>(parsing.size()),
                [&](int part, int /*worker*/) {
                  if (part == kJoin) {
                    for (const Chunk& chunk : joining) chunk.JoinTo(parser);
                  } else if (part == kRead) {
                    reader.Read(bytes_a_round, read);
                  } else {
                    parsing[part - kFirstParse].Parse(parser);
                  }
                });
  } while (!read.empty() || !parsing.empty());
  return reader.Finish();
}

}  // namespace paddle_mini
