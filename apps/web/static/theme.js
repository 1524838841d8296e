// Light or dark: the system's choice, unless this browser has been told otherwise.

export const chosenTheme = () => localStorage.getItem("theme") ?? "system";

export function applyTheme(theme) {
  if (theme) localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = chosenTheme();
}
