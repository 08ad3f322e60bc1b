// The views of a dump's or a snapshot's objects, for the main UI and the self-contained page.
export { httpSource, type ObjectQuery } from "./httpSource";
export { ObjectsView } from "./ObjectsView";
export type { ObjectSource } from "./source";
export { INITIAL_OBJECTS_STATE, type ObjectsState } from "./state";
