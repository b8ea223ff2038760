#include "paddle_mini/runtime/sample_identities.h"

#include <bit>

namespace paddle_mini {
namespace {

int NumSamplesIn(const Rows& rows) {
  return rows.sequence_starts.empty() ? rows.count
                                      : static_cast<int>(rows.sequence_starts.size()) - 1;
}

uint64_t HashSample(uint64_t hash, const Rows& rows, int sample) {
  const auto start = [&](int index) -> size_t {
    const size_t row = rows.sequence_starts.empty() ? index : rows.sequence_starts[index];
    return rows.form == Form::kSparse ? rows.row_starts[row]
           : rows.form == Form::kIds  ? row
                                      : row * rows.width;
  };
  for (size_t i = start(sample); i < start(sample + 1); ++i) {
    if (!rows.ids.empty()) hash = SubKey(hash, static_cast<uint32_t>(rows.ids[i]));
    if (!rows.values.empty()) hash = SubKey(hash, std::bit_cast<uint32_t>(rows.values[i]));
  }
  return SubKey(hash, "end");
}

}  // namespace

SampleIdentities::SampleIdentities(const Network& network, int node)
    : node_(node), copy_(network.device()) {
  const std::vector<bool> upstream = network.graph().Upstream({node});
  for (const DataSlot& slot : network.data()) {
    if (upstream[slot.node]) slots_.push_back(network.node(slot.node).slot);
  }
}

void SampleIdentities::Load(const Feed& feed) {
  hashes_.assign(slots_.empty() ? 0 : NumSamplesIn(feed[slots_[0]]), 0);
  for (const int slot : slots_) {
    if (NumSamplesIn(feed[slot]) != std::ssize(hashes_)) return hashes_.clear();
    for (int i = 0; i < std::ssize(hashes_); ++i)
      hashes_[i] = HashSample(hashes_[i], feed[slot], i);
  }
  copy_.Upload(hashes_);
}

}  // namespace paddle_mini
