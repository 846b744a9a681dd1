// Keyboard review, select-all, copying and printing. Every form also works without this file.

for (const part of document.querySelectorAll("[data-scripted]")) part.hidden = false;
document.querySelector("[data-print]")?.addEventListener("click", () => window.print());

const copy = document.querySelector("[data-copy]");
if (copy && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(copy.form.elements.link.value);
    copy.textContent = copy.dataset.copy;
  });
}

// A long lineage scrolls sideways: start with the memory itself in view.
const lineage = document.querySelector(".lineage");
if (lineage) {
  const node = lineage.querySelector("[aria-current]").getBoundingClientRect();
  lineage.scrollLeft = node.right + 24 - lineage.getBoundingClientRect().right;
}

const queue = document.querySelector("#queue");
if (queue) reviewByKeyboard(queue);

function reviewByKeyboard(form) {
  const boxes = [...form.querySelectorAll("[name=item]")];
  const all = form.querySelector("#all");
  const reason = form.elements.reason;
  const buttons = [...form.querySelectorAll("[data-key]")];
  let current = -1;
  let armed = null;

  function count() {
    const chosen = boxes.filter((box) => box.checked).length;
    form.querySelector("#chosen").textContent = `(${chosen})`;
    all.checked = chosen === boxes.length;
    all.indeterminate = chosen > 0 && !all.checked;
    return chosen;
  }

  function arm(button) {
    armed = button;
    for (const one of buttons) one.classList.toggle("armed", one === armed);
  }

  function move(step) {
    current = Math.max(0, Math.min(boxes.length - 1, current + step));
    boxes[current].focus();
    boxes[current].closest(".item").scrollIntoView({ block: "nearest" });
  }

  boxes.forEach((box, index) => box.addEventListener("focus", () => (current = index)));

  form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    if (target.type === "radio") target.closest(".item").querySelector("[name=item]").checked = true;
    if (!count()) arm(null);
  });

  reason.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && armed && !event.isComposing) {
      event.preventDefault();
      form.requestSubmit(armed);
    } else if (event.key === "Escape") {
      arm(null);
      move(0);
    }
  });

  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const button = buttons.find((one) => one.dataset.key === event.key);
    if (event.key === "j") move(1);
    else if (event.key === "k") move(-1);
    else if (event.key === "x") boxes[current]?.click();
    else if (event.key === "a") all.click();
    else if (button && (count() || boxes[current])) {
      if (!count()) boxes[current].click();
      arm(button);
      reason.focus();
    } else return;
    event.preventDefault();
  });

  count();
}
