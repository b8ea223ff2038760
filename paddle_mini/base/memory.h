#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

// Checks that refuse a job before it allocates more than there is.

namespace paddle_mini {

class Device;
class Network;
struct Parameter;

// Fails with "`what` needs 3 GiB, but there are only 2 GiB. `advice`" unless the host has `bytes`.
void RequireRoom(double bytes, std::string_view what, std::string_view advice);

// Fails, before anything is allocated, unless `copies` of every parameter fit on the device.
void RequireParameterRoom(Device& device, std::span<const Parameter> parameters, int copies);

// Fails unless the outputs and gradients of a batch of so many rows fit on the network's device.
void RequireBatchRoom(const Network& network, int64_t rows);

// The same for one sequence, which gives each node rows_of(node) rows. `what` starts the message.
void RequireSequenceRoom(const Network& network, const std::function<int(int node)>& rows_of,
                         std::string_view what);

// "1.5 GiB" or "300 MiB".
std::string InBinaryUnits(double bytes);

}  // namespace paddle_mini
