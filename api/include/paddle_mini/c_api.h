// Predictions from a model file, for C and for any language that can call it. docs/c-api.md has
// the details. A call runs on the caller's thread, and never exits or prints. Any number of threads
// may share a predictor.

#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// One column of a request. Zero it, and then set the fields of one form:
//   text                                a cell for each row, as a data file would write it;
//   values                              a number for each row;
//   values, width                       a dense matrix, row after row;
//   values, width, row_starts, indices  a sparse matrix (CSR), whose indices count from 0.
// Numbers are in the units of the training data; the model scales them.
typedef struct PmInput {
  const char* name;  // As in the training data. A request of one input can leave it NULL.
  int rows;
  const char* const* text;
  const float* values;
  int width;
  const int* row_starts;
  const int* indices;
} PmInput;

// A label, an item or a document. The name lives as long as the predictor, or the index, does.
typedef struct PmChoice {
  const char* name;
  float score;
} PmChoice;

// The items that go with a request to a recommender. Zero it, and then set the lists that apply.
typedef struct PmItemLists {
  // The user's past items, oldest first. They replace the history from training, and are excluded.
  const char* const* history;
  int num_history;
  const char* const* exclude;
  int num_excluded;
  const char* const* only;  // Unless this is NULL, only these items are returned.
  int num_only;
} PmItemLists;

typedef struct PmPredictor PmPredictor;

// A corpus, embedded for searching. Any number of threads may share one.
typedef struct PmIndex PmIndex;

// The two towers of a model that matches texts. Some models embed both the same way.
// NOLINTNEXTLINE(readability-identifier-naming): constants are in capitals in C.
typedef enum PmSide { PM_QUERY, PM_DOCUMENT } PmSide;

// Why this thread's last failed call failed. A call that fails returns NULL or -1.
const char* pm_last_error(void);

// Adds a shared library's layer types. Call it before other threads use this interface.
int pm_load_plugin(const char* path);

// Makes a model in `save_dir` from a Hugging Face folder. It replaces no model that is there.
int pm_import(const char* pretrained, const char* save_dir);

// `model` is a model file or a save_dir. `output_layer` may be NULL, for the model's prediction.
PmPredictor* pm_open(const char* model, const char* output_layer);
void pm_close(PmPredictor* predictor);

// How many scores each row has.
int pm_width(const PmPredictor* predictor);

// How many values, in all calls so far, were unlike the training data: new categories, ids and
// words, missing values where it had none, numbers far outside its range, and texts that were cut.
int64_t pm_surprises(const PmPredictor* predictor);

// These write up to `room` results, and return how many. They fail if that is too little room.

// The scores of each row.
int pm_scores(const PmPredictor* predictor, const PmInput* inputs, int num_inputs, float* scores,
              int room);

// Each row's `k` best labels, best first, or all if there are fewer.
int pm_top_labels(const PmPredictor* predictor, const PmInput* inputs, int num_inputs, int k,
                  PmChoice* labels, int room);

// A recommender's `k` best items for the one user in `inputs`, except those in `exclude`.
int pm_top_items(const PmPredictor* predictor, const PmInput* inputs, int num_inputs,
                 const char* const* exclude, int num_excluded, int k, PmChoice* items, int room);

// The same with more lists. With no inputs, the user is an anonymous visitor who is known only by
// the history.
int pm_recommend(const PmPredictor* predictor, const PmInput* inputs, int num_inputs,
                 const PmItemLists* lists, int k, PmChoice* items, int room);

// The `k` other items that are most like one, scored by cosine. Unless `only` is NULL, they come
// from that list. An item that the model does not have gets none.
int pm_similar_items(const PmPredictor* predictor, const char* item, const char* const* only,
                     int num_only, int k, PmChoice* items, int room);

// The vector of each row, of pm_embedding_width values.
int pm_embed(const PmPredictor* predictor, PmSide side, const PmInput* inputs, int num_inputs,
             float* vectors, int room);

// Each query's `k` best documents, best first, or all if there are fewer.
int pm_search(const PmPredictor* predictor, const PmIndex* index, const PmInput* inputs,
              int num_inputs, int k, PmChoice* documents, int room);

int pm_embedding_width(const PmPredictor* predictor);

// Embeds documents, which are named by an input `id`, or else by their numbers from 1. Unless
// `file` is NULL it keeps their vectors, until the model or the documents change. With no inputs,
// that file is all that is read.
PmIndex* pm_open_index(const PmPredictor* predictor, const PmInput* inputs, int num_inputs,
                       const char* file);
void pm_close_index(PmIndex* index);

#ifdef __cplusplus
}
#endif
