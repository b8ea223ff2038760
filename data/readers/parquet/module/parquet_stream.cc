// The one file that uses Apache Arrow's C++ library. It uses nothing of libpaddle_mini.

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <numeric>

#include "data/readers/parquet/module_call.h"

namespace paddle_mini {
namespace {

// Arrays may outlive their reader, so pools are never freed.
arrow::MemoryPool* PoolOf(int64_t most_bytes) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int64_t, arrow::CappedMemoryPool>;
  const std::lock_guard lock(mutex);
  return &pools.try_emplace(most_bytes, arrow::system_memory_pool(), most_bytes).first->second;
}

class ParquetStream {
 public:
  explicit ParquetStream(PaddleMiniParquetCall& call) : call_(call) {}

  const char* error() const { return error_.c_str(); }

  int GetSchema(ArrowSchema* out) {
    return Attempt([&] { return arrow::ExportSchema(*schema_, out); });
  }

  int GetNext(ArrowArray* out) {
    out->release = nullptr;
    return Attempt([&] { return ReadBatch(out); });
  }

 private:
  int Attempt(const auto& step) {
    arrow::Status status;
    try {
      if (!schema_) status = Open();
      if (status.ok()) status = step();
    } catch (const std::bad_alloc&) {
      status = arrow::Status::OutOfMemory("out of memory");
    } catch (const std::exception& error) {
      status = arrow::Status::IOError(error.what());
    }
    if (status.ok()) return 0;
    error_ = Explain(status);
    return EIO;
  }

