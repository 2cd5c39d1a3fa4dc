// Opens the report of the two chosen runs.
(() => {
  const button = document.getElementById("compare");
  if (!button) return;
  const chosen = (side) => document.querySelector(`input[name=${side}]:checked`).value;
  const describe = () => {
    document.getElementById("choice").textContent =
      chosen("run") === chosen("baseline")
        ? "Choose two different runs."
        : `${chosen("run")} against ${chosen("baseline")}`;
  };
  document.addEventListener("change", describe);
  addEventListener("pageshow", describe);
  button.addEventListener("click", () => {
    location.assign(`/report?run=${chosen("run")}&baseline=${chosen("baseline")}`);
  });
})();
