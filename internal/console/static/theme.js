// Follows the system's light or dark setting, unless the user has chosen the other one.

const storageKey = "chandler-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const button = document.getElementById("theme");

const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const currentTheme = () => document.documentElement.dataset.theme || systemTheme();
const label = () => button?.setAttribute("aria-pressed", String(currentTheme() === "dark"));

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The browser forbids storage, so a choice lasts until the page is closed.
  }
}

withStorage((storage) => (document.documentElement.dataset.theme = storage.getItem(storageKey) ?? ""));
label();
systemIsDark.addEventListener("change", label);
button?.addEventListener("click", () => {
  const next = currentTheme() === "dark" ? "light" : "dark";
  const choice = next === systemTheme() ? "" : next;
  document.documentElement.dataset.theme = choice;
  withStorage((storage) => storage.setItem(storageKey, choice));
  label();
});
