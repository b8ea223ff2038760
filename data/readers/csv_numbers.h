#pragma once

#include "data/reader.h"

namespace paddle_mini {

// Whether it spells a number, with either decimal mark.
bool IsNumber(std::string_view cell);

// Respells the columns of numbers with decimal points, if the config says that they have commas or,
// in a file of semicolons, they do. Fails where a mark may just as well group thousands.
void UseDecimalPoints(Table& table, const DataConfig& config, char separator);

}  // namespace paddle_mini
