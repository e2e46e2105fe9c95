#pragma once

/// @file
/// All of Kiln that needs no vendor's header.

#include <kiln/engine.hpp>
#include <kiln/tuning.hpp>
#include <kiln/typed_kernel.hpp>
