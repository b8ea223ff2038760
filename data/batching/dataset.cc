#include "data/batching/dataset.h"

#include <algorithm>
#include <numeric>

#include "data/table.h"
#include "math/cpu/launch.h"
#include "math/random.h"
#include "paddle_mini/graph/network.h"

namespace paddle_mini {
namespace {

struct GatherDense {
  const Dataset::Part* part;
  std::span<const int> rows;
  MatrixView out;

  void operator()(int begin, int end) const {
    const size_t width = out.cols;
    const float *center = part->center.data(), *scale = part->scale.data();
    for (int i = begin; i < end; ++i) {
      float* to = out.Row(i);
      if (part->expand) {
        const auto packed = [&](int place) {
          return part->packed.data() + static_cast<size_t>(rows[place]) * part->packed_width;
        };
        for (int col = 0; col < part->packed_width; col += 8)
          __builtin_prefetch(packed(std::min(i + 2, end - 1)) + col);
        part->expand(packed(i), to);
        continue;
      }
      // Shuffled rows miss the cache, so prefetch them.
      if (part->bytes.empty()) {
        const float* from = &part->rows.values[rows[i] * width];
        const float* next = &part->rows.values[rows[std::min(i + 2, end - 1)] * width];
        for (size_t col = 0; col < width; col += 16) __builtin_prefetch(next + col);
        cpu::VectorLanes().For(out.cols, [&](int col) { to[col] = from[col]; });
        continue;
      }
      const uint8_t* next = &part->bytes[rows[std::min(i + 2, end - 1)] * width];
      for (size_t col = 0; col < width; col += 64) __builtin_prefetch(next + col);
      const uint8_t* from = &part->bytes[rows[i] * width];
      cpu::VectorLanes().For(out.cols, [&](int col) {
        to[col] = (static_cast<float>(from[col]) - center[col]) * scale[col];
      });
    }
  }
};

}  // namespace

void Dataset::Part::Gather(std::span<const int> chosen, CpuDevice& host, Rows& out) const {
  out.form = rows.form;
  out.width = rows.width;
  out.count = static_cast<int>(chosen.size());
  out.missing.resize(rows.missing.empty() ? 0 : chosen.size());
  for (size_t i = 0; i < out.missing.size(); ++i) out.missing[i] = rows.missing[chosen[i]];
  out.unknown_tags.clear();
  for (size_t i = 0; !rows.unknown_tags.empty() && i < chosen.size(); ++i) {
    if (rows.ids[chosen[i]] != Rows::kUnknownId) continue;
    out.unknown_tags.emplace_back(
        i,
        std::ranges::lower_bound(rows.unknown_tags, chosen[i], {}, &UnknownLabel::first)->second);
  }
  if (rows.form == Form::kDense) {
    out.values.resize(chosen.size() * rows.width);
    cpu::RunLoop(host, out.count, static_cast<int64_t>(out.values.size()),
                 GatherDense{this, chosen, {out.values.data(), out.count, out.width}});
    return;
  }
  out.count = 0;
  out.ids.clear();
  out.values.clear();
  out.row_starts.clear();
  AppendRows(rows, chosen, out);
}

void Dataset::Part::Reset(Form form, int width) {
  ResetRows(form, width, rows);
  bytes.clear();
  center.clear();
  scale.clear();
  expand = nullptr;
  once_a_query = false;
}

void Dataset::Part::AppendTo(std::span<const int> chosen, Rows& to) const {
  if (!expand) return AppendRows(rows, chosen, to);
  const size_t first = to.values.size();
  to.values.resize(first + chosen.size() * rows.width);
  to.count += static_cast<int>(chosen.size());
  GatherDense{
      this, chosen, {to.values.data() + first, static_cast<int>(chosen.size()), rows.width}}(
      0, static_cast<int>(chosen.size()));
}

size_t Dataset::Bytes() const {
  size_t bytes = 0;
  for (const auto& part : parts)
    bytes +=
        part ? BytesOf(part->rows) + part->bytes.size() + part->packed.size() * sizeof(double) : 0;
  return bytes;
}

Batcher::Batcher(const Dataset& data, bool whole_queries, int batch_size, CpuDevice& host,
                 Share share)
    : Batches(batch_size), data_(data), host_(host), share_(share) {
  Reset(whole_queries, batch_size);
}

void Batcher::Reset(bool whole_queries, int batch_size) {
  set_batch_size(batch_size);
  const std::span<const int> queries(data_.queries.data(),
                                     whole_queries ? data_.queries.size() : 0);
  query_starts_.assign(queries.empty() ? 1 : std::ranges::max(queries) + 2, 0);
  for (const int query : queries) ++query_starts_[query];
  std::partial_sum(query_starts_.begin(), query_starts_.end(), query_starts_.begin());
  query_rows_.resize(queries.size());
  for (auto row = static_cast<int>(queries.size()); row-- > 0;)
    query_rows_[--query_starts_[queries[row]]] = row;
  order_.resize(data_.samples     ? data_.samples->sizes().samples
                : queries.empty() ? data_.num_rows
                                  : query_starts_.size() - 1);
  longest_part_ = nullptr;
  std::iota(order_.begin(), order_.end(), 0);
  int most_rows = static_cast<int>(order_.size());
  for (const auto& part : data_.parts) {
    if (!part || part->once_a_query || part->rows.count <= most_rows) continue;
    most_rows = part->rows.count;
    longest_part_ = &*part;
  }
}

void Batcher::Shuffle(uint64_t key) {
  std::iota(order_.begin(), order_.end(), 0);
  Random(key_ = key).Shuffle(std::span(order_));
}

void Batcher::Fill(const Dataset::Part& part, Batch& batch, Rows& out) const {
  if (part.once_a_query) return part.Gather(batch.first_rows, host_, out);
  if (!part.has_sequence_cells()) {
    out.sequence_starts = batch.room.sequence_starts;
    return part.Gather(batch.rows, host_, out);
  }
  const std::vector<int>& starts = part.rows.sequence_starts;
  std::vector<int>& steps = batch.room.steps;
  steps.clear();
  out.sequence_starts.assign(1, 0);
  for (const int row : batch.rows) {
    for (int step = starts[row]; step < starts[row + 1]; ++step) steps.push_back(step);
    out.sequence_starts.push_back(static_cast<int>(steps.size()));
  }
  part.Gather(steps, host_, out);
}

// How many rows those samples give a data layer.
int Batcher::RowsIn(const Dataset::Part& part, std::span<const int> samples) const {
  if (part.once_a_query || (query_rows_.empty() && !part.has_sequence_cells()))
    return static_cast<int>(samples.size());
  const std::vector<int>& starts = part.rows.sequence_starts;
  const auto steps = [&](int row) { return starts[row + 1] - starts[row]; };
  int rows = 0;
  for (const int sample : samples) {
    if (query_rows_.empty()) {
      rows += steps(sample);
    } else if (!part.has_sequence_cells()) {
      rows += static_cast<int>(RowsOf(sample).size());
    } else {
      for (const int row : RowsOf(sample)) rows += steps(row);
    }
  }
  return rows;
}

// Slices have about as many rows as each other, however long their queries or sentences are.
std::span<const int> Batcher::SliceOf(std::span<const int> samples, Share slice) const {
  if (slice.count == 1) return samples;
  const auto rows_in = [&](std::span<const int> some) {
    if (!data_.samples) return RowsIn(*longest_part_, some);
    int steps = 0;
    for (const int sample : some) steps += data_.samples->StepsOf(sample);
    return steps;
  };
  const bool are_alike = !longest_part_ && !data_.samples;
  const int64_t total = are_alike ? std::ssize(samples) : rows_in(samples);
  const auto edge = [&](int index) -> size_t {
    if (index == slice.count) return samples.size();
    const int64_t wanted = total * index / slice.count;
    if (are_alike) return wanted;
    size_t taken = 0;
    for (int64_t rows = 0; taken < samples.size(); ++taken) {
      const int more = rows_in(samples.subspan(taken, 1));
      if (rows + more / 2 >= wanted) break;
      rows += more;
    }
    return taken;
  };
  return samples.first(edge(slice.index + 1)).subspan(edge(slice.index));
}

void Batcher::Cut(int64_t begin, int64_t end, Share slice, Batch& batch) const {
  const auto all = std::span(order_).subspan(begin, end - begin);
  const auto edge = [&](int rank) { return all.size() * rank / share_.count; };
  const auto samples =
      SliceOf(all.first(edge(share_.index + 1)).subspan(edge(share_.index)), slice);
  batch.feed.resize(data_.parts.size());
  batch.all_samples = static_cast<int>(all.size());
  batch.first_sample = static_cast<int>(samples.data() - all.data());
  batch.num_samples = static_cast<int>(samples.size());
  if (data_.samples) return data_.samples->Fill(data_, key_, all, host_, batch);
  if (query_rows_.empty()) {
    batch.rows.assign(samples.begin(), samples.end());
    batch.first_rows = batch.rows;
    batch.room.sequence_starts.clear();
  } else {
    batch.rows.clear();
    batch.first_rows.clear();
    batch.room.sequence_starts.assign(1, 0);
    for (const int query : samples) {
      batch.first_rows.push_back(RowsOf(query)[0]);
      batch.rows.insert(batch.rows.end(), RowsOf(query).begin(), RowsOf(query).end());
      batch.room.sequence_starts.push_back(static_cast<int>(batch.rows.size()));
    }
  }
  for (size_t i = 0; i < data_.parts.size(); ++i) {
    if (!data_.parts[i]) continue;
    Fill(*data_.parts[i], batch, batch.feed[i]);
    batch.feed[i].numbers = {RowsIn(*data_.parts[i], all.first(batch.first_sample))};
    batch.feed[i].first_sample = batch.first_sample;
    if (query_rows_.empty() || !data_.parts[i]->has_sequence_cells()) continue;
    // Pooling its cells leaves a row for each of the file's, and not for each query.
    batch.feed[i].first_sample = 0;
    for (const int query : all.first(batch.first_sample))
      batch.feed[i].first_sample += static_cast<int>(RowsOf(query).size());
  }
}

void Batcher::GetSlice(int index, Share slice, Batch& out) const {
  Cut(SamplesBefore(index), SamplesBefore(index + 1), slice, out);
  if (data_.add_negatives)
    data_.add_negatives(SubKey(SubKey(key_, "negatives"), index), host_, out);
}

int BatchSizeForReading(const Network& network, const Dataset& data) {
  constexpr int kMostRows = 512, kMostValues = 1 << 22;
  int widest = 1;
  for (int i = 0; i < network.graph().num_nodes(); ++i) {
    if (network.node(i).shape.form == Form::kDense)
      widest = std::max(widest, network.node(i).shape.width);
  }
  if (data.samples) {
    // Steps are narrow. What is wide is each output's scores for the negatives.
    constexpr int64_t kValuesOfStep = 256;
    const SampleMaker::Sizes& all = data.samples->sizes();
    const int64_t values = (all.outputs * widest + all.steps * kValuesOfStep) / (all.samples + 1);
    return static_cast<int>(std::clamp<int64_t>(kMostValues / (values + 1), 1, kMostRows));
  }
  const int rows = std::clamp(kMostValues / widest, 1, kMostRows);
  const int samples = data.queries.empty() ? data.num_rows : std::ranges::max(data.queries) + 1;
  int rows_a_sample = data.queries.empty() ? 1 : data.num_rows / samples;
  for (const auto& part : data.parts) {
    if (part && part->has_sequence_cells())
      rows_a_sample = std::max(rows_a_sample, part->rows.count / samples);
  }
  return std::max(rows / rows_a_sample, 1);
}

}  // namespace paddle_mini
