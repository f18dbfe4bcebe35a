// Moved.
#pragma once

#include "sweep/allocation.hpp"
