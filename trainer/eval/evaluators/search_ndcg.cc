#include <algorithm>
#include <unordered_map>

#include "data/io/parts.h"
#include "model/search/nearest.h"
#include "paddle_mini/distributed/wire.h"
#include "trainer/eval/bootstrap.h"
#include "trainer/evaluator.h"

namespace paddle_mini {
namespace {

// One side of the pairs, with a vector for each distinct query or document.
struct PairSide {
  std::vector<uint64_t> identities;  // For each pair.
  std::vector<uint64_t> distinct;
  std::vector<float> vectors;
  std::unordered_map<uint64_t, int> places;

  void AddVectors(std::span<const uint64_t> own, std::span<const float> values) {
    for (size_t i = 0; i < own.size(); ++i) {
      if (!places.emplace(own[i], distinct.size()).second) continue;
      const size_t width = values.size() / own.size();
      distinct.push_back(own[i]);
      std::ranges::copy(values.subspan(i * width, width), std::back_inserter(vectors));
    }
  }

  void Transfer(auto& wire) { wire(identities, distinct, vectors); }
};

class SearchNdcg final : public Evaluator {
 public:
  explicit SearchNdcg(EvaluatorSetup setup) : setup_(std::move(setup)) {}

  static std::string Unmet(const EvaluatorSetup& setup) {
    const Graph& graph = setup.network.graph();
    const bool suits = std::ranges::any_of(graph.objective_nodes(), [&](int cost) {
      const std::vector<Graph::Input>& inputs = graph.node(cost).inputs;
      return graph.ComparesSamples(cost) && inputs[0].node == setup.inputs[0] &&
             inputs[1].node == setup.inputs[1];
    });
    return suits ? "" : "the query and the document of an in_batch_softmax";
  }

  void Add(Workspace& workspace) override {
    for (int i = 0; i < 2; ++i) {
      const Argument& rows = workspace.output(setup_.inputs[i]);
      const std::span<const uint64_t> identities = workspace.identities(setup_.inputs[i]);
      if (std::ssize(identities) != rows.rows) continue;
      Matrix room(setup_.network.device());
      sides_[i].identities.insert(sides_[i].identities.end(), identities.begin(), identities.end());
      sides_[i].AddVectors(identities,
                           Download(room.device(), AsDense(rows, setup_.shape(i).width, room)));
    }
  }

  bool Combine(Ranks& ranks) override {
    for (PairSide& side : sides_) {
      for (const PairSide& part : GatherValues(ranks, std::exchange(side, {}))) {
        side.identities.insert(side.identities.end(), part.identities.begin(),
                               part.identities.end());
        side.AddVectors(part.distinct, part.vectors);
      }
    }
    return true;
  }

  Metrics Finish() override {
    constexpr int kMostQueries = 10'000;
    finished_ = {};
    const PairSide queries = std::exchange(sides_[0], {}), documents = std::exchange(sides_[1], {});
    if (queries.identities.empty() || queries.identities.size() != documents.identities.size())
      return {{setup_.name, NAN, Metric::Better::kHigher}};
    std::vector<std::map<int, double>> grades(queries.distinct.size());
    for (size_t i = 0; i < queries.identities.size(); ++i)
      grades[queries.places.at(queries.identities[i])]
            [documents.places.at(documents.identities[i])] = 1;

    const Device& device = setup_.network.device();
    const int width = setup_.shape(0).width, count = std::min<int>(kMostQueries, grades.size());
    const auto num_documents = static_cast<int>(documents.distinct.size());
    const int k = std::min(setup_.options.Integer("top_k"), num_documents);
    const std::vector<Hit> hits =
        Nearest(device.is_host() ? static_cast<const CpuDevice&>(device) : CallerOnly(),
                {queries.vectors.data(), count, width},
                {documents.vectors.data(), num_documents, width}, k);
    double sum = 0;
    for (int query = 0; query < count; ++query) {
      const double ndcg =
          NdcgOfHits(std::span(hits).subspan(static_cast<size_t>(query) * k, k), grades[query], k);
      finished_.Add(std::array{ndcg, 1.0});
      sum += ndcg;
    }
    return {{setup_.name, sum / count, Metric::Better::kHigher}};
  }

  std::vector<double> Resample() const override {
    std::vector<double> values;
    finished_.Resample([&](std::span<const double> sums) { values.push_back(sums[0] / sums[1]); });
    return values;
  }

 private:
  EvaluatorSetup setup_;
  PairSide sides_[2];
  SampleSums finished_;
};

const RegisterEvaluator<SearchNdcg> kSearchNdcg({
    .type = "search_ndcg",
    .doc = "NDCG of a search. Each of the first 10,000 distinct queries ranks all the distinct "
           "documents in the data, and those that it is paired with are relevant. A query counts "
           "once, however many pairs it has and whatever their weights.",
    .inputs = {"query", "document"},
    .options = {{"top_k", OptionType::kInteger, "10", "The cut-off."}},
});

}  // namespace
}  // namespace paddle_mini
