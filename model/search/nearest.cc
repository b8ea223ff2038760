#include "model/search/nearest.h"

#include <algorithm>
#include <cmath>

#include "model/search/best_lists.h"

namespace paddle_mini {

std::vector<Hit> Nearest(const CpuDevice& host, ConstMatrixView queries, ConstMatrixView documents,
                         int k) {
  std::vector<Hit> hits;
  // Allocating changes nothing in a CpuDevice.
  ForBestLists(const_cast<CpuDevice&>(host), {queries, documents}, k, [&](const BestLists& best) {
    for (int i = 0; i < best.ids.size(); ++i) {
      // Scores that are not numbers leave places open.
      hits.push_back({best.ids.data[i] < 0 ? i % k : best.ids.data[i], best.scores.data[i]});
    }
  });
  return hits;
}

double NdcgOfHits(std::span<const Hit> hits, const std::map<int, double>& grades, int k) {
  std::vector<double> ideal;
  ideal.reserve(grades.size());
  for (const auto& [document, grade] : grades) ideal.push_back(grade);
  std::ranges::sort(ideal, std::greater());
  double found = 0, most = 0;
  for (int place = 0; place < k && place < std::max(std::ssize(hits), std::ssize(ideal)); ++place) {
    const double discount = 1 / std::log2(place + 2);
    if (place < std::ssize(ideal)) most += discount * ideal[place];
    if (place < std::ssize(hits) && grades.contains(hits[place].document))
      found += discount * grades.at(hits[place].document);
  }
  return most > 0 ? found / most : 0;
}

}  // namespace paddle_mini
