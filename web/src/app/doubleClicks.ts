// A button with `data-once` acts on a double click as on a single one. By the second click, the
// button may stand for something else, or be gone and have left another control under the pointer.

let isSpent = false;

function filterClick(event: MouseEvent) {
  if (event.detail <= 1) {
    isSpent = (event.target as Element).closest("[data-once]") !== null;
  } else if (isSpent) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", filterClick, { capture: true });
addEventListener("dblclick", filterClick, { capture: true });
