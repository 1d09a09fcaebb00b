// Keeps what was typed: the page is left only once a desk has answered, and the browser asks before any other way out.
{
  const form = document.querySelector("form");
  const stopped = document.querySelector("#stopped");
  const address = form.elements.address;
  let unsaved = "unsaved" in form.dataset;
  let answered = false;

  async function findDesk() {
    const pasted = address.value.trim().match(/^http:\/\/(127\.0\.0\.1|localhost):\d+\/[\w-]+\//);
    try {
      if (!pasted) return (await fetch(form.dataset.root + "saving.js", { method: "HEAD" })).ok && form.dataset.root;
      await fetch(pasted[0] + "saving.js", { method: "HEAD", mode: "no-cors" });
      return pasted[0];
    } catch {
      return false;
    }
  }

  form.addEventListener("input", () => { unsaved = true; });
  addEventListener("beforeunload", (event) => { if (unsaved) event.preventDefault(); });

  form.addEventListener("submit", async (event) => {
    if (answered) return;
    event.preventDefault();
    const root = await findDesk();
    if (root) {
      form.action = root + form.dataset.path;
      answered = true;
      unsaved = false;
      form.requestSubmit(event.submitter);
      answered = false;
    } else {
      stopped.hidden = false;
      address.focus();
    }
  });
}