  std::string Explain(const arrow::Status& status) const {
    constexpr size_t kLongestCause = 300;
    // It may quote the damaged bytes.
    std::string cause = status.message().substr(0, kLongestCause);
    std::ranges::replace_if(
        cause, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
    cause.erase(cause.find_last_not_of(". ") + 1);
    const bool is_large = status.IsOutOfMemory() || cause.find("Out of memory") != cause.npos;
    return (group_ == 0 ? "in its index" : "in row group " + std::to_string(group_)) +
           ", Arrow reports \"" + cause + "\". " +
           (is_large ? "Stream the file by setting a shuffle_buffer. If it is small, it is damaged."
            : status.IsNotImplemented()
                ? "Write the file again with plainer types, or another compression."
                : "The file seems to be damaged, so copy it or write it again.");
  }

  arrow::Status Open() {
    arrow::MemoryPool* pool = PoolOf(call_.most_memory);
    parquet::ReaderProperties file_settings(pool);
    file_settings.set_page_checksum_verification(true);
    file_settings.enable_buffered_stream();  // Or a whole row group would be held for each batch.
    parquet::ArrowReaderProperties settings(/*use_threads=*/false);
    settings.set_pre_buffer(false);  // It reads on a pool of threads.
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(builder.OpenFile(call_.path, /*memory_map=*/false, file_settings));
    ARROW_ASSIGN_OR_RAISE(file_, builder.memory_pool(pool)->properties(settings)->Build());
    ARROW_RETURN_NOT_OK(file_->GetSchema(&stored_));
    // Arrow brings back only categories that are strings.
    arrow::FieldVector fields = stored_->fields();
    const std::shared_ptr<arrow::Schema>& written = file_->manifest().origin_schema;
    for (int i = 0; written && i < std::min(written->num_fields(), stored_->num_fields()); ++i) {
      const std::shared_ptr<arrow::DataType> type = fields[i]->type();
      if (arrow::is_dictionary(*written->field(i)->type()) && !arrow::is_dictionary(*type))
        fields[i] = fields[i]->WithType(arrow::dictionary(arrow::int32(), type));
    }
    schema_ = arrow::schema(std::move(fields), stored_->metadata());  // It names pandas' index.
    return arrow::Status::OK();
  }

  // Each cell is an entry of its own, and the importer merges those that are equal.
  arrow::Status ExportWithCategories(const arrow::RecordBatch& batch, ArrowArray* out) const {
    arrow::ArrayVector columns = batch.columns();
    for (int i = 0; i < batch.num_columns(); ++i) {
      if (schema_->field(i) == stored_->field(i)) continue;
      std::vector<int32_t> rows(batch.num_rows());
      std::iota(rows.begin(), rows.end(), 0);
      columns[i] = std::make_shared<arrow::DictionaryArray>(
          schema_->field(i)->type(),
          std::make_shared<arrow::Int32Array>(batch.num_rows(),
                                              arrow::Buffer::FromVector(std::move(rows))),
          columns[i]);
    }
    return arrow::ExportRecordBatch(
        *arrow::RecordBatch::Make(schema_, batch.num_rows(), std::move(columns)), out);
  }

  // A row group at a time, as Arrow cannot join some nested columns across two.
  arrow::Status ReadBatch(ArrowArray* out) {
    while (rows_left_ == 0) {
      batches_.reset();
      if (group_ == file_->num_row_groups()) return arrow::Status::OK();
      const auto group = file_->parquet_reader()->metadata()->RowGroup(group_++);
      rows_left_ = group->num_rows();
      if (rows_left_ < 0) return arrow::Status::Invalid("it has a negative number of rows");
      stored_row_bytes_ = static_cast<double>(group->total_byte_size()) /
                          std::max(static_cast<double>(rows_left_), 1.0);
    }
    file_->set_batch_size(RowsWanted());
    if (!batches_) {
      ARROW_ASSIGN_OR_RAISE(batches_, file_->GetRecordBatchReader({group_ - 1}));
    }
    ARROW_ASSIGN_OR_RAISE(const auto batch, batches_->Next());
    if (!batch || batch->num_rows() == 0 || batch->num_rows() > rows_left_)
      return arrow::Status::Invalid("it does not have as many rows as the index says");
    // The importer trusts the types, offsets and UTF-8.
    if (!batch->schema()->Equals(*stored_))
      return arrow::Status::Invalid("its columns do not have the types that the index says");
    ARROW_RETURN_NOT_OK(batch->ValidateFull());
    rows_left_ -= batch->num_rows();
    const int64_t bytes = BytesOf(*batch);
    row_bytes_ = static_cast<double>(bytes) / static_cast<double>(batch->num_rows());
    call_.given_bytes += bytes;
    return ExportWithCategories(*batch, out);
  }

  // Not counting dictionaries, which come whole with even the smallest batch.
  static int64_t BytesOf(const arrow::RecordBatch& batch) {
    int64_t bytes = batch.num_rows() * int64_t{sizeof(int64_t)};  // For the rows' numbers.
    for (const auto& column : batch.column_data()) bytes += BytesOf(*column);
    return bytes;
  }

  static int64_t BytesOf(const arrow::ArrayData& array) {
    int64_t bytes =
        array.type->id() == arrow::Type::NA ? array.length * int64_t{sizeof(double)} : 0;
    for (const auto& buffer : array.buffers) bytes += buffer ? buffer->size() : 0;
    for (const auto& child : array.child_data) bytes += BytesOf(*child);
    return bytes;
  }

  int64_t RowsWanted() const {
    // Repeated values are stored once, so only a first few rows tell how large rows are.
    constexpr double kTrialRows = 64, kAllBytes = 1e15, kMostRows = 1 << 24;
    const auto bytes = static_cast<double>(call_.wanted_bytes - call_.given_bytes);
    constexpr double kMostBytes = 1 << 29;  // Arrow counts a nested column's text with an int.
    const double rows =
        std::min(bytes, kMostBytes) / std::max({row_bytes_, stored_row_bytes_, 1.0}) + 1;
    const double most = row_bytes_ == 0 && bytes < kAllBytes ? kTrialRows : kMostRows;
    return static_cast<int64_t>(std::clamp(rows, 1.0, most));
  }

  PaddleMiniParquetCall& call_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<arrow::Schema> stored_, schema_;  // As Arrow reads it, and as we give it.
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  int group_ = 0;          // The one being read, from 1.
  int64_t rows_left_ = 0;  // In that group.
  double stored_row_bytes_ = 0, row_bytes_ = 0;
  std::string error_;
};

ParquetStream* StreamOf(ArrowArrayStream* stream) {
  return static_cast<ParquetStream*>(stream->private_data);
}

}  // namespace
}  // namespace paddle_mini

[[gnu::visibility("default")]] void PaddleMiniOpenParquet(PaddleMiniParquetCall* call,
                                                          ArrowArrayStream* out) {
  using paddle_mini::StreamOf;
  out->private_data = new paddle_mini::ParquetStream(*call);
  out->get_schema = [](auto* stream, auto* schema) { return StreamOf(stream)->GetSchema(schema); };
  out->get_next = [](auto* stream, auto* array) { return StreamOf(stream)->GetNext(array); };
  out->get_last_error = [](auto* stream) { return StreamOf(stream)->error(); };
  out->release = [](auto* stream) {
    delete StreamOf(stream);
    stream->release = nullptr;
  };
}
