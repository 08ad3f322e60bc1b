// Hides the handlers of a crash from the program, which must see the default that it would have
// without us: it may install its own only then, or pass crashes on to whatever it finds.
#pragma once

void hooks_signals_start(void);
