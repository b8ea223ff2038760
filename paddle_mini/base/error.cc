#include "paddle_mini/base/error.h"

namespace paddle_mini {

void FailWithParts(std::initializer_list<TextPart> parts) { throw Error(CatParts(parts)); }

}  // namespace paddle_mini
