#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "paddle_mini/distributed/ranks.h"

// The only file that knows MPI. It is a module of its own, loaded under mpirun and not otherwise.
// MPI's default handler ends the whole job on any error, so no call's result needs checking.

namespace paddle_mini {
namespace {

constexpr size_t kMostInMessage = 1 << 27;  // MPI counts in ints.

Share ShareOf(MPI_Comm group) {
  Share share;
  MPI_Comm_rank(group, &share.index);
  MPI_Comm_size(group, &share.count);
  return share;
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    all = ShareOf(MPI_COMM_WORLD);
    local = ShareOf(machine);
    MPI_Comm_free(&machine);
    sizes_.resize(all.count);
    received_.resize(all.count);
  }

  ~MpiRanks() override { MPI_Finalize(); }

  void StartSum(std::span<float> values) override { Start(values, MPI_FLOAT); }
  void StartSum(std::span<double> values) override { Start(values, MPI_DOUBLE); }

  void Poll() override {
    int done = 0;
    MPI_Testall(static_cast<int>(sums_.size()), sums_.data(), &done, MPI_STATUSES_IGNORE);
  }

  void Wait() override { WaitFor(sums_); }

  std::vector<std::string_view> Gather(std::string_view own) override {
    const uint64_t own_size = own.size();
    MPI_Allgather(&own_size, 1, MPI_UINT64_T, sizes_.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
    std::vector<std::string_view> parts;
    for (int rank = 0; rank < all.count; ++rank) {
      std::string& room = received_[rank];
      // A data set passes through once, and its memory should not stay taken.
      if (room.size() > kMostInMessage) std::string().swap(room);
      if (rank != all.index && room.size() < sizes_[rank]) room.resize(sizes_[rank]);
      const std::string_view part =
          parts.emplace_back(rank == all.index ? own.data() : room.data(), sizes_[rank]);
      for (size_t done = 0; done < part.size(); done += kMostInMessage) {
        MPI_Ibcast(const_cast<char*>(&part[done]),
                   static_cast<int>(std::min(kMostInMessage, part.size() - done)), MPI_BYTE, rank,
                   MPI_COMM_WORLD, &broadcasts_.emplace_back());
      }
    }
    WaitFor(broadcasts_);
    return parts;
  }

  void Abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  template <class T>
  void Start(std::span<T> values, MPI_Datatype type) {
    for (size_t done = 0; done < values.size(); done += kMostInMessage) {
      MPI_Iallreduce(MPI_IN_PLACE, &values[done],
                     static_cast<int>(std::min(kMostInMessage, values.size() - done)), type,
                     MPI_SUM, MPI_COMM_WORLD, &sums_.emplace_back());
    }
  }

  static void WaitFor(std::vector<MPI_Request>& requests) {
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    requests.clear();
  }

  std::vector<MPI_Request> sums_;
  std::vector<MPI_Request> broadcasts_;
  std::vector<uint64_t> sizes_;
  std::vector<std::string> received_;
};

}  // namespace
}  // namespace paddle_mini

extern "C" paddle_mini::Ranks* PaddleMiniJoinMpi() { return new paddle_mini::MpiRanks(); }
