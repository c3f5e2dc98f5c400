import type { VNode } from "preact";
import { navigate } from "./live.tsx";

/** The views that have a tab. The digit of a view's place opens it. */
export const tabs = [
  ["/", "Overview"],
  ["/objects", "Objects"],
  ["/queues", "Queues"],
  ["/runtime", "Runtime"],
] as const;

const shortcuts = [
  ["1 – 4", "Go to a view"],
  ["/", "Search the objects"],
  ["j", "Next row"],
  ["k", "Previous row"],
  ["Enter", "Open the row"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
];

/** Follows a key that was pressed anywhere on the page. */
export function onKey(event: KeyboardEvent): void {
  if (event.metaKey || event.ctrlKey || event.altKey || event.isComposing) return;
  const action = actionOf(event.key, event.target as HTMLElement);
  if (!action) return;
  event.preventDefault();
  action();
}

function actionOf(key: string, target: HTMLElement): (() => void) | undefined {
  if (target.matches("input")) {
    if (key === "Escape") return () => target.blur();
    return key === "ArrowDown" || key === "Enter" ? () => moveFocus(1) : undefined;
  }
  if (target.closest("select, dialog[open]")) return undefined;
  const onRow = target.matches(".row-link");
  if (key === "j" || (onRow && key === "ArrowDown")) return () => moveFocus(1);
  if (key === "k" || (onRow && key === "ArrowUp")) return () => moveFocus(-1);
  const tab = tabs[Number(key) - 1];
  return tab ? () => navigate(tab[0]) : { "/": focusSearch, t: switchTheme, "?": showKeys }[key];
}

function moveFocus(by: 1 | -1): void {
  const rows = [...document.querySelectorAll<HTMLElement>("main .row-link")];
  const at = rows.indexOf(document.activeElement as HTMLElement);
  rows[Math.max(0, at + by)]?.focus();
}

function focusSearch(): void {
  if (location.pathname !== "/objects") navigate("/objects");
  // The view is drawn in a microtask.
  setTimeout(() => {
    const input = document.querySelector<HTMLInputElement>("#search");
    input?.focus();
    input?.select();
  });
}

/** Until this is first used, the page follows the system. */
export function switchTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (dataset.theme = dark ? "light" : "dark"));
}

export function restoreTheme(): void {
  const theme = localStorage.getItem("theme");
  if (theme) document.documentElement.dataset.theme = theme;
}

export function showKeys(): void {
  document.querySelector("dialog")?.showModal();
}

export function KeysDialog(): VNode {
  return (
    <dialog class="card" aria-label="Keys">
      <header>
        <h2>Keys</h2>
        <button type="button" onClick={({ currentTarget }) => currentTarget.closest("dialog")?.close()}>
          Close
        </button>
      </header>
      <ul class="list">
        {shortcuts.map(([keys, meaning]) => (
          <li key={keys}>
            {meaning} <kbd class="end">{keys}</kbd>
          </li>
        ))}
      </ul>
    </dialog>
  );
}
