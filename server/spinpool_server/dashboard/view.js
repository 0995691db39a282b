// Preact with templates in place of JSX. A value in a template is always text, never markup.

import htm from "htm";
import { h } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export const html = htm.bind(h);

// A value that belongs to no component. `use` reads it, and draws the caller again when it changes.
export function shared(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener(next));
    },
    use() {
      const [, listener] = useState(value);
      useLayoutEffect(() => {
        listeners.add(listener);
        listener(value);
        return () => listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
