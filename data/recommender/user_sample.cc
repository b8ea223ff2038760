#include "data/recommender/user_sample.h"

#include <numeric>

#include "math/random.h"

namespace paddle_mini {

int UsersQuickToMeasure(const Network& network, const Interactions& known, const HistoryUse& use,
                        int64_t rows_of_user, Allowance allowance) {
  // The cost of cache misses and of the top-k list, in equivalent arithmetic operations.
  constexpr double kWorkOfTableValue = 600, kWorkOfList = 1e6;
  constexpr double kLeastUsers = 20;
  const auto& ports = network.node(*network.graph().matcher()).ports;
  const double width = ports[0].width, sampled = 2 * width * ports[2].width;
  double dense = 0;
  for (const Parameter& parameter : network.parameters())
    dense += parameter.read_by_rows ? 0 : 2.0 * static_cast<double>(parameter.size());
  const auto pairs = static_cast<double>(known.num_trained);
  const double users = known.users.size(), of_pair = kWorkOfTableValue * width;
  const bool pools = use && !use.predicts_each_step;
  const double pass = use.CopiesOf(known.users.size()) *
                      (pairs * (of_pair + 3 * dense) + 3 * sampled * (pools ? users : pairs));

  // A user goes through the tower twice: for the cost, and for the ranking.
  const double steps =
      use ? std::min<double>(pairs / users, use.length) : static_cast<double>(rows_of_user);
  const double of_user = 2 * width * known.items.size() + kWorkOfList +
                         steps * (of_pair / 3 + 2 * dense) + sampled * (pools ? 1 : steps);
  const double affordable =
      std::max(allowance.share_of_pass * pass, allowance.least_work) / of_user;
  return static_cast<int>(std::clamp<double>(affordable, kLeastUsers, INT32_MAX));
}

Table SampleUsers(const Table& table, const Catalog& users, int count) {
  std::vector<int> places(users.size()), rows;
  std::iota(places.begin(), places.end(), 0);
  Random(SubKey(0, "users")).Shuffle(std::span(places));
  const std::vector<int> owners = users.RowsOf(table);
  for (int row = 0; row < table.num_rows; ++row) {
    if (owners[row] >= 0 && places[owners[row]] < count) rows.push_back(row);
  }
  Table sample = table.Take(rows);
  sample.notes = table.notes;
  return sample;
}

}  // namespace paddle_mini
