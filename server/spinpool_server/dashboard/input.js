// Rules for the whole page, so that a click or a key hits only what was aimed at.

const FOCUSABLE = "a[href], [tabindex]";

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

// By its second click, a double click may be over something else, such as the dialog that the first one opened.
function ignoreRepeats() {
  let first;
  const onClick = (event) => {
    if (event.detail === 1) first = event.target;
    const control = event.target.closest("button, a");
    if (event.detail > 1 && (control?.matches("button") || event.target !== first)) swallow(event);
  };
  addEventListener("mousedown", onClick, true);
  addEventListener("click", onClick, true);
  addEventListener("keydown", (event) => event.repeat && ["Enter", " "].includes(event.key) && event.target.closest("button, dialog") && swallow(event), true);
}

// When the focused element goes, focus stays in its row or its card, and never passes to another button.
function keepFocus() {
  let trail = [];
  addEventListener("focusin", (event) => (trail = event.composedPath().filter((node) => node instanceof Element)));
  addEventListener("pointerdown", () => (trail = []), true);
  new MutationObserver(() => {
    if (document.activeElement !== document.body) return;
    const [last, ...around] = trail;
    const heir = last?.isConnected ? last : around.find((element) => element.isConnected && element.matches(FOCUSABLE));
    heir?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

export function guardInput() {
  ignoreRepeats();
  keepFocus();
}
