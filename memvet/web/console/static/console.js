// Keyboard review, select-all, keeping your place, copying and printing. Every form also works without this file.

for (const part of document.querySelectorAll("[data-scripted]")) part.hidden = false;
document.querySelector("[data-print]")?.addEventListener("click", () => window.print());

// Without this, the style sheet learns of an edit only when its field is left.
addEventListener("input", ({ target }) => target.classList.add("edited"));

// On paper, a field has what the page was made from, and not what was typed over it.
addEventListener("beforeprint", () => {
  for (const form of document.querySelectorAll('form[action^="/filter"], form:not([method])')) form.reset();
});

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

keepPlace(document.querySelector(".notices"));

// The server names the record to come back to, but that may be gone. This comes back to the very pixel.
function keepPlace(notices) {
  const above = () => (notices ? notices.offsetHeight + parseFloat(getComputedStyle(notices.parentNode).rowGap) : 0);
  const left = JSON.parse(sessionStorage.getItem("place"));
  sessionStorage.removeItem("place");
  if (notices && left?.page === location.pathname + location.search) {
    notices.classList.add("pinned");
    // Until then, the browser itself scrolls to that record.
    addEventListener("load", () => scrollTo(0, left.top > 0 ? left.top + above() : 0));
  }
  for (const type of ["wheel", "touchmove", "keydown", "click"]) {
    addEventListener(type, () => notices?.classList.add("read"), { once: true, passive: true });
  }
  addEventListener("submit", ({ target }) => {
    sessionStorage.setItem("place", JSON.stringify({ page: target.elements.back?.value, top: scrollY - above() }));
  });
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
  let implied = null; // The box that a verdict's key ticked. It is unticked when that verdict is given up.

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

  function disarm() {
    if (implied) implied.checked = false;
    implied = null;
    arm(null);
    count();
  }

  function move(step) {
    disarm();
    const next = current < 0 ? boxes.findIndex((box) => box.closest(":target")) : current + step;
    current = Math.max(0, Math.min(boxes.length - 1, next));
    boxes[current].focus();
    boxes[current].closest(".item").scrollIntoView({ block: "nearest" });
  }

  boxes.forEach((box, index) => {
    for (const type of ["focusin", "click"]) {
      box.closest(".item").addEventListener(type, () => {
        if (index !== current) disarm();
        current = index;
      });
    }
  });

  form.addEventListener("change", ({ target }) => {
    if (target === all || target.closest(".item")) implied = null;
    if (target === all) for (const box of boxes) box.checked = all.checked;
    if (target.type === "radio") target.closest(".item").querySelector("[name=item]").checked = true;
    if (!count()) arm(null);
  });

  reason.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && armed && !event.isComposing) {
      event.preventDefault();
      form.requestSubmit(armed);
    }
  });

  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector(":popover-open")) return;
    if (event.key === "Escape" && (armed || event.target === reason)) return move(0);
    if (typing) return;
    const button = buttons.find((one) => one.dataset.key === event.key);
    if (event.key === "j") move(1);
    else if (event.key === "k") move(-1);
    else if (event.key === "x") boxes[current]?.click();
    else if (event.key === "a") all.click();
    else if (button && (count() || boxes[current])) {
      if (!count()) {
        move(0);
        boxes[current].click();
        implied = boxes[current];
      }
      arm(button);
      reason.focus();
      reason.select(); // Typing replaces the reason of a verdict that was given up.
    } else return;
    event.preventDefault();
  });

  count();
}
