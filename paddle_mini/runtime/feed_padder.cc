#include "paddle_mini/runtime/feed_padder.h"

#include <algorithm>
#include <bit>

#include "paddle_mini/graph/row_layout.h"

namespace paddle_mini {
namespace {

// Replaying saves microseconds, which no batch this large would notice.
constexpr size_t kMostPaddedValues = size_t{1} << 24;

// A recurrent layer runs every sequence for the padded length, which may waste this much.
constexpr int64_t kMostStepsPerRow = 8;

// A small batch waits on launches and not on arithmetic, so it can afford coarse sizes.
int RoundedUp(int count) {
  const unsigned sizes_per_doubling = count < 4096 ? 2 : 8;
  const auto step = static_cast<int>(
      std::max(std::bit_floor(static_cast<unsigned>(count)) / sizes_per_doubling, 4u));
  return (count + step - 1) / step * step;
}

template <class T>
void RepeatFirst(std::vector<T>& values, size_t count, int copies) {
  if (values.empty()) return;
  const size_t size = values.size();
  values.resize(size + count * copies);
  for (int copy = 0; copy < copies; ++copy)
    std::copy_n(values.data(), count, values.data() + size + copy * count);
}

size_t FirstRowSize(const Rows& rows) {
  return rows.form == Form::kDense ? rows.width : rows.form == Form::kIds ? 1 : rows.row_starts[1];
}

void AddRows(Rows& rows) {
  const int copies = RoundedUp(rows.count) - rows.count;
  const size_t size = FirstRowSize(rows);
  RepeatFirst(rows.values, size, copies);
  RepeatFirst(rows.ids, size, copies);
  RepeatFirst(rows.missing, 1, copies);
  for (int copy = 0; rows.form == Form::kSparse && copy < copies; ++copy)
    rows.row_starts.push_back(rows.row_starts.back() + static_cast<int>(size));
  rows.count += copies;
}

// Entries that are skipped cost next to nothing, so one size for each doubling is enough.
void AddEntries(Rows& rows) {
  if (rows.ids.empty() || rows.ids.size() > kMostPaddedValues) return;
  rows.ids.resize(std::bit_ceil(rows.ids.size()), -1);
  if (!rows.values.empty()) rows.values.resize(rows.ids.size());
}

}  // namespace

FeedPadder::FeedPadder(const Network& network, const std::vector<bool>& computed) {
  takes_rows_ = std::ranges::none_of(LayOutRows(network), &RowLayout::in_lists);
  for (int index = 0; index < network.graph().num_nodes(); ++index) {
    const Graph::Node& node = network.graph().node(index);
    if (!computed[index] || node.is_data()) continue;
    const Layer::BatchPadding padding = network.node(index).layer->accepted_batch_padding();
    takes_entries_ &= node.spec->independent_samples;
    takes_rows_ &= !node.spec->reads_lengths && padding != Layer::BatchPadding::kNone &&
                   !(node.activation && node.activation->name == "sequence_softmax");
    needs_length_ |= padding == Layer::BatchPadding::kRowsAndLength;
  }
}

int FeedPadder::padded_length(const Rows& rows) const {
  int longest = 0;
  for (size_t i = 1; needs_length_ && i < rows.sequence_starts.size(); ++i)
    longest = std::max(longest, rows.sequence_starts[i] - rows.sequence_starts[i - 1]);
  return RoundedUp(longest);
}

// With no more rows than sequences, a layer may be pairing them with a data layer that has none.
bool FeedPadder::CanAddRows(const Rows& rows) const {
  const int64_t sequences = std::ssize(rows.sequence_starts) - 1;
  return rows.count > sequences && FirstRowSize(rows) * rows.count <= kMostPaddedValues &&
         padded_length(rows) * sequences <= kMostStepsPerRow * rows.count;
}

const Feed& FeedPadder::Pad(const Feed& feed) {
  if (!takes_entries_) return feed;
  added_rows_ = takes_rows_ && std::ranges::all_of(feed, [&](const Rows& rows) {
                  return rows.sequence_starts.empty() || CanAddRows(rows);
                });
  const auto gains_rows = [&](const Rows& rows) {
    return added_rows_ && !rows.sequence_starts.empty();
  };
  if (std::ranges::none_of(
          feed, [&](const Rows& rows) { return gains_rows(rows) || rows.form == Form::kSparse; }))
    return feed;
  padded_ = feed;
  for (Rows& rows : padded_) {
    if (gains_rows(rows)) AddRows(rows);
    if (rows.form == Form::kSparse) AddEntries(rows);
  }
  return padded_;
}

}  // namespace paddle_mini
