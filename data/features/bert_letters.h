#pragma once

#include <cstdint>

namespace paddle_mini {

// How BERT's tokenizer sorts the characters beyond ASCII. A pretrained model's ids may not change
// when Unicode grows, so these are fixed tables and not the categories of the installed utf8proc.
bool IsUnprinted(int32_t code);  // Control, format and private characters.
bool IsWideSpace(int32_t code);
bool IsIdeograph(int32_t code);
bool IsAccent(int32_t code);  // A non-spacing mark.
bool IsWidePunctuation(int32_t code);

}  // namespace paddle_mini
