// The tokens of a sentence are one tab stop. Within it, the arrow keys select a token.
window.selectToken ??= (event) => {
  const rows = event.target.closest?.(".tl-rows");
  if (!rows?.querySelector("[data-about]")) return;
  const now = event.target.closest(".tl-token");
  if (event.key === "Escape") return rows.focus();
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!step) return;
  event.preventDefault();
  const inRow = (row, within = rows) => [...within.querySelectorAll(`[data-row="${row}"]`)];
  if (!now) return inRow(1)[0].focus();
  const row = Number(now.dataset.row);
  const next = step[0] ? inRow(row + step[0], now.parentNode)[0] : inRow(row)[inRow(row).indexOf(now) + step[1]];
  next?.focus();
};
document.addEventListener("keydown", window.selectToken);
