// Moved.
#pragma once

#include "protocol/cooldown.hpp"
