// Keeps a value out of the saved options if `memtrace serve` could not start with it.
#pragma once

#include "settings/settings.h"

setting_check option_check;
