#include "trainer/pair_identities.h"

#include "paddle_mini/base/progress.h"
#include "paddle_mini/graph/network.h"
#include "paddle_mini/runtime/sample_identities.h"

namespace paddle_mini {

void AddPairIdentities(const Network& network, std::array<int, 2> nodes, const Dataset& data,
                       PairIdentities& pairs) {
  if (data.num_rows == 0) return;
  CpuDevice alone;
  Batcher batches(data, /*whole_queries=*/true, BatchSizeForReading(network, data), alone);
  SampleIdentities queries(network, nodes[0]), documents(network, nodes[1]);
  for (int index = 0; index < batches.num_batches(); ++index) {
    Phase::Poll();
    const Feed& feed = batches.Get(index).feed;
    queries.Load(feed);
    documents.Load(feed);
    for (size_t i = 0; i < std::min(queries.on_host().size(), documents.on_host().size()); ++i)
      pairs.push_back({queries.on_host()[i], documents.on_host()[i]});
  }
}

}  // namespace paddle_mini
