// Modules are followed through the loader's own heap calls. Where those do not reach the hooks,
// this makes them pass by.
#pragma once

void loader_watch_install(void);
