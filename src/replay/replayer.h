// Runs replays for the engine. Only Linux can: see linux/runner.c.
#pragma once

#include "engine/replayer.h"

enum replay_asker { REPLAY_FOR_COMMAND_LINE, REPLAY_FOR_SERVER };

// NULL on any other system.
const struct replayer *replayer_of_this_system(enum replay_asker asker);
