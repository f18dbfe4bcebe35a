// Moved.
#pragma once

#include "record/stack_id.hpp"
