// Pages are made on the server. This keeps them fresh, and sends what their buttons ask for.

const $ = (selector) => document.querySelector(selector);

function say(text, isError = false) {
  Object.assign($("#message"), { textContent: text, hidden: false, className: isError ? "error" : "" });
}

// Only the parts that changed are replaced, and none that the reader is in the middle of using.
const shown = new Map([...document.querySelectorAll("[data-part]")].map((part) => [part.id, part.innerHTML]));

function isInUse(part) {
  const selection = getSelection();
  const isScrolled = [...part.querySelectorAll(".log")].some((log) => Math.abs(log.scrollTop) > 4);
  return isScrolled || part.querySelector(":checked") || (!selection.isCollapsed && selection.containsNode(part, true));
}

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const seconds = page.querySelector("main").dataset.refresh;
  document.title = page.title;
  for (const fresh of page.querySelectorAll("[data-part]")) {
    const part = document.getElementById(fresh.id);
    if (shown.get(fresh.id) !== fresh.innerHTML && !(seconds && isInUse(part))) {
      shown.set(fresh.id, fresh.innerHTML);
      part.replaceChildren(...fresh.childNodes);
    }
  }
  return seconds;
}

async function keepFresh(seconds) {
  while (seconds) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    try {
      if (!document.hidden) seconds = await refresh();
      $("#offline").hidden = true;
    } catch {
      $("#offline").hidden = false;
    }
  }
}

// Unlike fetch, XMLHttpRequest tells how much of a file has been sent.
function post(url, name, file) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", name === undefined ? url : `${url}&name=${encodeURIComponent(name)}`);
    request.upload.onprogress = ({ loaded, total }) =>
      say(loaded < total ? `Uploading ${name}: ${Math.floor((100 * loaded) / total)}%` : `Storing ${name}…`);
    request.onload = () => (request.status < 300 ? resolve() : reject(new Error(request.responseText)));
    request.onerror = () => reject(new Error("Howdah does not answer. Is `howdah ui` still running?"));
    request.send(file);
  });
}

async function act(action) {
  try {
    await action();
    location.reload();
  } catch (error) {
    say(error.message, true);
  }
}

function confirmed(question, verb) {
  const dialog = $("#confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".danger").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function allowComparing() {
  const button = $("#compare button");
  if (button) button.disabled = document.querySelectorAll("[form=compare]:checked").length !== 2;
}

document.addEventListener("click", async ({ target }) => {
  const { confirm, copy, post: url } = target.dataset;
  if (confirm && (await confirmed(confirm, target.textContent))) act(() => post(url));
  if (copy) navigator.clipboard.writeText(copy).then(() => (target.textContent = "Copied"));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  act(() => post(form.dataset.post, new FormData(form).get("name")));
});

document.addEventListener("change", ({ target }) => {
  allowComparing();
  if (target.type !== "file") return;
  const files = [...target.files];
  target.value = "";
  act(async () => {
    for (const file of files) await post(target.dataset.post, file.name, file);
  });
});

addEventListener("pageshow", allowComparing);
keepFresh($("main").dataset.refresh);
