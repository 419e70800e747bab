// This only carries the form to the API and its answer back. Every figure and sentence comes from the server.
const token = new URLSearchParams(location.search).get("token");
const form = document.getElementById("person");
const problem = document.getElementById("problem");
const goal = document.getElementById("goal");
const visits = document.getElementById("visits"); // Only a model of waves has these.
const time = document.getElementById("time");
const earlier = JSON.parse(visits?.dataset.earlier ?? "[]");
const latest = {};
const problems = { opening: problem.textContent };

function fields(part) {
  return [...form.querySelectorAll(`[data-part="${part}"]`)];
}

function given(part) {
  return Object.fromEntries(fields(part).map((field) => [field.dataset.name, field.value]));
}

function thisVisit() {
  return { values: given("values"), items: given("items"), time: time?.value };
}

async function refresh(name, more) {
  const place = document.getElementById(name);
  const mine = (latest[name] = {});
  const slow = setTimeout(() => latest[name] === mine && place.setAttribute("aria-busy", "true"), 150);
  const reply = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify({ answers: { ...thisVisit(), earlier }, ...more }),
  })
    .then((response) => response.json())
    .catch(() => ({ error: "The server has stopped. Start it again, and open the address that it prints." }));
  clearTimeout(slow);
  if (latest[name] !== mine) return;
  // An earlier answer must not stand beside input that it does not belong to.
  place.innerHTML = reply.html ?? "";
  place.removeAttribute("aria-busy");
  problems[name] = reply.error;
  problem.textContent = problems.outlook || problems.advice || problems.opening || "";
}

const showOutlook = () => refresh("outlook", { set: given("set") });
const showAdvice = () => refresh("advice", { goal: goal.value });

form.addEventListener("input", (event) => {
  problems.opening = "";
  if (event.target !== goal) showOutlook();
  if (event.target !== goal && event.target.dataset.part !== "set") showAdvice();
});
goal.addEventListener("change", showAdvice);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("print").addEventListener("click", () => print());
document.getElementById("advice").addEventListener("click", (event) => {
  if (!event.target.dataset.plan) return;
  const plan = new Map(Object.entries(JSON.parse(event.target.dataset.plan)));
  for (const field of fields("set")) field.value = plan.get(field.dataset.name) ?? "";
  showOutlook();
  document.getElementById("outlook").scrollIntoView({ block: "nearest" });
});

function showVisit(visit) {
  for (const part of ["values", "items"]) {
    for (const field of fields(part)) {
      const value = String(visit[part]?.[field.dataset.name] ?? "");
      // A prorated score lies between the choices.
      if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value));
      field.value = value;
    }
  }
  time.value = visit.time ?? "";
  problems.opening = "";
  showAll();
}

function showAll() {
  if (visits) {
    document.getElementById("count").textContent = `Earlier visits: ${earlier.length}`;
    document.getElementById("undo").disabled = !earlier.length;
  }
  showOutlook();
  showAdvice();
}

document.getElementById("add")?.addEventListener("click", () => {
  earlier.push(thisVisit());
  showVisit({});
});
document.getElementById("undo")?.addEventListener("click", () => showVisit(earlier.pop()));
showAll();
