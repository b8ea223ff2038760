#pragma once

// The transforms of Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016). The 4 x 4 outputs of a
// filter g on a 6 x 6 tile d are Aᵀ (G g Gᵀ ⊙ Bᵀ d B) A, which takes 36 products in place of 144.

namespace paddle_mini::cpu::winograd {

constexpr int kFilterSide = 3;
constexpr int kOutputSide = 4;
constexpr int kTileSide = 6;
constexpr int kPoints = kTileSide * kTileSide;
constexpr int kChannelGrain = 16;  // The widest vector.

// Each has an adjoint, which carries a gradient back through it.
enum class Transform {
  kInput,         // 6 x 6 to 6 x 6.
  kInputAdjoint,  // This one adds to its target, since tiles overlap.
  kFilter,        // 3 x 3 to 6 x 6.
  kFilterAdjoint,
  kOutput,  // 6 x 6 to 4 x 4.
  kOutputAdjoint,
};

// Transforms one square for each of `channels`, a multiple of kChannelGrain. `from` and `to` have a
// pointer for each place of a square, in row-major order, to the values of all channels there.
void Apply(Transform transform, const float* const* from, float* const* to, int channels);

}  // namespace paddle_mini::cpu::winograd
