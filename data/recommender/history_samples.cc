#include "data/recommender/history_samples.h"

#include <cmath>

#include "math/random.h"

namespace paddle_mini {

void HistorySamples::Keep(Sample sample) {
  samples_.push_back(sample);
  ++sizes_.samples;
  sizes_.rows += sample.num_rows;
  sizes_.steps += sample.steps;
  sizes_.outputs += OutputsOf(sample);
}

// A long history is cut from its end. Stretches overlap by an item, so that none goes unpredicted.
void HistorySamples::AddForTraining(int first_place) {
  first_place_ = first_place;
  const std::vector<int>& starts = histories_->starts;
  for (size_t user = 0; user + 1 < starts.size(); ++user) {
    for (int end = starts[user + 1]; end - starts[user] > 1;) {
      const int begin = end - 1 - std::min(use_.length, end - 1 - starts[user]);
      int rows = 0, own_row = 0;
      for (int at = use_.predicts_each_step ? begin + 1 : begin; at < end; ++at) {
        if (RowAt(at) < 0) continue;
        ++rows;
        own_row = RowAt(at);
      }
      const int count = end - begin;
      if (!use_.predicts_each_step) {
        const auto wanted = static_cast<int>(std::lround(use_.target_share * count));
        rows = std::min(rows, std::clamp(wanted, 1, count - 1));
      }
      if (rows > 0)
        Keep({begin, end, count - (use_.predicts_each_step ? 1 : rows), rows, -1, own_row});
      end = begin + 1;
    }
  }
  const int count = sizes_.samples;
  for (int copy = count; copy < count * use_.CopiesOf(count); ++copy) Keep(samples_[copy % count]);
}

void HistorySamples::Add(int user, std::span<const int> rows) {
  const int end = histories_->starts[user + 1];
  const int steps = std::min(static_cast<int>(histories_->Of(user).size()), use_.length);
  Keep({end - steps, end, steps, static_cast<int>(rows.size()), static_cast<int>(given_.size()),
        rows[0]});
  given_.insert(given_.end(), rows.begin(), rows.end());
}

// Adds the sample's items to the batch's steps, and a list of rows for each of its outputs.
void HistorySamples::LayOut(const Sample& sample, uint64_t key, Batch& batch) const {
  const std::vector<int>& items = histories_->items;
  std::vector<int>&steps = batch.room.steps, &rows = batch.rows;
  const auto end_lists = [&](int count) {
    std::fill_n(std::back_inserter(batch.room.sequence_starts), count, rows.size());
  };
  if (sample.first_given >= 0) {
    steps.insert(steps.end(), items.begin() + sample.begin, items.begin() + sample.end);
    end_lists(OutputsOf(sample) - 1);
    std::copy_n(&given_[sample.first_given], sample.num_rows, std::back_inserter(rows));
    return end_lists(1);
  }
  if (use_.predicts_each_step) {
    for (int at = sample.begin; at + 1 < sample.end; ++at) {
      steps.push_back(items[at]);
      if (RowAt(at + 1) >= 0) rows.push_back(RowAt(at + 1));
      end_lists(1);
    }
    return;
  }
  // Selection sampling (Knuth's Algorithm S), which keeps the order.
  Random random(key);
  int left = 0, wanted = sample.num_rows;
  for (int at = sample.begin; at < sample.end; ++at) left += RowAt(at) >= 0 ? 1 : 0;
  for (int at = sample.begin; at < sample.end; ++at) {
    if (RowAt(at) >= 0 && random.Below(left--) < wanted) {
      rows.push_back(RowAt(at));
      --wanted;
    } else {
      steps.push_back(items[at]);
    }
  }
  end_lists(1);
}

void HistorySamples::Fill(const Dataset& data, uint64_t key, std::span<const int> all,
                          CpuDevice& host, Batch& batch) const {
  Batch::Room& room = batch.room;
  int first_step = room.first_row = room.first_output = room.all_rows = 0;
  for (const int index : all) room.all_rows += samples_[index].num_rows;
  for (const int index : all.first(batch.first_sample)) {
    first_step += samples_[index].steps;
    room.first_row += samples_[index].num_rows;
    room.first_output += OutputsOf(samples_[index]);
  }
  const std::span<const int> own = all.subspan(batch.first_sample, batch.num_samples);
  batch.rows.clear();
  batch.first_rows.clear();
  room.steps.clear();
  room.sequence_starts.assign(1, 0);
  for (const int index : own) {
    LayOut(samples_[index], SubKey(SubKey(key, "targets"), index), batch);
    batch.first_rows.push_back(samples_[index].own_row);
  }
  for (size_t slot = 0; slot < data.parts.size(); ++slot) {
    Rows& out = batch.feed[slot];
    out.first_sample = batch.first_sample;
    if (const auto& of_items = items_->parts[slot]) {
      of_items->Gather(room.steps, host, out);
      out.numbers = {first_step};
      out.sequence_starts.assign(1, 0);
      for (const int index : own)
        out.sequence_starts.push_back(out.sequence_starts.back() + samples_[index].steps);
    } else if (const auto& part = data.parts[slot]) {
      part->Gather(use_.is_of_user[slot] ? batch.first_rows : batch.rows, host, out);
      out.numbers = {use_.is_of_user[slot] ? batch.first_sample : room.first_row};
    }
  }
}

}  // namespace paddle_mini
