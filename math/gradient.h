#pragma once

#include "math/matrix.h"
#include "math/scalar.h"

namespace paddle_mini {

// A sum of dense gradients. Clearing it is free, and the first term can overwrite instead of add,
// which saves a pass to zero it and another to read the zeros back.
class Gradient {
 public:
  struct Target {
    MatrixView view;
    bool add;  // False: the caller must overwrite every value.

    PM_HOST_DEVICE explicit operator bool() const { return static_cast<bool>(view); }
    PM_HOST_DEVICE void Put(int row, int col, float term) const {
#ifdef __CUDA_ARCH__
      view(row, col) = add ? view(row, col) + term : term;
#else
      // GCC does not vectorise a long loop that chooses by a flag. Adding -0 changes nothing.
      const uint32_t kept = 0u - static_cast<uint32_t>(add);
      view(row, col) =
          term + BitCast<float>((BitCast<uint32_t>(view(row, col)) & kept) | (~kept << 31));
#endif
    }
  };

  explicit Gradient(Device& device) : own_(device) {}
  // Keeps its values in a buffer that others use while it is not needed.
  explicit Gradient(Matrix* lent) : own_(lent->device()), lent_(lent) {}

  bool empty() const { return empty_; }

  void Clear(int rows, int cols) {
    rows_ = rows;
    cols_ = cols;
    empty_ = true;
  }

  // Where the next term goes.
  Target Next() {
    const bool add = !empty_;
    empty_ = false;
    return {values().Resize(rows_, cols_), add};
  }

  // The sum so far, to read or add to.
  MatrixView Sum() {
    if (!Next().add) values().Zero();
    return values().view();
  }

 private:
  Matrix& values() { return lent_ ? *lent_ : own_; }

  Matrix own_;
  Matrix* lent_ = nullptr;
  int rows_ = 0;
  int cols_ = 0;
  bool empty_ = true;
};

// A target that is false where no gradient is wanted.
inline Gradient::Target NextOrNone(Gradient* gradient) {
  return gradient ? gradient->Next() : Gradient::Target{};
}

}  // namespace paddle_mini
